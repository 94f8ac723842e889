//! One operation being planned: its settings, its pacing, and how its events are logged and worded.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Write;
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::demo::record::{Effect, Event, Operation, Physical, ResourceRef, World, uuid};
use crate::demo::scenario::ResourceSpec;
use crate::demo::time::{Ms, NEVER, scale};

pub const USER_INITIATED: &str = "User Initiated";
pub(super) const INITIATED_BY_PARENT: &str = "Initiated by parent";

/// How long a resource takes if the scenario does not say.
const DEFAULT_SECONDS: f64 = 2.0;
/// The delays between steps are used as they are if the scenario does not scale them.
const DEFAULT_PACE: f64 = 1.0;
/// Each of a resource's seconds lasts this many milliseconds, so that no two runs are alike.
const UNEVEN_SECOND: RangeInclusive<Ms> = 900..=1100;
/// Even the quickest resource leaves room for an event between its first and its last.
const LEAST_DURATION: Ms = 3;

/// The longest that CloudFormation itself takes between two steps.
pub(super) mod delay {
    use crate::demo::time::Ms;

    pub const BEFORE_DEPLOYING: Ms = 2400;
    pub const BEFORE_UNDOING: Ms = 2000;
    pub const BEFORE_RESOURCE: Ms = 600;
    pub const BEFORE_DELETING_RESOURCE: Ms = 400;
    pub const BEFORE_CLEANING_RESOURCE: Ms = 1200;
    pub const BEFORE_DELETING_AGAIN: Ms = 1500;
    pub const HOOK_STEP: Ms = 700;
    pub const STARTING_CHILD: Ms = 900;
    pub const NOTICING_CHILD: Ms = 3000;
    pub const NOTICING_CLEANED_CHILD: Ms = 2000;
    pub const NOTICING_FAILURE: Ms = 400;
    pub const CANCELLING: Ms = 300;
    pub const EMPTY_CLEAN_UP: Ms = 900;
    pub const AFTER_DEPLOYING: Ms = 1200;
    pub const AFTER_ROLLING_BACK: Ms = 900;
    pub const AFTER_CLEANING_UP: Ms = 400;
    pub const AFTER_DELETING: Ms = 600;
}

/// Whether the failures that the scenario describes happen in an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failures {
    Happen,
    DoNotHappen,
}

/// When the work on a resource or a stack ended, and how.
#[derive(Clone, Copy)]
pub enum Ended {
    Succeeded(Ms),
    Failed(Ms),
}

impl Ended {
    pub fn at(self) -> Ms {
        match self {
            Self::Succeeded(at) | Self::Failed(at) => at,
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed(_))
    }

    /// Returns when whatever waits for this can start, which after a failure is `NEVER`.
    pub fn unblocks_at(self) -> Ms {
        match self {
            Self::Succeeded(at) => at,
            Self::Failed(_) => NEVER,
        }
    }

    /// Returns when it failed, which after a success is `NEVER`.
    pub fn failed_at(self) -> Ms {
        match self {
            Self::Succeeded(_) => NEVER,
            Self::Failed(at) => at,
        }
    }
}

/// What has happened to a resource that was waiting.
#[derive(Clone)]
pub struct Answered {
    pub resource: ResourceRef,
    pub at: Ms,
    pub outcome: AnswerOutcome,
}

#[derive(Clone)]
pub enum AnswerOutcome {
    /// It needs more signals.
    GoesOnWaiting,
    Succeeds,
    /// It fails for this reason.
    Fails(String),
}

/// Which physical resource an event is about, and what the event does to the resource's status.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub resource: ResourceRef,
    pub physical: Physical,
    pub effect: Effect,
}

impl Subject {
    pub fn with_physical(self, physical: Physical) -> Self {
        Self { physical, ..self }
    }

    pub fn with_effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }
}

#[expect(
    clippy::struct_excessive_bools,
    reason = "they are the API's own independent options"
)]
pub struct Planner<'w> {
    pub world: &'w mut World,
    pub operation: usize,
    /// The operation that began what this one continues or undoes, and otherwise this one.
    pub deployment: usize,
    pub has_failures: bool,
    pace: f64,
    pub express: bool,
    pub disable_rollback: bool,
    /// The resources to skip in a rollback, or to retain in a delete.
    pub spared: HashSet<ResourceRef>,
    pub force: bool,
    pub retain_except_on_create: bool,
    /// The answer after which the operation is being planned again.
    pub(super) answered: Option<Answered>,
}

impl<'w> Planner<'w> {
    /// Starts a new operation on a stack.
    pub fn begin(
        world: &'w mut World,
        stack: usize,
        token: Option<String>,
        failures: Failures,
    ) -> Self {
        let deployment = world.operations.len();
        world.operations.push(Operation {
            kind: "",
            token,
            deployment,
            has_failures: failures == Failures::Happen,
        });
        Self::new(world, stack, deployment)
    }

    /// Starts a new operation in which nothing fails, and whose events carry no token.
    pub fn begin_smooth(world: &'w mut World, stack: usize) -> Self {
        Self::begin(world, stack, None, Failures::DoNotHappen)
    }

    /// Picks up the operation that a stack was last in.
    pub fn resume(world: &'w mut World, stack: usize) -> Self {
        let last_state = world.stacks[stack].states.at(NEVER);
        let operation = last_state.map_or(0, |state| state.operation);
        Self::new(world, stack, operation)
    }

    fn new(world: &'w mut World, stack: usize, operation: usize) -> Self {
        let root = world.stacks[stack].root;
        let spec = &world.stacks[root].spec;
        Self {
            operation,
            deployment: world.operations[operation].deployment,
            has_failures: world.operations[operation].has_failures,
            pace: spec.pace.unwrap_or(DEFAULT_PACE),
            express: spec.express,
            disable_rollback: spec.has_rollback_disabled(),
            spared: HashSet::new(),
            force: false,
            retain_except_on_create: false,
            answered: None,
            world,
        }
    }

    pub(super) fn set_kind(&mut self, kind: &'static str) {
        self.world.operations[self.operation].kind = kind;
    }

    /// Moves on to a rollback, which has its own operation id within the same deployment.
    pub fn continue_as(&mut self, kind: &'static str, token: Option<String>) {
        let previous = self.world.operations[self.operation].clone();
        self.operation = self.world.operations.len();
        self.world.operations.push(Operation {
            kind,
            token,
            ..previous
        });
    }

    /// Draws one of CloudFormation's own delays: up to `longest`, and at least a third of it.
    pub fn pause(&mut self, longest: Ms) -> Ms {
        let drawn = self.world.rng.i64(longest / 3..=longest);
        scale(drawn, self.pace) + 1
    }

    /// Draws how long a resource takes, given how many seconds it usually does.
    pub(super) fn duration(&mut self, seconds: Option<f64>) -> Ms {
        let second = self.world.rng.i64(UNEVEN_SECOND);
        scale(second, seconds.unwrap_or(DEFAULT_SECONDS)) + LEAST_DURATION
    }

    /// Returns the last status planned for a stack.
    pub fn status(&self, stack: usize) -> &'static str {
        self.world.stacks[stack].states.status(NEVER)
    }

    pub(super) fn spec(&self, resource: ResourceRef) -> Arc<ResourceSpec> {
        self.world.resource(resource).spec.clone()
    }

    pub(super) fn child(&self, resource: ResourceRef) -> Option<usize> {
        self.world.resource(resource).child(NEVER)
    }

    /// Returns whether this deployment has worked on the resource.
    pub(super) fn has_touched(&self, resource: ResourceRef) -> bool {
        let state = self.world.resource(resource).states.present(NEVER);
        state.is_some_and(|state| state.operation >= self.deployment)
    }

    /// Returns the physical resource from before this deployment.
    pub(super) fn original_physical(&self, resource: ResourceRef) -> Physical {
        let mut states = self.world.resource(resource).states.all().iter();
        let before = states.rfind(|state| state.operation < self.deployment);
        before.map_or(Physical::None, |state| state.physical)
    }

    /// Returns when the resources that `resource` depends on are done, given when each sibling is.
    pub(super) fn ready_at(&self, resource: ResourceRef, done_at: &[Ms], earliest: Ms) -> Ms {
        let needs = &self.world.resource(resource).spec.needs;
        needs
            .iter()
            .map(|&need| done_at[need])
            .fold(earliest, Ms::max)
    }

    /// Returns the subject of an ordinary event, which sets the resource's status.
    pub(super) fn subject(&self, resource: ResourceRef) -> Subject {
        let state = self.world.resource(resource).states.present(NEVER);
        Subject {
            resource,
            physical: state.map_or(Physical::None, |state| state.physical),
            effect: Effect::SetsStatus,
        }
    }

    pub fn log_stack(
        &mut self,
        stack: usize,
        at: Ms,
        status: &'static str,
        reason: impl Into<Cow<'static, str>>,
    ) {
        let event = Arc::new(Event {
            at,
            operation: self.operation,
            resource: None,
            physical: Physical::None,
            status,
            reason: reason.into(),
            effect: Effect::SetsStatus,
        });
        self.world.stacks[stack].states.push(event.clone());
        self.world.stacks[stack].events.push(event);
    }

    pub(super) fn log(
        &mut self,
        resource: ResourceRef,
        at: Ms,
        status: &'static str,
        reason: impl Into<Cow<'static, str>>,
    ) {
        self.log_about(self.subject(resource), at, status, reason);
    }

    pub(super) fn log_about(
        &mut self,
        subject: Subject,
        at: Ms,
        status: &'static str,
        reason: impl Into<Cow<'static, str>>,
    ) {
        let event = Arc::new(Event {
            at,
            operation: self.operation,
            resource: Some(subject.resource.index),
            physical: subject.physical,
            status,
            reason: reason.into(),
            effect: subject.effect,
        });
        if matches!(subject.effect, Effect::SetsStatus | Effect::RemovesResource) {
            let resource = self.world.resource_mut(subject.resource);
            resource.states.push(event.clone());
        }
        self.world.stacks[subject.resource.stack].events.push(event);
    }

    /// Words a scenario's failure as AWS does, if it happens in this operation. One that is written
    /// `Code: text` becomes a handler's message.
    pub(super) fn scripted_failure(&mut self, scripted: Option<&str>) -> Option<String> {
        if !self.has_failures {
            return None;
        }
        let scripted = scripted?;
        match scripted.split_once(": ") {
            Some((code, text)) if code.chars().all(char::is_alphabetic) => {
                let token = uuid(self.world.rng.u64(..));
                Some(format!(
                    "Resource handler returned message: \"{text}\" \
                     (RequestToken: {token}, HandlerErrorCode: {code})"
                ))
            }
            _ => Some(scripted.to_owned()),
        }
    }

    /// Returns what a parent says about a nested stack that was deleted behind its back.
    pub(super) fn missing_child_failure(&self, child: Option<usize>) -> Option<String> {
        let child = child?;
        let is_deleted = self.status(child).starts_with("DELETE_");
        is_deleted.then(|| format!("Stack [{}] does not exist", self.world.stacks[child].arn))
    }

    /// Returns what a parent says about a nested stack that failed to be `verb`, such as "created".
    pub(super) fn child_failure(&self, child: usize, verb: &str) -> String {
        let status = self.status(child);
        let child = &self.world.stacks[child];
        let reason = child.states.at(NEVER).map_or("", |state| &state.reason);
        let opening = format!("Embedded stack {} was not successfully {verb}", child.arn);
        if verb == "updated" {
            format!("{opening}. Currently in {status} with reason: {reason}")
        } else {
            format!("{opening}: {reason}")
        }
    }

    /// Returns a stack's list of what failed in this operation, cancelled resources included.
    pub(super) fn failure_summary(&self, stack: usize) -> String {
        const VERBS: [(&str, &str); 3] = [
            ("create", "CREATE_FAILED"),
            ("update", "UPDATE_FAILED"),
            ("delete", "DELETE_FAILED"),
        ];

        let mut summary = String::new();
        for (verb, status) in VERBS {
            let mut failed = Vec::new();
            for resource in &self.world.stacks[stack].resources {
                if let Some(state) = resource.states.present(NEVER)
                    && state.status == status
                    && state.operation == self.operation
                {
                    failed.push(resource.spec.id.as_str());
                }
            }
            if !failed.is_empty() {
                let list = failed.join(", ");
                _ = write!(
                    summary,
                    "The following resource(s) failed to {verb}: [{list}]. "
                );
            }
        }
        summary
    }
}
