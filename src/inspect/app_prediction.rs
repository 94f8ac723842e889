//! Predicts the stacks of a CDK app side by side, each in its own account and region.

mod exports;

use std::collections::HashSet;

use futures_util::future::join_all;
use indexmap::IndexSet;
use tokio::sync::SetOnce;

use self::exports::advise_on_exports;
use super::access::{Access, Environment, Purpose};
use super::app_stack::AppStackInputs;
use super::candidate::{Candidate, InputError};
use super::predict::{missing_context, nested_by_path, predict_in_app};
use crate::assembly::{Assembly, AssemblyStack};
use crate::aws::Aws;
use crate::model::change::{AppContext, ChangeSetFailure, Difference, Given, Review};
use crate::model::template::ChangingOutputs;

const OUTPUTS_AS_DEPLOYED: &str = "An output that one stack reads from another counts as changed \
    only if this prediction changes it.";

pub struct AppPrediction<'a> {
    /// These are in the order of their deployment.
    pub stacks: Vec<StackPrediction<'a>>,
    /// What bears on the whole app.
    pub notes: Vec<String>,
}

pub struct StackPrediction<'a> {
    pub stack: &'a AssemblyStack,
    /// This is `None` if the stack's account could not be entered.
    pub environment: Option<Environment>,
    pub is_new: bool,
    pub review: Result<Review, Unpredicted>,
    access_note: Option<String>,
}

/// Why a stack has no prediction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unpredicted {
    /// Its account could not be entered, or AWS did not answer.
    #[error("{0}")]
    Unread(String),
    /// Its parameters or its templates are wrong.
    #[error("{0}")]
    Refused(String),
}

impl From<InputError> for Unpredicted {
    fn from(error: InputError) -> Self {
        match error {
            InputError::Aws(error) => Self::Unread(error.to_string()),
            InputError::Refused(message) => Self::Refused(message),
            InputError::Parameters(problems) => {
                let problems = problems.0.iter();
                let sentences =
                    problems.map(|(name, problem)| format!("The parameter {name} {problem}."));
                Self::Refused(sentences.collect::<Vec<_>>().join(" "))
            }
        }
    }
}

impl AppPrediction<'_> {
    /// Says why no stack could be read, if the reason is the same for all.
    pub fn common_obstacle(&self) -> Option<&Unpredicted> {
        let first = self.stacks.first()?.review.as_ref().err()?;
        let mut reviews = self.stacks.iter().map(|stack| stack.review.as_ref());
        let is_common = reviews.all(|review| review.err() == Some(first));
        (is_common && matches!(first, Unpredicted::Unread(_))).then_some(first)
    }

    /// Returns a review for each stack, under its path in the app. That of a stack without a
    /// prediction is incomplete, and says why. The first one has the app's notes.
    pub fn reviews(&self) -> Vec<Review> {
        let mut reviews: Vec<Review> = self.stacks.iter().map(StackPrediction::labelled).collect();
        if let Some(first) = reviews.first_mut() {
            first.notes.extend(self.notes.iter().cloned());
        }
        reviews
    }
}

impl StackPrediction<'_> {
    fn labelled(&self) -> Review {
        let mut review = self.review.clone().unwrap_or_else(|why| Review {
            failures: vec![ChangeSetFailure {
                reason: why.to_string(),
                ..ChangeSetFailure::default()
            }],
            ..Review::default()
        });
        review.stack_name.clone_from(&self.stack.display_name);
        review
    }
}

/// Predicts the stacks that `words` select. Only a mistake in the files or the words fails it whole.
pub async fn predict_app<'a>(
    own: &Aws,
    assembly: &'a Assembly,
    words: &[String],
    typed: &Given,
) -> Result<AppPrediction<'a>, InputError> {
    let selected = assembly.select(words)?;
    let stacks: Vec<&AssemblyStack> = selected.iter().map(|&at| &assembly.stacks[at]).collect();
    let inputs = AppStackInputs::read_all(&stacks, typed)?;

    let forecasts = Forecasts::new(assembly, &selected);
    let predictions = inputs.iter().zip(&selected).map(async |(inputs, &at)| {
        let prediction = predict_stack(own, inputs, &forecasts).await;
        forecasts.publish(at, prediction.review.as_ref().ok());
        prediction
    });
    let mut stacks = join_all(predictions).await;

    for prediction in &mut stacks {
        if let Ok(review) = &mut prediction.review {
            advise_on_exports(review, prediction.stack, assembly);
            review.failures.extend(missing_context(assembly));
        }
    }
    Ok(AppPrediction {
        notes: notes(&inputs, &stacks),
        stacks,
    })
}

async fn predict_stack<'a>(
    own: &Aws,
    inputs: &AppStackInputs<'a>,
    forecasts: &Forecasts<'_>,
) -> StackPrediction<'a> {
    let stack = inputs.stack;
    let access = match Access::to_stack(own, stack, Purpose::Lookup).await {
        Ok(access) => access,
        Err(error) => {
            return StackPrediction {
                stack,
                environment: None,
                is_new: false,
                review: Err(Unpredicted::Unread(error.to_string())),
                access_note: None,
            };
        }
    };

    let candidate = inputs.candidate(&access.aws).await;
    let is_new = candidate.as_ref().is_ok_and(|it| it.deployed().is_none());
    let review = match candidate {
        Ok(candidate) => Box::pin(review(&access, inputs, candidate, forecasts)).await,
        Err(error) => Err(error),
    };
    StackPrediction {
        stack,
        environment: Some(access.environment),
        is_new,
        review: review.map_err(Unpredicted::from),
        access_note: access.note,
    }
}

async fn review(
    access: &Access,
    inputs: &AppStackInputs<'_>,
    candidate: Candidate,
    forecasts: &Forecasts<'_>,
) -> Result<Review, InputError> {
    let settings = changed_settings(inputs, &candidate, &access.environment);
    let context = async {
        let mut context = AppContext {
            nested_templates: Some(nested_by_path(&inputs.templates)),
            ..AppContext::default()
        };
        if reads_stack_outputs(inputs) {
            context.earlier_stacks = forecasts.of(&inputs.stack.dependencies).await;
        }
        context
    };

    let mut review = predict_in_app(&access.aws, candidate, context).await?;
    review.template.extend(settings);
    Ok(review)
}

fn reads_stack_outputs(inputs: &AppStackInputs) -> bool {
    let mut templates = inputs.templates.iter();
    templates.any(|read| read.template.reads_stack_outputs())
}

/// Lists what a deployment changes on the stack itself, outside its template.
fn changed_settings(
    inputs: &AppStackInputs,
    candidate: &Candidate,
    environment: &Environment,
) -> Vec<Difference> {
    let Some(deployed) = candidate.deployed() else {
        return Vec::new();
    };
    let mut settings = Vec::new();

    let was_protected = deployed.termination_protection;
    let is_protected = inputs
        .stack
        .settings
        .termination_protection
        .unwrap_or(false);
    if was_protected != is_protected {
        settings.push(Difference::new(
            "Termination protection",
            Some(was_protected.to_string().into()),
            Some(is_protected.to_string().into()),
        ));
    }

    if let Some(topics) = inputs.topics(environment)
        && !deployed.has_topics(&topics)
    {
        let sorted = |mut topics: Vec<String>| {
            topics.sort();
            Some(topics.into())
        };
        settings.push(Difference::new(
            "Notification topics",
            sorted(deployed.notification_arns.clone()),
            sorted(topics),
        ));
    }
    settings
}

/// Which outputs of each stack will change, for the later stacks that read them.
struct Forecasts<'a> {
    assembly: &'a Assembly,
    /// There is one for each stack of the app. It is `None` if the stack could not be predicted.
    changing: Vec<SetOnce<Option<HashSet<String>>>>,
}

impl<'a> Forecasts<'a> {
    fn new(assembly: &'a Assembly, selected: &[usize]) -> Self {
        // A stack that is not selected stays as it is.
        let at_first = |at| (!selected.contains(&at)).then(|| Some(HashSet::new()));
        let positions = 0..assembly.stacks.len();
        Self {
            assembly,
            changing: positions.map(at_first).map(SetOnce::new_with).collect(),
        }
    }

    fn publish(&self, position: usize, review: Option<&Review>) {
        let keys = review.map(|review| {
            let outputs = review.outputs.iter();
            outputs.map(|output| output.name.clone()).collect()
        });
        _ = self.changing[position].set(keys);
    }

    /// Waits for the predictions of the stacks at these positions.
    async fn of(&self, positions: &[usize]) -> ChangingOutputs {
        let mut known = ChangingOutputs::new();
        let mut unknown = Vec::new();
        for &position in positions {
            // Stacks in different places can have one name.
            let name = &self.assembly.stacks[position].name;
            match self.changing[position].wait().await {
                Some(keys) => known.entry(name.clone()).or_default().extend(keys.clone()),
                None => unknown.push(name),
            }
        }
        known.retain(|name, _| !unknown.contains(&name));
        known
    }
}

fn notes(inputs: &[AppStackInputs], stacks: &[StackPrediction]) -> Vec<String> {
    let mut notes = IndexSet::new();
    notes.extend(stacks.iter().filter_map(|it| it.access_note.clone()));
    if inputs.iter().any(reads_stack_outputs) {
        notes.insert(OUTPUTS_AS_DEPLOYED.to_owned());
    }
    notes.into_iter().collect()
}
