//! What CloudFormation says of stacks and resources outside their event streams.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::TimeDelta;

use super::{NESTED_STACK, StackId, Status, Time, reason};

/// A stack's time of change can be stamped this much later than the event that goes with it.
pub const STAMP_TOLERANCE: TimeDelta = TimeDelta::seconds(1);

/// A stack as the account's list shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct StackSummary {
    pub id: StackId,
    pub status: Status,
    pub reason: Option<String>,
    pub changed_at: Time,
    pub parent: Option<StackId>,
    pub root: Option<StackId>,
}

/// A stack as DescribeStacks shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct StackDetails {
    pub summary: StackSummary,
    pub description: Option<String>,
    pub outputs: Vec<Output>,
    pub parameters: Vec<Parameter>,
    pub tags: Vec<(String, String)>,
    pub capabilities: Vec<String>,
    pub notification_arns: Vec<String>,
    pub rollback: RollbackConfiguration,
    pub role_arn: Option<String>,
    /// The change set that the stack was last deployed with, which need not be the latest operation's.
    pub change_set_id: Option<String>,
    pub termination_protection: bool,
    /// The stack was last deployed in express mode, which cannot roll back.
    pub express: bool,
    /// How long its creation may take.
    pub time_limit: Option<chrono::TimeDelta>,
}

impl StackDetails {
    /// Returns the outputs in the order of their keys. Those of a deleted stack lead nowhere.
    pub fn present_outputs(&self) -> Vec<&Output> {
        if self.summary.is_deleted() {
            return Vec::new();
        }
        let mut outputs: Vec<&Output> = self.outputs.iter().collect();
        outputs.sort_by_key(|output| &output.key);
        outputs
    }

    /// Returns whether the stack notifies just these topics, whatever their order.
    pub fn has_topics(&self, topics: &[String]) -> bool {
        BTreeSet::from_iter(&self.notification_arns) == BTreeSet::from_iter(topics)
    }
}

/// The alarms that roll a deployment back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RollbackConfiguration {
    pub alarms: Vec<RollbackAlarm>,
    /// How long they are still watched once the resources have been deployed.
    pub monitoring_minutes: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RollbackAlarm {
    pub arn: String,
    pub is_composite: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub key: String,
    pub value: String,
    pub description: Option<String>,
    pub export: Option<String>,
}

impl Output {
    /// Whether the CDK made the output with this key, for another stack of the app to import.
    pub fn is_cdk_export(key: &str) -> bool {
        key.starts_with("ExportsOutput")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub key: String,
    /// A NoEcho parameter reads `****`.
    pub value: String,
    /// What an SSM-typed parameter stood for when it was deployed.
    pub resolved: Option<String>,
}

/// A resource that a stack holds now, whether or not the operation touched it.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceSummary {
    pub logical_id: Arc<str>,
    pub physical_id: Option<Arc<str>>,
    pub resource_type: Arc<str>,
    pub status: Option<Status>,
    pub reason: Option<Arc<str>>,
}

impl ResourceSummary {
    /// The nested stack that the resource stands for.
    pub fn child(&self) -> Option<StackId> {
        if &*self.resource_type != NESTED_STACK {
            return None;
        }
        StackId::parse(self.physical_id.as_deref()?)
    }
}

/// How much a stack needs a person, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Urgency {
    Deleted,
    Healthy,
    UnderReview,
    /// Its last operation failed, but it is stable again.
    Undone,
    Busy,
    Failed,
    RollbackFailed,
}

impl StackSummary {
    pub fn is_deleted(&self) -> bool {
        self.status == Status::DeleteComplete
    }

    /// The stack that CloudFormation names as holding this one, which may since have been deleted.
    pub fn holder(&self) -> Option<&StackId> {
        let holder = self.parent.as_ref().or(self.root.as_ref());
        holder.filter(|holder| **holder != self.id)
    }

    /// Whether the status only looks healthy, because a refused delete has returned the stack to it.
    /// After a rollback the same reason can be that of an update, so it proves nothing there.
    pub fn was_delete_refused(&self) -> bool {
        let looks_healthy =
            self.status.is_complete() && !self.status.is_rollback() && !self.is_deleted();
        looks_healthy
            && self
                .reason
                .as_deref()
                .is_some_and(reason::is_refused_delete)
    }

    pub fn urgency(&self) -> Urgency {
        match &self.status {
            Status::DeleteComplete => Urgency::Deleted,
            Status::ReviewInProgress => Urgency::UnderReview,
            status if status.is_failed() && status.is_rollback() => Urgency::RollbackFailed,
            status if status.is_failed() => Urgency::Failed,
            status if status.is_busy() => Urgency::Busy,
            status if status.is_rollback() || self.was_delete_refused() => Urgency::Undone,
            _ => Urgency::Healthy,
        }
    }
}
