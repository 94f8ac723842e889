//! One resource's part in an operation.

use std::sync::Arc;

use super::{Event, NESTED_STACK, ResourceSummary, StackId, Status, Time, reason};

/// The part of an operation that an event belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// The work that was asked for, before any rollback or clean-up.
    Forward,
    Rollback,
    Cleanup,
}

/// An event, with what the events around it reveal about it.
#[derive(Clone, Debug)]
pub struct Step {
    pub phase: Phase,
    pub event: Arc<Event>,
    /// The event is about the physical resource that a replacement left over, which shares the
    /// logical id of the one that stays.
    pub leftover: bool,
}

impl Step {
    pub fn has_status(&self, status: &Status) -> bool {
        self.event.status.as_ref() == Some(status)
    }

    pub fn is_busy(&self) -> bool {
        self.event.status.as_ref().is_some_and(Status::is_busy)
    }

    /// Whether the status is a failed one, which a cancellation has too.
    pub fn is_failure(&self) -> bool {
        self.event.status.as_ref().is_some_and(Status::is_failed)
    }

    /// Whether CloudFormation stopped the work because something else had failed.
    pub fn is_cancellation(&self) -> bool {
        self.is_failure() && reason::is_cancellation(self.reason())
    }

    /// The first word of the status, such as `CREATE`. It is empty if there is no status.
    pub fn verb(&self) -> &str {
        self.event.status.as_ref().map_or("", Status::verb)
    }

    /// The status reason, which is empty if there is none.
    pub fn reason(&self) -> &str {
        self.event.reason.as_deref().unwrap_or_default()
    }
}

/// A resource as one operation has left it so far.
#[derive(Clone, Debug)]
pub struct TrackedResource {
    pub logical_id: Arc<str>,
    pub resource_type: Arc<str>,
    pub physical_id: Option<Arc<str>>,
    pub status: Option<Status>,
    pub reason: Option<Arc<str>>,
    /// The nested stack that the resource stands for.
    pub child: Option<StackId>,
    /// The resource's events, oldest first. There are none if the operation has not touched it.
    pub steps: Vec<Step>,
    /// The operation has given it a new physical resource.
    pub replaced: bool,
    /// A continued rollback passed over it, although its status says `UPDATE_COMPLETE`.
    pub skipped: bool,
}

impl TrackedResource {
    pub(super) fn untouched(listed: ResourceSummary) -> Self {
        Self {
            child: listed.child(),
            logical_id: listed.logical_id,
            resource_type: listed.resource_type,
            physical_id: listed.physical_id,
            status: listed.status,
            reason: listed.reason,
            steps: Vec::new(),
            replaced: false,
            skipped: false,
        }
    }

    /// The resource that `event` is about, before that event is applied to it.
    pub(super) fn named_by(event: &Event) -> Self {
        Self::untouched(ResourceSummary {
            logical_id: event.logical_id.clone(),
            resource_type: event.resource_type.clone(),
            physical_id: None,
            status: None,
            reason: None,
        })
    }

    pub(super) fn apply(&mut self, phase: Phase, event: &Arc<Event>) {
        let step = Step {
            phase,
            event: event.clone(),
            leftover: phase == Phase::Cleanup && self.deletes_leftover(event),
        };
        let is_leftover = step.leftover;
        self.replaced |= is_leftover || reason::announces_replacement(step.reason());
        self.skipped |= reason::is_skip(step.reason()) && !self.was_protected();
        self.steps.push(step);
        if is_leftover {
            return;
        }

        if event.status.is_some() {
            self.status.clone_from(&event.status);
            self.reason.clone_from(&event.reason);
        }
        if event.physical_id.is_some() {
            self.physical_id.clone_from(&event.physical_id);
        }
        if self.child.is_none() {
            self.child = event.child();
        }
    }

    /// Whether the stack policy kept the operation from changing it. The rollback then says that
    /// it skips the resource, which nonetheless matches the template.
    fn was_protected(&self) -> bool {
        let last = self.last_forward_step();
        last.is_some_and(|step| reason::is_policy_denial(step.reason()))
    }

    /// Whether a clean-up's `event` deletes what a replacement left over, and not the resource.
    fn deletes_leftover(&self, event: &Event) -> bool {
        if !event.status.as_ref().is_some_and(Status::is_delete) {
            return false;
        }

        let has_verb = |verb: &str| self.steps.iter().any(|step| step.verb() == verb);
        let was_only_updated = has_verb("UPDATE") && !has_verb("CREATE") && !has_verb("IMPORT");
        was_only_updated && (self.replaced || event.physical_id != self.physical_id)
    }

    pub fn is_touched(&self) -> bool {
        !self.steps.is_empty()
    }

    pub fn is_nested_stack(&self) -> bool {
        &*self.resource_type == NESTED_STACK
    }

    /// The steps that have a status, oldest first. A hook's event may have none.
    pub(super) fn status_changes(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(|step| step.event.status.is_some())
    }

    /// The step that gave the resource its status.
    pub fn current_step(&self) -> Option<&Step> {
        self.status_changes().rfind(|step| !step.leftover)
    }

    /// Whether CloudFormation is at work on the resource, or on its leftover.
    pub fn is_busy(&self) -> bool {
        self.status_changes().next_back().is_some_and(Step::is_busy)
    }

    /// Whether its status at present is a failed one, if only through a cancellation.
    pub fn has_failed_status(&self) -> bool {
        self.current_step().is_some_and(Step::is_failure)
    }

    /// Whether it failed at any time in this operation, other than by being cancelled.
    pub fn failed_in_operation(&self) -> bool {
        self.steps.iter().any(|step| {
            let is_own_failure = step.is_failure() && !step.is_cancellation();
            is_own_failure || step.event.blocking_hook().is_some()
        })
    }

    /// Whether it has failed, or been cancelled, skipped or retained.
    pub(super) fn has_problem(&self) -> bool {
        let is_problem = |step: &Step| step.is_failure() || step.has_status(&Status::DeleteSkipped);
        self.skipped || self.failed_in_operation() || self.steps.iter().any(is_problem)
    }

    /// The last thing that happened to the resource before any rollback.
    pub fn last_forward_step(&self) -> Option<&Step> {
        self.status_changes()
            .rfind(|step| step.phase == Phase::Forward)
    }

    /// The failure with which it broke the deployment, once the rollback has given it a status that
    /// hides that.
    pub fn undone_failure(&self) -> Option<&Step> {
        let is_undone = !self.is_busy() && !self.has_failed_status();
        let last = self.last_forward_step()?;
        (is_undone && last.is_failure() && !last.is_cancellation()).then_some(last)
    }

    /// When the latest piece of work on the resource began, and when it ended.
    pub fn latest_run(&self) -> Option<(Time, Option<Time>)> {
        let last = self.steps.last()?;
        let ended = (!self.is_busy()).then_some(last.event.at);
        Some((self.start_of_run(last), ended))
    }

    /// When the piece of work began whose latest step is `last`.
    pub fn start_of_run(&self, last: &Step) -> Time {
        let steps = self.steps.iter().rev();
        let before = steps
            .skip_while(|step| !Arc::ptr_eq(&step.event, &last.event))
            .skip(1);

        let mut began = last.event.at;
        for step in before {
            let is_same_work = step.phase == last.phase && step.verb() == last.verb();
            if !step.is_busy() || !is_same_work {
                break;
            }
            began = step.event.at;
        }
        began
    }
}
