//! Compares an operation with what it has set out to do: which changes have not begun, and whether
//! those are all.

use std::collections::HashMap;
use std::sync::Arc;

use super::planned::{PlannedWork, StackWork};
use super::{Change, ChangeAction, Fate};
use crate::model::stack::{Node, Phase, TrackedResource, Tree};

/// The changes that an operation has yet to begin. Stacks are given by their position in the tree
/// that it was made for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Remaining {
    /// Each change, under the deepest stack that is known to hold it.
    changes: Vec<Vec<Arc<Change>>>,
    /// How many changes there are in each stack and below it.
    counts: Vec<usize>,
    /// Whether those are all that is to come in each stack and below it.
    is_known: Vec<bool>,
}

/// Which of a stack's planned changes can still begin. A change set also lists changes that turn
/// out not to be needed, and those are dropped as the stack moves on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ahead {
    Nothing,
    Removals,
    Everything,
}

impl Ahead {
    fn in_stack(tree: &Tree, node: &Node) -> Self {
        match node.stack.status() {
            Some(status) if status.is_cleanup() => Self::Removals,
            Some(status) if status.is_busy() => Self::Everything,
            Some(_) => Self::Nothing,
            None if is_passed_over(tree, node) => Self::Nothing,
            None => Self::Everything,
        }
    }

    fn includes(self, change: &Change) -> bool {
        match self {
            Self::Nothing => false,
            Self::Removals => change.action == ChangeAction::Remove,
            Self::Everything => true,
        }
    }
}

impl Remaining {
    /// Nothing remains of an operation that has ended or failed, since a rollback only undoes what
    /// has begun.
    pub fn of(planned: &PlannedWork, tree: &Tree) -> Self {
        let mut remaining = Self {
            changes: vec![Vec::new(); tree.nodes.len()],
            counts: vec![0; tree.nodes.len()],
            is_known: vec![true; tree.nodes.len()],
        };
        let is_over = tree.has_ended() || tree.has_failed() || tree.phase() == Phase::Rollback;

        let mut ahead = Vec::with_capacity(tree.nodes.len());
        for (position, node) in tree.nodes.iter().enumerate() {
            let in_parent = match node.parent {
                Some(parent) => ahead[parent.node],
                None if is_over => Ahead::Nothing,
                None => Ahead::Everything,
            };
            let is_awaited = is_awaited(planned, tree, node, in_parent);
            let in_stack = in_parent.min(Ahead::in_stack(tree, node));
            ahead.push(if is_awaited { in_stack } else { Ahead::Nothing });

            if ahead[position] == Ahead::Nothing {
                remaining.is_known[position] = is_counted(tree, node);
            } else if let Some(work) = planned.get(&node.path) {
                remaining.add_stack(planned, node, position, work, ahead[position]);
            } else {
                remaining.is_known[position] = false;
            }
        }

        for (position, node) in tree.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                remaining.counts[parent.node] += remaining.counts[position];
                remaining.is_known[parent.node] &= remaining.is_known[position];
            }
        }
        remaining
    }

    /// Returns the changes that wait in a stack, or in nested stacks of it that are not known yet.
    pub fn under(&self, stack: usize) -> &[Arc<Change>] {
        self.changes.get(stack).map_or(&[], Vec::as_slice)
    }

    /// Counts the changes that wait in a stack and anywhere below it.
    pub fn count_within(&self, stack: usize) -> usize {
        self.counts.get(stack).copied().unwrap_or_default()
    }

    /// Whether nothing else is to come in a stack or below it.
    pub fn is_known_within(&self, stack: usize) -> bool {
        self.is_known.get(stack).copied().unwrap_or_default()
    }

    pub fn total(&self) -> usize {
        self.count_within(0)
    }

    fn add_stack(
        &mut self,
        planned: &PlannedWork,
        node: &Node,
        position: usize,
        work: &StackWork,
        ahead: Ahead,
    ) {
        let resources = node.stack.resources.iter();
        let rows: HashMap<&str, &TrackedResource> =
            resources.map(|row| (&*row.logical_id, row)).collect();

        let has_begun = |logical_id: &str| rows.get(logical_id).is_some_and(|row| row.is_touched());
        if ahead == Ahead::Everything && !work.undecided.iter().all(|id| has_begun(id)) {
            self.is_known[position] = false;
        }

        for change in work.changes.iter().filter(|change| ahead.includes(change)) {
            let row = rows.get(change.logical_id());
            let is_waiting = !row.is_some_and(|row| row.is_touched());
            if is_waiting {
                self.add_change(position, change);
            }

            let has_own_node = row.is_some_and(|row| row.child.is_some());
            if !has_own_node && (is_waiting || row.is_some_and(|row| row.is_busy())) {
                self.add_contents(planned, position, change);
            }
        }
    }

    /// Adds what `change` does inside a nested stack that is not in the tree yet, if it is about one.
    fn add_contents(&mut self, planned: &PlannedWork, holder: usize, change: &Change) {
        if !reaches_inside(change) {
            return;
        }
        let Some(work) = planned.get(&change.path) else {
            self.is_known[holder] = false;
            return;
        };
        for inner in &work.changes {
            self.add_change(holder, inner);
            self.add_contents(planned, holder, inner);
        }
    }

    fn add_change(&mut self, holder: usize, change: &Arc<Change>) {
        self.changes[holder].push(change.clone());
        self.counts[holder] += 1;
    }
}

/// Whether `change` is about a nested stack, and does something to the resources in it.
pub fn reaches_inside(change: &Change) -> bool {
    let is_let_go = change.action == ChangeAction::Remove && change.fate == Some(Fate::Retain);
    change.is_nested_stack() && !is_let_go
}

/// Whether the operation is at work in the stack of `node`, or is going to be.
fn is_awaited(planned: &PlannedWork, tree: &Tree, node: &Node, in_parent: Ahead) -> bool {
    let (Some(parent), Some(row)) = (tree.parent(node), tree.resource_in_parent(node)) else {
        return true;
    };
    if node.stack.status().is_some() {
        return true;
    }
    let Some(work) = planned.get(&parent.path) else {
        return row.is_touched();
    };

    let mut changes = work.changes.iter();
    changes.any(|change| {
        change.path == node.path
            && reaches_inside(change)
            && (row.is_touched() || in_parent.includes(change))
    })
}

/// Whether the parent is done with a nested stack that has no event in this operation.
fn is_passed_over(tree: &Tree, node: &Node) -> bool {
    let row = tree.resource_in_parent(node);
    node.is_caught_up && row.is_some_and(|row| row.is_touched() && !row.is_busy())
}

/// Whether the events that have been read show every resource that was touched in the stack. What
/// an unchanged nested stack's events will show is known to be nothing while work is under way.
fn is_counted(tree: &Tree, node: &Node) -> bool {
    let is_touched = tree
        .resource_in_parent(node)
        .is_none_or(TrackedResource::is_touched);
    let is_under_way = !tree.has_ended() && !tree.has_failed();
    !is_touched
        || (node.is_read_to_start && !node.unreadable)
        || (is_under_way && node.stack.status().is_none())
}
