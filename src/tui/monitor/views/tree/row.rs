//! A row of the tree, what identifies it, and which rows the user has folded.

use std::collections::HashMap;

use crate::model::ResourcePath;
use crate::model::change::Change;
use crate::model::stack::Node;
use crate::model::subject::Subject;
use crate::tui::monitor::scene::Scene;

#[derive(Clone, Debug)]
pub struct Row {
    /// The position in the tree of the stack that the row is, or is in.
    pub node: usize,
    pub depth: usize,
    pub kind: RowKind,
    /// The end of the name, which the rows above do not show.
    pub label: String,
    pub fold: Fold,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowKind {
    Stack,
    /// One of the stack's resources.
    Resource {
        index: usize,
    },
    /// One of the changes that remain under the stack.
    Planned {
        index: usize,
    },
    /// A construct that is no resource itself, with its name within the stack.
    Construct {
        name: String,
    },
    /// Stands for quiet resources that are hidden.
    More {
        count: usize,
    },
}

/// Whether there is anything under a row, and whether it shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Leaf,
    Open,
    ClosedStack,
    /// A construct's own status says nothing of its parts, so its row has to.
    ClosedConstruct(Parts),
}

/// What is in a construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    pub count: usize,
    pub has_trouble: bool,
}

/// Identifies a row from one outline to the next.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RowId {
    On(Subject),
    /// The row of the construct that has this name in this stack.
    ConstructOf(Subject, String),
    /// The row that counts this stack's hidden resources.
    MoreOf(Subject),
}

impl RowId {
    pub fn subject(&self) -> &Subject {
        match self {
            Self::On(subject) | Self::ConstructOf(subject, _) | Self::MoreOf(subject) => subject,
        }
    }
}

impl Row {
    pub fn id(&self, scene: &Scene) -> RowId {
        let node = &scene.snapshot.tree.nodes[self.node];
        let stack = &node.stack.id;
        match &self.kind {
            RowKind::Stack => RowId::On(Subject::stack(stack)),
            RowKind::More { .. } => RowId::MoreOf(Subject::stack(stack)),
            RowKind::Construct { name } => RowId::ConstructOf(Subject::stack(stack), name.clone()),
            RowKind::Resource { index } => {
                let logical_id = node.stack.resources[*index].logical_id.clone();
                RowId::On(Subject::resource(stack, logical_id))
            }
            RowKind::Planned { index } => {
                let path = planned_path(node, &scene.remaining.under(self.node)[*index]);
                RowId::On(Subject::resource(stack, path.as_str().into()))
            }
        }
    }
}

/// Places a change within the stack that it waits under: by its logical id, or by a longer path if
/// it is in a nested stack that is not known yet.
fn planned_path(node: &Node, change: &Change) -> ResourcePath {
    change.path.relative_to(&node.path).unwrap_or_default()
}

/// Which stacks and constructs the user has opened and closed.
#[derive(Debug, Default)]
pub struct Folds {
    is_open: HashMap<RowId, bool>,
    shows_all: bool,
}

impl Folds {
    pub fn open(&mut self, row: RowId) {
        self.is_open.insert(row, true);
    }

    pub fn close(&mut self, row: RowId) {
        self.is_open.insert(row, false);
    }

    pub fn forget_closed(&mut self) {
        self.is_open.retain(|_, is_open| *is_open);
    }

    pub fn toggle_all(&mut self) {
        self.shows_all = !self.shows_all;
        self.is_open.clear();
    }

    /// Returns whether the user wants the row open, if they have said.
    pub fn choice(&self, row: &RowId) -> Option<bool> {
        match self.is_open.get(row) {
            Some(is_open) => Some(*is_open),
            None if self.shows_all => Some(true),
            None => None,
        }
    }
}
