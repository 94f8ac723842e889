//! The names of the resources in a tree of nested stacks.

use std::collections::HashMap;
use std::sync::Arc;

use super::constructs::Constructs;
use super::name::{Name, SEPARATOR};
use super::stack::StackNames;
use crate::model::ResourcePath;
use crate::model::secrets::{Redact, Secrets};
use crate::model::stack::{Node, Tree};
use crate::model::template::Sources;

/// Gives any resource its name, from as much as is known of its stack and of those above it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    stacks: HashMap<ResourcePath, Arc<StackNames>>,
    /// Every resource goes by its logical id, just as it is.
    keeps_logical_ids: bool,
    /// Where the author wrote each resource, if a cloud assembly has told.
    pub sources: Sources,
}

impl Names {
    /// Names that are no more than the logical ids, for someone who has asked to see those.
    pub fn logical_ids() -> Self {
        Self {
            keeps_logical_ids: true,
            ..Self::default()
        }
    }

    /// Adds the resources of every stack of a tree, as [`Self::add_logical_ids`] does.
    pub fn with_tree(mut self, tree: &Tree) -> Self {
        for node in &tree.nodes {
            self.add_node(node);
        }
        self
    }

    /// The resource's whole name, from the root down.
    pub fn of(&self, path: &ResourcePath) -> Name {
        self.within(&ResourcePath::root(), path)
    }

    /// The resource's name from the stack at `ancestor` down.
    pub fn within(&self, ancestor: &ResourcePath, path: &ResourcePath) -> Name {
        let mut logical_ids = path.logical_ids().skip(ancestor.depth());
        let Some(mut logical_id) = logical_ids.next() else {
            return Name::default();
        };

        let mut stack = ancestor.clone();
        let mut name = self.local_in(&stack, logical_id);
        for inner_id in logical_ids {
            stack = stack.child(logical_id);
            logical_id = inner_id;
            let inner_name = self.local_in(&stack, logical_id);
            name = format!("{name}{SEPARATOR}{inner_name}").into();
        }
        name
    }

    /// The resource's name within its own stack, such as `Score/ServiceRole`.
    ///
    /// Two resources share one only if templates say so, as of an API's old and new deployment.
    pub fn local(&self, path: &ResourcePath) -> Name {
        match path.parent() {
            Some(stack) => self.local_in(&stack, path.logical_id()),
            None => Name::default(),
        }
    }

    /// The name of a resource within the stack at `stack`.
    pub fn local_in(&self, stack: &ResourcePath, logical_id: &str) -> Name {
        if self.keeps_logical_ids {
            return logical_id.into();
        }
        match self.stacks.get(stack) {
            Some(names) => names.name(logical_id),
            None => StackNames::default().name(logical_id),
        }
    }

    /// Whether the resource's own name is a guess that its stack's template would improve on.
    pub fn is_guess(&self, path: &ResourcePath) -> bool {
        let names = path.parent().and_then(|stack| self.stacks.get(&stack));
        names.is_some_and(|names| names.is_guess(path.logical_id()))
    }

    /// Whether the templates of all the stacks above the resource have been read.
    pub fn is_from_templates(&self, path: &ResourcePath) -> bool {
        path.ancestors()
            .all(|stack| self.constructs(&stack).is_some())
    }

    /// Whether templates of the stack at `stack` have named other resources, but not this one.
    pub fn lacks_construct(&self, stack: &ResourcePath, logical_id: &str) -> bool {
        self.stacks.get(stack).is_some_and(|names| {
            names.constructs.is_some()
                && !names.is_written_by_hand()
                && names.construct(logical_id).is_none()
        })
    }

    /// What the templates of the stack at `stack` have said, if any has been read.
    pub fn constructs(&self, stack: &ResourcePath) -> Option<&Constructs> {
        self.stacks.get(stack)?.constructs.as_ref()
    }

    /// Adds what a template of the stack at `stack` says.
    pub fn add_constructs(&mut self, stack: &ResourcePath, constructs: &Constructs) {
        let constructs = constructs.within(self.local(stack).last_segment());
        self.stack_mut(stack).add_constructs(&constructs);
    }

    /// Adds resources of the stack at `stack`, so that their tidied ids are kept apart.
    pub fn add_logical_ids<'a>(
        &mut self,
        stack: &ResourcePath,
        logical_ids: impl IntoIterator<Item = &'a str>,
    ) {
        let names = self.stack_mut(stack);
        for logical_id in logical_ids {
            names.add_logical_id(logical_id);
        }
    }

    /// Adds one resource, as [`Self::add_logical_ids`] does.
    pub fn add_path(&mut self, path: &ResourcePath) {
        if let Some(stack) = path.parent() {
            self.add_logical_ids(&stack, [path.logical_id()]);
        }
    }

    /// Adds the resources of one stack of a tree, as [`Self::add_logical_ids`] does.
    pub fn add_node(&mut self, node: &Node) {
        let resources = node.stack.resources.iter();
        self.add_logical_ids(&node.path, resources.map(|it| &*it.logical_id));
    }

    /// Whether the resource has been added, by its id or from a template.
    pub fn knows(&self, path: &ResourcePath) -> bool {
        let names = path.parent().and_then(|stack| self.stacks.get(&stack));
        names.is_some_and(|names| names.knows(path.logical_id()))
    }

    /// Whether [`Self::add_node`] has nothing to add.
    pub fn knows_node(&self, node: &Node) -> bool {
        let names = self.stacks.get(&node.path);
        let mut resources = node.stack.resources.iter();
        resources.all(|resource| names.is_some_and(|names| names.knows(&resource.logical_id)))
    }

    /// Adds everything that `other` knows.
    pub fn merge(&mut self, other: &Self) {
        for (stack, names) in &other.stacks {
            match self.stacks.get_mut(stack) {
                Some(known) => Arc::make_mut(known).merge(names),
                None => {
                    self.stacks.insert(stack.clone(), names.clone());
                }
            }
        }
    }

    fn stack_mut(&mut self, stack: &ResourcePath) -> &mut StackNames {
        Arc::make_mut(self.stacks.entry(stack.clone()).or_default())
    }
}

impl Redact for Names {
    fn redact(&mut self, secrets: &Secrets) {
        for names in self.stacks.values_mut() {
            Arc::make_mut(names).constructs.redact(secrets);
        }
    }
}
