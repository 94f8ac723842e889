//! Everything that a deployment reads and checks before it sends anything.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::{join_all, join3};
use indexmap::IndexSet;

use super::assets::{self, Asset, StackAssets};
use super::bootstrap;
use super::comparison::{self, WhyPlanned};
use super::progress::{StackEnd, StackProgress, StackState};
use crate::action::plan::{Draft, PlanOptions};
use crate::action::wait_until_idle;
use crate::assembly::{Assembly, AssemblyStack};
use crate::aws::{Aws, Object};
use crate::inspect::{Access, AppStackInputs, Candidate, InputError, Purpose};
use crate::model::change::Given;
use crate::model::stack::StackSummary;
use crate::model::template::Location;
use crate::text;

/// What the user has asked of a deployment.
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a switch on the command line"
)]
pub struct DeployOptions {
    /// The cloud assembly's folder.
    pub app: PathBuf,
    /// The words that select stacks. Without any, all are deployed.
    pub stacks: Vec<String>,
    /// Leave out the stacks that the selected ones depend on.
    pub exclusively: bool,
    pub given: Given,
    /// The role that CloudFormation assumes, in place of the app's.
    pub role_arn: Option<String>,
    pub images_published: bool,
    /// Create a change set even for a stack that seems unchanged.
    pub force: bool,
    pub wait_if_busy: bool,
    pub no_nested_changes: bool,
    pub disable_rollback: bool,
    /// How many stacks may be running at once.
    pub concurrency: NonZeroUsize,
}

/// A deployment that is ready to run.
pub struct Deployment {
    /// Each comes after those that it depends on.
    pub stacks: Vec<PreparedStack>,
    pub(super) own: Aws,
    pub(super) options: DeployOptions,
}

pub struct PreparedStack {
    pub progress: StackProgress,
    /// There is none for a stack that needs no change set.
    pub work: Option<Box<Work>>,
    /// Whether its termination protection is to be switched on.
    pub needs_protection: bool,
}

/// What it takes to bring one stack up to date.
pub struct Work {
    pub why: WhyPlanned,
    pub assets: Vec<Asset>,
    unbuilt: Option<String>,
    pub draft: Draft,
}

/// One stack, as the app describes it and as AWS does.
struct Compared<'a> {
    inputs: &'a AppStackInputs<'a>,
    access: &'a Access,
    candidate: Candidate,
    why: Option<WhyPlanned>,
}

impl Deployment {
    /// Reads the app and its deployed stacks with the user's `own` credentials. `on_note` is told
    /// of whatever the user should know, and of each wait.
    pub async fn prepare(
        own: &Aws,
        assembly: &Assembly,
        options: DeployOptions,
        mut on_note: impl FnMut(String),
    ) -> Result<Self, InputError> {
        let selected = select(assembly, &options)?;
        let stacks: Vec<_> = selected.iter().map(|at| &assembly.stacks[*at]).collect();
        assembly.check_deployable(&stacks)?;
        let inputs = AppStackInputs::read_all(&stacks, &options.given)?;

        let entering = stacks
            .iter()
            .map(|stack| Access::to_stack(own, stack, Purpose::Deploy));
        let accesses = all_in_order(entering).await?;
        check_distinct(&stacks, &accesses)?;
        let notes = accesses.iter().filter_map(|access| access.note.clone());
        for note in notes.collect::<IndexSet<_>>() {
            on_note(note);
        }

        if options.wait_if_busy {
            for (stack, access) in stacks.iter().zip(&accesses) {
                let say = |busy: &StackSummary| {
                    let status = &busy.status;
                    on_note(format!("Waiting for {}, which is {status}…", stack.name));
                };
                wait_until_idle(&access.aws, &stack.name, say).await?;
            }
        }

        let pairs = inputs.iter().zip(&accesses);
        let comparing = pairs.map(|(inputs, access)| Compared::read(inputs, access, &options));
        let checking = bootstrap::check(&stacks, &accesses);
        let (checked, compared, own_account) = join3(
            checking,
            all_in_order(comparing),
            own_account(own, &accesses),
        )
        .await;
        for note in checked? {
            on_note(note);
        }

        let mut prepared = Vec::new();
        for (stack, dependencies) in compared?.into_iter().zip(dependencies(assembly, &selected)) {
            if let Some(note) = stack.note() {
                on_note(note);
            }
            let mut stack = Box::pin(stack.prepare(dependencies, &prepared, &options)).await?;
            let progress = &mut stack.progress;
            progress.is_in_own_account =
                own_account.as_ref() == Some(&progress.environment.account);
            prepared.push(stack);
        }
        if !options.images_published {
            let mut needs = Vec::new();
            for (stack, PreparedStack { work, .. }) in stacks.iter().zip(&prepared) {
                let unbuilt = work.as_ref().and_then(|work| work.unbuilt.as_deref());
                needs.extend(unbuilt.map(|what| (*stack, what)));
            }
            assets::check_built(&needs, &options.app, own.settings().profile.as_deref())?;
        }

        Ok(Self {
            stacks: prepared,
            own: own.clone(),
            options,
        })
    }

    /// Returns the stacks that something would be sent for.
    pub fn stacks_to_change(&self) -> impl Iterator<Item = &StackProgress> {
        let stacks = self.stacks.iter();
        let changing = stacks.filter(|stack| stack.work.is_some() || stack.needs_protection);
        changing.map(|stack| &stack.progress)
    }

    /// Refuses a deployment that read-only mode would stop halfway.
    pub fn check_writable(&self) -> Result<(), InputError> {
        let Some(stack) = self.stacks_to_change().find(|it| it.aws.is_read_only()) else {
            return Ok(());
        };
        Err(InputError::new(format!(
            "Read-only mode is on for {}, so nothing was sent. --dry-run and `cfntop diff` show \
             what would change.",
            stack.name
        )))
    }
}

/// Awaits `reads` side by side. Of several errors, that of the first stack is returned.
async fn all_in_order<T>(
    reads: impl Iterator<Item = impl Future<Output = Result<T, InputError>>>,
) -> Result<Vec<T>, InputError> {
    join_all(reads.map(Box::pin)).await.into_iter().collect()
}

/// Asks in a region of the app, since the profile need not have one of its own.
async fn own_account(own: &Aws, accesses: &[Access]) -> Option<String> {
    let regional = own.in_region(&accesses.first()?.environment.region);
    Some(regional.caller_account().await.ok()??.to_owned())
}

/// Returns the positions in the assembly of the stacks to deploy, in order.
fn select(assembly: &Assembly, options: &DeployOptions) -> Result<Vec<usize>, InputError> {
    let mut selected = BTreeSet::from_iter(assembly.select(&options.stacks)?);
    if !options.exclusively {
        // A stack depends only on earlier ones, so one pass from the end finds them all.
        for (at, stack) in assembly.stacks.iter().enumerate().rev() {
            if selected.contains(&at) {
                selected.extend(&stack.dependencies);
            }
        }
    }
    Ok(selected.into_iter().collect())
}

/// Returns, for each selected stack, the positions among them of all that come before it. That
/// includes those that it depends on through a stack that is left out.
fn dependencies(assembly: &Assembly, selected: &[usize]) -> Vec<Vec<usize>> {
    let mut earlier: Vec<BTreeSet<usize>> = Vec::new();
    for stack in &assembly.stacks {
        let mut own = BTreeSet::new();
        for dependency in &stack.dependencies {
            own.extend(&earlier[*dependency]);
            own.extend(selected.binary_search(dependency));
        }
        earlier.push(own);
    }
    let list = |at: &usize| earlier[*at].iter().copied().collect();
    selected.iter().map(list).collect()
}

/// Two stacks that leave their environment open can turn out to be the same one.
fn check_distinct(stacks: &[&AssemblyStack], accesses: &[Access]) -> Result<(), InputError> {
    let mut seen = HashMap::new();
    for (stack, Access { environment, .. }) in stacks.iter().zip(accesses) {
        if let Some(other) = seen.insert((&stack.name, environment), &stack.display_name) {
            return Err(InputError::new(format!(
                "{other} and {} are both the stack {} in {environment}. Deploy only one of them.",
                &stack.display_name, stack.name
            )));
        }
    }
    Ok(())
}

impl<'a> Compared<'a> {
    async fn read(
        inputs: &'a AppStackInputs<'a>,
        access: &'a Access,
        options: &DeployOptions,
    ) -> Result<Self, InputError> {
        let _hurry = access.aws.budget().hurry();
        let candidate = inputs.candidate(&access.aws).await?;
        let why = if is_empty(&candidate) {
            None
        } else if options.force && candidate.deployed().is_some() {
            Some(WhyPlanned::Forced)
        } else {
            comparison::why_planned(access, inputs, &candidate).await?
        };
        Ok(Self {
            inputs,
            access,
            candidate,
            why,
        })
    }

    fn wants_protection(&self) -> bool {
        self.inputs.stack.settings.termination_protection == Some(true)
    }

    fn is_protected(&self) -> bool {
        let stack = self.candidate.deployed();
        stack.is_some_and(|stack| stack.termination_protection)
    }

    /// Says where cfntop stops short of what the CDK would do.
    fn note(&self) -> Option<String> {
        let name = &self.candidate.stack_name;
        let stack = self.candidate.deployed()?.summary.id.as_str();
        if is_empty(&self.candidate) {
            let command = text::shell_command(["cfntop", "delete", stack]);
            return Some(format!(
                "{name} has no resources in the app, and is left as it is. `{command}` deletes it."
            ));
        }
        (self.is_protected() && !self.wants_protection()).then(|| {
            format!(
                "{name} has termination protection, which the app does not ask for. cfntop never \
                 switches it off."
            )
        })
    }

    /// Whether it reads outputs that may have changed since it was deployed. Only those of its
    /// dependencies can be known not to have.
    fn reads_newer_outputs(&self, dependencies: &[usize], earlier: &[PreparedStack]) -> bool {
        let Some(own) = self.candidate.deployed().map(|stack| &stack.summary) else {
            return false;
        };
        let is_older = |other: &PreparedStack| {
            let changed_at = other.progress.details().map(|it| it.summary.changed_at);
            other.work.is_none() && changed_at.is_some_and(|at| at <= own.changed_at)
        };
        let is_settled = |name: Option<&str>| {
            let others = dependencies.iter().map(|at| &earlier[*at]);
            let mut named = others
                .filter(|it| Some(&*it.progress.name) == name)
                .peekable();
            // An update that was rolled back has a time, but has taken nothing in.
            !own.status.is_rollback() && named.peek().is_some() && named.all(is_older)
        };
        let templates = self.inputs.templates.iter();
        let mut read = templates.flat_map(|it| it.template.stacks_read());
        !read.all(is_settled)
    }

    async fn prepare(
        mut self,
        dependencies: Vec<usize>,
        earlier: &[PreparedStack],
        options: &DeployOptions,
    ) -> Result<PreparedStack, InputError> {
        let Access {
            aws, environment, ..
        } = self.access;
        let is_empty = is_empty(&self.candidate);
        if self.why.is_none() && !is_empty && self.reads_newer_outputs(&dependencies, earlier) {
            self.why = Some(WhyPlanned::OutputsOfAnother);
        }

        let before = self.candidate.stack.clone();
        let mut stack = PreparedStack {
            progress: StackProgress {
                name: self.inputs.stack.name.clone(),
                environment: environment.clone(),
                aws: aws.clone(),
                is_in_own_account: false,
                dependencies,
                before: before.map(|details| Arc::new(aws.secrets().redacted(details))),
                state: StackState::Waiting,
                sent: None,
            },
            work: None,
            needs_protection: self.wants_protection() && !self.is_protected() && !is_empty,
        };
        if is_empty {
            stack.progress.state = StackState::Ended(StackEnd::Empty);
            return Ok(stack);
        }

        // Even an unchanged stack gets a draft, which refuses one that is busy or stuck.
        let why = self.why.take();
        let in_app = self.inputs.stack;
        let draft = self.draft(options).await?;
        if let Some(why) = why {
            let StackAssets { files, unbuilt } = assets::of_stack(in_app, environment)?;
            stack.work = Some(Box::new(Work {
                why,
                assets: files,
                unbuilt,
                draft,
            }));
        }
        Ok(stack)
    }

    async fn draft(mut self, options: &DeployOptions) -> Result<Draft, InputError> {
        let Access {
            aws, environment, ..
        } = self.access;
        let settings = &self.inputs.stack.settings;

        if let Some(url) = &settings.stack_template_asset_object_url {
            let mut url = environment.fill_in(url);
            if let Some(object) = Object::parse(&url).filter(|_| url.starts_with("s3:")) {
                url = aws.url_of(&object).await?;
            }
            self.candidate.location = Some(Location::Url(url));
        }

        let app_role = settings.cloud_formation_execution_role_arn.as_ref();
        let app_role = app_role.map(|arn| environment.fill_in(arn));
        let plan_options = PlanOptions {
            role_arn: options.role_arn.clone().or(app_role),
            notification_arns: self.inputs.topics(environment),
            no_nested_changes: options.no_nested_changes,
            may_replace: true,
            ..PlanOptions::default()
        };

        let description = comparison::description(&self.candidate);
        let mut draft = Draft::new(aws, self.candidate, plan_options).await?;
        draft.request.description = description;
        Ok(draft)
    }
}

/// CloudFormation takes no template without a resource, although an app can have such a stack.
fn is_empty(candidate: &Candidate) -> bool {
    candidate.template.section("Resources").is_empty()
}
