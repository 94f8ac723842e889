//! Creates a change set, and takes it back when it turns out to be empty or unwanted.
//! Neither changes a resource, so neither needs the user's consent.

mod clean_up;
mod package;
mod replace;
mod request;
mod settings;
mod storage;

pub use clean_up::{CleanUp, CreatedChangeSet};
pub use replace::Replacement;
pub use request::PlanOptions;
pub(super) use request::is_valid_name;
pub use storage::Storage;

use super::preconditions::ChangesNoResource;
use super::publish::{Publisher, Upload};
use crate::aws::{Aws, AwsError, ErrorKind, NewChangeSet, Permit};
use crate::inspect::{self, Candidate, InputError};
use crate::model::change::{ChangeSet, Given, Review};
use crate::model::stack::{NESTED_STACK, StackId};
use request::TRY_DIFF;

/// Everything that a plan will send.
pub struct Draft {
    pub request: NewChangeSet,
    pub uploads: Vec<Upload>,
    pub publisher: Publisher,
    /// The stack does not exist, is empty and under review, or is to be replaced.
    pub is_new_stack: bool,
    /// The stack of the same name whose creation failed, and which has to be deleted first.
    pub replaces: Option<StackId>,
    /// The stack does not exist at all, so creating the change set makes an empty one.
    makes_stack: bool,
    has_nested_stacks: bool,
    /// The topics and alarms that would change, in words.
    changed_settings: Vec<String>,
    /// The names of the parameters whose values must not be shown.
    secrets: Vec<String>,
}

/// What came of a plan.
#[derive(Clone, Debug)]
pub struct Planned {
    pub review: Review,
    /// The change set, unless there was nothing to change, in which case it is gone again.
    pub own: Option<CreatedChangeSet>,
    /// What could not be removed when there was nothing to change. The review notes it too.
    pub left_behind: Option<String>,
}

/// Plans the deployed template with other parameter values. The rest keep theirs.
pub async fn plan_parameters(
    aws: &Aws,
    stack: &StackId,
    values: Vec<(String, String)>,
    on_progress: impl FnMut(&Review),
) -> Result<Planned, InputError> {
    let mut given = Given::default();
    for (key, value) in values {
        given.parameters.insert(key, Some(value));
    }

    let candidate = Candidate::new(aws, stack.as_str(), None, &given).await?;
    let draft = Draft::new(aws, candidate, PlanOptions::default()).await?;
    draft.plan(aws, on_progress).await
}

impl Draft {
    /// Checks the inputs and works out the requests, without sending any.
    pub async fn new(
        aws: &Aws,
        candidate: Candidate,
        options: PlanOptions,
    ) -> Result<Self, InputError> {
        request::check(&candidate, &options)?;
        let package = package::package(aws, &candidate, options.storage.as_ref()).await?;

        let request = request::build(&candidate, options, package.template, aws.now())?;
        let replaced = candidate.never_created();

        Ok(Self {
            changed_settings: settings::changes(&request, candidate.inherited()),
            request,
            replaces: replaced.map(|stack| stack.summary.id.clone()),
            uploads: package.uploads,
            publisher: Publisher::default(),
            is_new_stack: candidate.deployed().is_none(),
            makes_stack: candidate.inherited().is_none(),
            has_nested_stacks: request::has_type(&candidate.template, NESTED_STACK),
            secrets: candidate.secret_parameters(),
        })
    }

    /// Whether the value of `parameter` must not be shown.
    pub fn is_secret(&self, parameter: &str) -> bool {
        self.secrets.iter().any(|name| name == parameter)
    }

    /// Creates the change set, waits for it and reviews it. An empty one is removed again.
    pub async fn plan(
        self,
        aws: &Aws,
        on_progress: impl FnMut(&Review),
    ) -> Result<Planned, InputError> {
        self.upload(aws).await?;
        let own = self.create(aws).await?;

        let review = inspect::review(aws, own.id(), on_progress).await;
        let mut review = review.map_err(|error| {
            with_advice(error, &format!("The change set was created: {}", own.id()))
        })?;
        review.notes.extend(self.notes(review.change_set.as_ref()));

        let set = review.change_set.as_ref();
        if !set.is_some_and(ChangeSet::has_no_changes) {
            return Ok(Planned {
                review,
                own: Some(own),
                left_behind: None,
            });
        }

        let left_behind = own.clean_up(aws).await.left_behind();
        review.notes.extend(left_behind.clone());
        Ok(Planned {
            review,
            own: None,
            left_behind,
        })
    }

    /// Makes the uploads that have not been made yet.
    pub async fn upload(&self, aws: &Aws) -> Result<(), InputError> {
        if aws.is_read_only() {
            return Err(InputError::new(format!(
                "Read-only mode is on, so no change set was created. {TRY_DIFF}"
            )));
        }

        match self.publisher.publish(aws, &self.uploads).await {
            Err(InputError::Aws(error)) if error.kind == ErrorKind::Denied => {
                let advice = "For another account's bucket, pass --s3-bucket-owner.";
                Err(with_advice(error, advice).into())
            }
            result => result,
        }
    }

    async fn create(&self, aws: &Aws) -> Result<CreatedChangeSet, AwsError> {
        let permit = Permit::issue(ChangesNoResource);
        let created = aws.create_change_set(&permit, &self.request).await;
        let ids = created.map_err(|error| self.explain(error))?;
        Ok(CreatedChangeSet {
            id: ids.change_set,
            name: self.request.name.clone(),
            stack: ids.stack,
            made_stack: self.makes_stack,
        })
    }

    /// What a reader of the review should know of how the change set was made.
    fn notes(&self, set: Option<&ChangeSet>) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(set) = set.filter(|_| self.is_new_stack && self.replaces.is_none()) {
            notes.push(format!(
                "{} is a new stack, which executing this change set creates. If you meant an \
                 existing one, check the name, --region and --profile.",
                set.stack_name
            ));
        }
        if let Some(role) = &self.request.role_arn {
            notes.push(format!("It runs as {role}, which then stays on the stack."));
        }

        let is_empty = set.is_some_and(ChangeSet::has_no_changes);
        for change in &self.changed_settings {
            notes.push(if is_empty {
                format!("CloudFormation found nothing to deploy, so it did not set {change}.")
            } else {
                format!("It sets {change}.")
            });
        }

        let has_failed = set.is_some_and(ChangeSet::has_failed);
        if has_failed && self.request.include_nested_stacks && self.has_nested_stacks {
            notes.push(
                "CloudFormation cannot work out nested changes for some valid templates. If this \
                 is one, pass --no-nested-changes."
                    .to_owned(),
            );
        }
        notes
    }

    /// Adds the next step to a refusal to create the change set.
    fn explain(&self, error: AwsError) -> AwsError {
        let is_refused_with =
            |words: &str| error.kind == ErrorKind::Refused && error.message.contains(words);
        if error.kind == ErrorKind::Denied || is_refused_with("can not be updated") {
            with_advice(error, TRY_DIFF)
        } else if is_refused_with("Requires capabilities") {
            with_advice(error, "Add that to --capabilities, or leave the flag out.")
        } else if is_refused_with("already exists") {
            with_advice(error, "Choose another --name.")
        } else if error.may_have_taken_effect() {
            let name = &self.request.name;
            with_advice(
                error,
                &format!("The change set {name} may have been created."),
            )
        } else {
            error
        }
    }
}

fn with_advice(error: AwsError, advice: &str) -> AwsError {
    AwsError {
        message: format!("{error} {advice}"),
        ..error
    }
}
