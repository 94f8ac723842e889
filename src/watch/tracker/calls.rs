//! The calls that a tracker wants to make.

use std::time::Duration;

use tokio::time::Instant;

use super::Tracker;
use crate::aws::{Aws, DESCRIBE_STACKS, ErrorKind, KnownEvents, Priority};
use crate::model::stack::{LogEnd, StackId};
use crate::watch::call::{Call, CallSubject, EventsRequest, ResourcesRequest};
use crate::watch::plan::Read;
use crate::watch::reader::{GREATEST_LATENESS, PageCursor};
use crate::watch::reason::{self, ReadReason};
use crate::watch::turn::{Bid, Lane, Precedence, Rank, Target, Turn};

/// After this many calls in a row without an answer, one read at a time looks for AWS.
const FAILURES_IN_AN_OUTAGE: u32 = 6;
/// The stack under the cursor goes first once its last read is this old.
const CURSOR_INTERVAL: Duration = Duration::from_millis(800);

impl Tracker {
    /// Returns a call that is due and that does not compete with the reads of events.
    pub fn next_side_call(&mut self, aws: &Aws, turn: &mut Turn) -> Option<Call> {
        // A listing takes several pages, and pays for each by itself.
        if let Some(stack) = self.resources_to_list.pop() {
            let generation = self.generation;
            return Some(Call {
                subject: CallSubject::Resources(ResourcesRequest { stack, generation }),
                failures: 0,
            });
        }

        let is_due = self.description.is_wanted() && turn.is_due(self.description.due(turn.now));
        if !is_due || !turn.pay(aws, DESCRIBE_STACKS, Priority::Urgent) {
            return None;
        }
        self.description.begin_call();
        Some(Call {
            subject: CallSubject::Details(self.root().clone()),
            failures: self.description.attempts.failures(),
        })
    }

    /// Returns a read of names or of planned work. It pays for each of its calls by itself.
    pub fn next_lookup(&mut self) -> Option<Call> {
        let subject = match self.naming.next_request() {
            Some(request) => CallSubject::Names(request),
            None => CallSubject::Work(self.totals.next_request()?),
        };
        Some(Call {
            subject,
            failures: 0,
        })
    }

    /// Returns a bid for each planned read that is not already on its way.
    pub fn bids(&self, now: Instant) -> impl Iterator<Item = Bid> {
        let reads = self.plan.reads.iter();
        reads
            .filter(|read| !self.is_in_flight(read))
            .map(move |read| self.bid(read, now))
    }

    /// Returns whether an urgent read is on its way.
    pub fn awaits_urgent_reply(&self) -> bool {
        let mut reads = self.plan.reads.iter();
        reads.any(|read| read.priority == Priority::Urgent && self.is_in_flight(read))
    }

    /// Returns whether nothing is getting through to AWS.
    pub fn is_in_outage(&self) -> bool {
        self.outage.failing.as_ref().is_some_and(|failing| {
            failing.error.kind == ErrorKind::Credentials
                || self.outage.failures() >= FAILURES_IN_AN_OUTAGE
        })
    }

    fn is_in_flight(&self, read: &Read) -> bool {
        self.readers[&read.stack].attempts.in_flight
    }

    fn bid(&self, read: &Read, now: Instant) -> Bid {
        let reader = &self.readers[&read.stack];
        let age = reader.age(now);
        let mut rank = Rank {
            priority: read.priority,
            precedence: read.precedence,
            waited: read.head_start + read.weight * age.as_secs_f64(),
        };

        let mut due = read.due.max(reader.attempts.not_before);
        if self.is_in_outage() {
            due = due.max(self.outage.not_before);
        }

        let mut lane = Lane::Open;
        if let Some(interval) = self.plan.slow_interval {
            lane = Lane::Slow(interval);
            due = due.max(self.last_read_at.map(|at| at + interval));
            // At this pace some routine read is always due, so the few spare ones would never be made.
            if read.priority == Priority::Spare {
                rank.priority = Priority::Routine;
                rank.precedence = Precedence::First;
            }
        } else if read.reason == ReadReason::Resting {
            lane = Lane::Resting;
        }

        let is_under_cursor = self.under_cursor.as_ref() == Some(&read.stack);
        let is_stale = reader.last_read.is_none() || age >= CURSOR_INTERVAL;
        let expects_news = read.reason == ReadReason::Running || read.reason.is_owed();
        Bid {
            target: Target::Stack(read.stack.clone(), read.end()),
            rank,
            pays_as: read.priority,
            lane,
            due,
            is_awaited_on_screen: is_under_cursor && is_stale && expects_news,
        }
    }

    /// Returns the call for a bid that has won its turn.
    pub fn begin_read(&mut self, stack: StackId, end: LogEnd, now: Instant) -> Call {
        self.last_read_at = Some(now);
        self.outage.postpone(now);

        let seeks_late_event = end == LogEnd::Newest && self.has_contradiction(&stack);
        let seeks_opening = stack == *self.root() && self.description.lead.is_some();
        let reader = self.readers.entry(stack.clone()).or_default();
        reader.attempts.in_flight = true;
        if seeks_late_event {
            reader.search_back_to = self.tree.started_at();
        } else if seeks_opening {
            reader.search_back_to = reader.last_read.map(|read| read.server - GREATEST_LATENESS);
        }

        let mut known = KnownEvents::default();
        let cursor = if let Some(later_page) = reader.cursor(end) {
            later_page
        } else {
            known = KnownEvents::newest_of(self.history.log_mut(&stack));
            PageCursor {
                address: stack.to_string(),
                token: None,
            }
        };
        Call {
            subject: CallSubject::Events(EventsRequest {
                stack,
                end,
                cursor,
                known,
                began: now,
                generation: self.generation,
            }),
            failures: reader.attempts.failures(),
        }
    }

    fn has_contradiction(&self, stack: &StackId) -> bool {
        let Some(node) = self.tree.node(stack) else {
            return false;
        };
        reason::open_contradiction(&self.tree, node, &self.readers[stack]).is_some()
    }
}
