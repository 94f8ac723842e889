//! Keeps the root's description fresh, and notices when it is ahead of the root's events.
//!
//! An operation can show in a stack's status before its first event can be read. Until the two
//! agree, the last operation in the events must not be taken for the current one.

use std::sync::Arc;

use tokio::time::Instant;

use super::attempts::{Attempts, FailingCall, Moment};
use super::plan::late_event_interval;
use super::reader::GREATEST_LATENESS;
use crate::aws::{AwsError, ErrorKind};
use crate::model::stack::{Event, EventLog, STAMP_TOLERANCE, StackSummary, Status, Time};

/// What a description shows that the events of a resting root do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lead {
    /// Another operation has begun.
    NewOperation,
    /// The same operation is busy: either it has been continued, or the description is stale.
    Busy,
}

impl Lead {
    /// Compares a description with the event that gave the stack its present status.
    fn of(described: &StackSummary, status_event: &Event, now: Time) -> Option<Self> {
        if status_event.own_status().is_some_and(Status::is_busy) {
            return None;
        }
        let has_changed_since = changed_after(described, status_event);

        if !described.status.is_busy() {
            let may_be_late = now < described.changed_at + GREATEST_LATENESS;
            return (has_changed_since && may_be_late).then_some(Self::NewOperation);
        }

        let may_be_stale = now < status_event.at + GREATEST_LATENESS;
        if has_changed_since || (described.status.is_opening() && !may_be_stale) {
            Some(Self::NewOperation)
        } else {
            Some(Self::Busy)
        }
    }
}

/// Returns whether `summary` tells of a change that came after `event`.
pub fn changed_after(summary: &StackSummary, event: &Event) -> bool {
    summary.changed_at > event.at + STAMP_TOLERANCE
}

/// The state of the calls that describe the root.
#[derive(Debug, Default)]
pub struct Description {
    pub attempts: Attempts,
    /// What the description shows beyond the events.
    pub lead: Option<Lead>,
    /// Since when it has done so.
    pub ahead_since: Option<Instant>,
    /// The last call began after everything that has called for one.
    is_asked: bool,
    /// A call has ended that began after the last reason to doubt that the root rests.
    is_checked: bool,
    /// The reply that was asked for under the root's present status, and when it came.
    summary: Option<StackSummary>,
    answered_at: Option<Instant>,
    /// The ids of the root's last status event and of its newest event.
    status_event: Option<Arc<str>>,
    newest_event: Option<Arc<str>>,
}

impl Description {
    /// Compares the description with the root's events, which were last read at `read_at`.
    pub fn compare(&mut self, log: &EventLog, read_at: Time, now: Moment) {
        let status_event = log.last_status_change();
        let status_event_id = status_event.map(|event| event.id.clone());
        let newest_event_id = log.events().last().map(|event| event.id.clone());

        if self.status_event != status_event_id {
            self.is_asked = false;
            self.summary = None;
        } else if self.newest_event != newest_event_id && rests(log) {
            // These may be the events of an operation whose opening event is late.
            self.doubt();
        }
        self.status_event = status_event_id;
        self.newest_event = newest_event_id;

        self.lead = if late_opening(log, read_at).is_some() {
            Some(Lead::NewOperation)
        } else if let (Some(summary), Some(event)) = (&self.summary, status_event) {
            Lead::of(summary, event, now.server)
        } else {
            None
        };
        if self.lead.is_none() {
            self.ahead_since = None;
        } else if self.ahead_since.is_none() {
            self.ahead_since = Some(now.local);
        }
    }

    /// Stops trusting that the root rests until it has been described again.
    pub fn doubt(&mut self) {
        self.is_asked = false;
        self.is_checked = false;
    }

    /// Returns whether a newer operation than the last in `log` has yet to be ruled out.
    pub fn is_in_doubt(&self, log: &EventLog) -> bool {
        self.lead.is_some() || (rests(log) && !self.is_checked)
    }

    /// Returns whether the root's present status has yet to be described.
    pub fn is_pending(&self) -> bool {
        !self.is_asked || self.attempts.in_flight
    }

    /// Returns whether a call should be made, at the time that [`Self::due`] gives.
    pub fn is_wanted(&self) -> bool {
        !self.attempts.in_flight && (!self.is_asked || self.lead.is_some())
    }

    pub fn due(&self, now: Instant) -> Option<Instant> {
        if !self.is_asked {
            return self.attempts.not_before;
        }
        Some(self.answered_at? + late_event_interval(self.ahead_since, now))
    }

    pub fn begin_call(&mut self) {
        self.attempts.in_flight = true;
        self.is_asked = true;
    }

    pub fn answered(&mut self, summary: &StackSummary, now: Instant) {
        self.attempts.succeeded();
        self.answered_at = Some(now);
        // A reply that was overtaken by new events says nothing about them.
        if self.is_asked {
            self.summary = Some(summary.clone());
            self.is_checked = true;
        }
    }

    pub fn failed(&mut self, error: AwsError, now: Instant) {
        if error.is_final() {
            // The events alone have to do.
            self.attempts.succeeded();
            self.answered_at = Some(now);
            self.summary = None;
            self.is_checked = true;
        } else {
            self.attempts.failed(error, now);
            self.is_asked = false;
        }
    }

    /// Returns the wait for an operation's events as a failure, once they are overdue.
    pub fn overdue_events(&self, now: Instant) -> Option<FailingCall> {
        let since = self.ahead_since?;
        let summary = self.summary.as_ref()?;
        if now - since < GREATEST_LATENESS {
            return None;
        }

        let message = format!(
            "AWS says that {} is {}, but shows no event of that operation.",
            summary.id.name(),
            summary.status
        );
        let error = AwsError::new(ErrorKind::Unreachable, message);
        Some(FailingCall { error, since })
    }
}

/// Returns where in `log` an opening event is missing, if work has recently begun on a root at rest
/// without one.
pub fn late_opening(log: &EventLog, read_at: Time) -> Option<usize> {
    let mut following: Option<&Event> = None;
    for (index, event) in log.events().iter().enumerate().rev() {
        if let Some(status) = event.own_status() {
            if status.is_opening() {
                return None;
            }
            if !status.is_busy()
                && let Some(next) = following
                && is_sign_of_work(next)
            {
                // A failed operation can be rolled back or continued, which opens no new one.
                let is_continued = status.is_failed() && next.is_own();
                let may_be_late = read_at < next.at + GREATEST_LATENESS;
                return (!is_continued && may_be_late).then_some(index + 1);
            }
        }
        if event.status.is_some() {
            following = Some(event);
        }
    }
    None
}

/// Returns whether `event`, coming after a stack has come to rest, shows that it was at work again.
/// All that a refused delete leaves is the old status once more, with a reason.
fn is_sign_of_work(event: &Event) -> bool {
    let is_refusal = event.own_status().is_some() && event.reason.is_some();
    is_refusal || event.status.as_ref().is_some_and(Status::is_busy)
}

/// Returns whether the root's own events say that no operation is under way.
fn rests(log: &EventLog) -> bool {
    let status = log
        .last_status_change()
        .and_then(|event| event.own_status());
    status.is_some_and(|status| !status.is_busy())
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::model::stack::script::{arn, event};

    const DAY: i64 = 86_400;

    /// The lead over an update that ended at second 0. The other times are seconds after that.
    fn lead(status: &str, changed_at: i64, now: i64) -> Option<Lead> {
        let ended = event("shop", 0, "*", "UPDATE_COMPLETE", "");
        let described = StackSummary {
            id: arn("shop"),
            status: status.into(),
            reason: None,
            changed_at: ended.at + TimeDelta::seconds(changed_at),
            parent: None,
            root: None,
        };
        Lead::of(&described, &ended, ended.at + TimeDelta::seconds(now))
    }

    #[test]
    fn a_busy_status_long_after_the_last_event_is_a_new_operation() {
        let new = Some(Lead::NewOperation);
        assert_eq!(lead("UPDATE_IN_PROGRESS", -60, DAY), new);
        assert_eq!(lead("UPDATE_ROLLBACK_IN_PROGRESS", DAY, DAY), new);
    }

    #[test]
    fn a_stale_status_or_a_continued_rollback_is_the_same_operation() {
        let same = Some(Lead::Busy);
        assert_eq!(lead("UPDATE_IN_PROGRESS", -60, 1), same);
        assert_eq!(lead("UPDATE_ROLLBACK_IN_PROGRESS", -60, DAY), same);
    }

    #[test]
    fn an_operation_that_is_already_over_is_awaited_only_while_its_events_can_be_late() {
        let new = Some(Lead::NewOperation);
        assert_eq!(lead("UPDATE_COMPLETE", DAY, DAY + 5), new);
        assert_eq!(lead("UPDATE_COMPLETE", DAY, DAY + 30), None);
        assert_eq!(lead("UPDATE_COMPLETE", -60, 1), None);
    }
}
