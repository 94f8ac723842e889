//! How grave the findings of a review or a drift check are, for a pipeline that stops on them.
//!
//! What cannot be seen or determined counts as the worst that it could be.

use super::{Change, ChangeAction, ChangeSet, Review, Risk, holds_data};
use crate::model::ResourcePath;
use crate::model::stack::{Drift, ResourceDrift};

/// The variants are ordered with the gravest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Gravity {
    /// Any difference
    Change,
    /// A resource is or may be replaced or removed
    Replace,
    /// Data is or may be lost
    Destroy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub gravity: Gravity,
    /// This is the root's path if the finding is about the stack as a whole.
    pub path: ResourcePath,
    /// What follows the name in a sentence, such as "is replaced".
    pub predicate: &'static str,
}

impl Finding {
    fn new(gravity: Gravity, path: &ResourcePath, predicate: &'static str) -> Self {
        Self {
            gravity,
            path: path.clone(),
            predicate,
        }
    }
}

impl Review {
    /// Returns the findings that are at least as grave as `threshold`, the gravest first.
    pub fn findings(&self, threshold: Gravity) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.finding_on_the_whole());
        findings.extend(self.changes.iter().map(Change::finding));
        at_least(threshold, findings)
    }

    /// Whether it is certain that executing it would do nothing.
    pub fn changes_nothing(&self) -> bool {
        self.changes.is_empty() && self.finding_on_the_whole().is_none()
    }

    /// Whether CloudFormation has refused it, or is predicted to.
    pub fn has_failed(&self) -> bool {
        let has_errors = self.failures.iter().any(|failure| !failure.warning);
        has_errors || self.change_set.as_ref().is_some_and(ChangeSet::has_failed)
    }

    /// Whether something other than a resource differs.
    pub fn has_other_differences(&self) -> bool {
        !(self.parameters.is_empty()
            && self.outputs.is_empty()
            && self.tags.is_empty()
            && self.template.is_empty())
    }

    fn finding_on_the_whole(&self) -> Option<Finding> {
        let root = ResourcePath::root();
        if !self.complete {
            let predicate = "has changes that could not be read";
            return Some(Finding::new(Gravity::Destroy, &root, predicate));
        }
        // CloudFormation stops listing changes at the first failure.
        if self.has_failed() {
            let predicate = "cannot be deployed like this, so its changes are not certain";
            return Some(Finding::new(Gravity::Destroy, &root, predicate));
        }

        let differs = match &self.change_set {
            Some(set) => !set.has_no_changes(),
            None => self.has_other_differences(),
        };
        let predicate = "has changes to its outputs or settings";
        (differs && self.changes.is_empty())
            .then(|| Finding::new(Gravity::Change, &root, predicate))
    }
}

impl Change {
    fn finding(&self) -> Finding {
        let gravity = match self.risk() {
            Risk::DataLoss => Gravity::Destroy,
            Risk::Disruption => Gravity::Replace,
            Risk::Security | Risk::Routine => Gravity::Change,
        };
        if self.is_unseen() {
            return Finding::new(gravity, &self.path, "has changes that cannot be seen");
        }

        let predicate = match self.loss() {
            Some(loss) => loss,
            None if self.action == ChangeAction::Add => "is added",
            None if self.action == ChangeAction::Import => "is imported",
            None => "changes",
        };
        Finding::new(gravity, &self.path, predicate)
    }
}

impl Drift {
    /// Returns the findings that are at least as grave as `threshold`, the gravest first.
    pub fn findings(&self, threshold: Gravity) -> Vec<Finding> {
        let resources = self.resources.iter();
        let mut findings: Vec<Finding> = resources.filter_map(ResourceDrift::finding).collect();
        for unchecked in &self.failures {
            let predicate = "was not fully checked";
            findings.push(Finding::new(Gravity::Destroy, &unchecked.path, predicate));
        }
        at_least(threshold, findings)
    }
}

impl ResourceDrift {
    /// A type that CloudFormation never checks is no finding, since nearly every stack has one.
    pub fn finding(&self) -> Option<Finding> {
        let if_gone = if holds_data(&self.resource_type) {
            Gravity::Destroy
        } else {
            Gravity::Replace
        };
        let (gravity, predicate) = match self.status.as_str() {
            "IN_SYNC" | "UNSUPPORTED" | Self::NOT_CHECKED => return None,
            "MODIFIED" => (Gravity::Change, "has been modified"),
            "DELETED" => (if_gone, "has been deleted"),
            _ => (if_gone, "could not be checked"),
        };
        Some(Finding::new(gravity, &self.path, predicate))
    }
}

fn at_least(threshold: Gravity, mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.retain(|finding| finding.gravity >= threshold);
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.gravity));
    findings
}
