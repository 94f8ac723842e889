//! Decides which rows the tree shows. Troubled and busy branches open themselves and show what
//! matters in them, and as much of the rest as there is room for, until the user chooses otherwise.

use std::collections::HashSet;

use super::constructs::{self, Branch, Item};
use super::matching::Matches;
use super::row::{Fold, Folds, Parts, Row, RowId, RowKind};
use crate::model::ResourcePath;
use crate::model::attention::{self, is_troubled};
use crate::model::change::Change;
use crate::model::names::Name;
use crate::model::stack::{TrackedResource, Tree};
use crate::model::subject::Subject;
use crate::tui::monitor::scene::Scene;

/// The root's position among a tree's nodes.
const ROOT: usize = 0;
/// A saved file can nest without end, and no screen is wide enough to indent further.
const DEEPEST: usize = 100;

#[derive(Debug, Default)]
pub struct Outline {
    pub rows: Vec<Row>,
    /// The positions of the stacks whose untouched resources are worth listing.
    pub shown_whole: Vec<usize>,
    /// How many rows there are with every quiet resource hidden.
    pub needed: usize,
    /// About how many there are with none hidden.
    pub wanted: usize,
}

impl Outline {
    /// Makes the rows for a view of this `height`. The `selected` subject is never hidden.
    pub fn of(scene: &Scene, folds: &Folds, height: usize, selected: Option<&Subject>) -> Self {
        let mut builder = Builder {
            scene,
            tree: &scene.snapshot.tree,
            matches: Matches::of(scene),
            folds,
            selected,
            troubled: attention::troubled_stacks(scene.snapshot),
            spare_rows: 0,
            rows_saved: 0,
            outline: Self::default(),
        };
        builder.add_root();
        let needed = builder.outline.rows.len();
        let wanted = needed + builder.rows_saved;

        if needed < wanted && needed < height {
            builder.outline = Self::default();
            builder.spare_rows = height - needed;
            builder.add_root();
        }
        Self {
            needed,
            wanted,
            ..builder.outline
        }
    }

    /// Finds the row with this `id`, or else its stack's row, or else the top. Returns `None` if
    /// the tree does not have the stack at all.
    pub fn position(&self, id: &RowId, scene: &Scene) -> Option<usize> {
        let node = scene.snapshot.tree.position(&id.subject().stack)?;
        let is_same = |row: &Row| row.node == node && row.id(scene) == *id;

        if let Some(position) = self.rows.iter().position(is_same) {
            return Some(position);
        }
        let stack_row = self.rows.iter().position(|row| row.node == node);
        Some(stack_row.unwrap_or_default())
    }

    /// Finds the row that the one at `position` sits under.
    pub fn parent(&self, position: usize) -> Option<&Row> {
        let depth = self.rows.get(position)?.depth;
        self.rows[..position].iter().rfind(|row| row.depth < depth)
    }
}

/// The order of a stack's resources: those that need attention come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    StillFailed,
    Troubled,
    Calm,
}

/// Something that a stack shows: a resource, a nested stack or a planned change.
struct Member {
    /// The position in the tree of the stack that it is, or is in.
    node: usize,
    kind: RowKind,
    /// Its name within the stack that shows it.
    name: Name,
    urgency: Urgency,
}

/// Adds rows depth first. Stacks are given by their position in the tree.
struct Builder<'a> {
    scene: &'a Scene<'a>,
    tree: &'a Tree,
    matches: Matches<'a>,
    folds: &'a Folds,
    selected: Option<&'a Subject>,
    /// Whether something has gone wrong in or below each stack.
    troubled: Vec<bool>,
    /// How many more rows quiet resources may take.
    spare_rows: usize,
    /// How many more rows the hidden resources would take.
    rows_saved: usize,
    outline: Outline,
}

impl Builder<'_> {
    fn add_root(&mut self) {
        self.add_stack(ROOT, self.tree.id().name(), 0);
    }

    fn add_stack(&mut self, stack: usize, label: &str, depth: usize) {
        let is_open = self.is_open(stack) && depth < DEEPEST;
        self.outline.rows.push(Row {
            node: stack,
            depth,
            kind: RowKind::Stack,
            label: label.to_owned(),
            fold: if is_open {
                Fold::Open
            } else {
                Fold::ClosedStack
            },
        });
        if is_open {
            self.add_contents(stack, depth + 1);
        }
    }

    fn add_contents(&mut self, stack: usize, depth: usize) {
        let mut shown = self.resources_not_planned(stack);
        let mut hidden = 0;
        if self.is_shown_whole(stack) {
            self.outline.shown_whole.push(stack);
        } else if self.is_eventful(stack) && !self.scene.filter.is_active() {
            hidden = self.hide_quiet(stack, &mut shown);
        }

        let members = self.members(stack, &shown);
        let mut items = Vec::new();
        for (index, member) in members.iter().enumerate() {
            items.push(Item {
                index,
                name: member.name.as_str(),
                can_hold_others: member.kind != RowKind::Stack,
            });
        }
        for branch in constructs::nest(&items) {
            self.add_branch(stack, &branch, &members, depth);
        }

        if hidden > 0 {
            self.outline.rows.push(Row {
                node: stack,
                depth,
                kind: RowKind::More { count: hidden },
                label: format!("{hidden} more"),
                fold: Fold::Leaf,
            });
        }
    }

    /// Takes the quiet resources that there is no room for out of `shown`, and counts them.
    fn hide_quiet(&mut self, stack: usize, shown: &mut Vec<usize>) -> usize {
        let resources = &self.tree.nodes[stack].stack.resources;
        let mut quiet = shown.clone();
        quiet.retain(|index| !self.stands_out(stack, &resources[*index]));

        // One of them can have the row that would count them.
        let rows_for_all = quiet.len().saturating_sub(1);
        if rows_for_all <= self.spare_rows {
            self.spare_rows -= rows_for_all;
            return 0;
        }

        let hidden = &quiet[std::mem::take(&mut self.spare_rows)..];
        shown.retain(|index| hidden.binary_search(index).is_err());
        self.rows_saved += hidden.len() - 1;
        hidden.len()
    }

    /// Lists these resources of a stack and its planned changes, as far as they pass the filter.
    fn members(&self, stack: usize, indexes: &[usize]) -> Vec<Member> {
        let node = &self.tree.nodes[stack];
        let names = self.scene.names();

        let mut members = Vec::new();
        for &index in indexes {
            let resource = &node.stack.resources[index];
            let (position, kind) = match self.child(stack, resource) {
                Some(child) if self.matches.has_stack(child) => (child, RowKind::Stack),
                None if self.matches.has_resource(node, resource) => {
                    (stack, RowKind::Resource { index })
                }
                Some(_) | None => continue,
            };
            members.push(Member {
                node: position,
                kind,
                name: names.local_in(&node.path, &resource.logical_id),
                urgency: self.urgency(stack, resource),
            });
        }
        members.sort_by_key(|member| member.urgency);

        for (index, change) in self.scene.remaining.under(stack).iter().enumerate() {
            if self.matches.has_change(change) {
                members.push(Member {
                    node: stack,
                    kind: RowKind::Planned { index },
                    name: self.planned_name(stack, change),
                    urgency: Urgency::Calm,
                });
            }
        }
        members
    }

    /// Names a change within `stack`, by way of any nested stacks that are not known yet.
    fn planned_name(&self, stack: usize, change: &Change) -> Name {
        let holder = &self.tree.nodes[stack].path;
        self.scene.names().within(holder, &change.path)
    }

    fn add_branch(&mut self, stack: usize, branch: &Branch, members: &[Member], depth: usize) {
        let kind = match branch.item.map(|index| &members[index]) {
            Some(member) if member.kind == RowKind::Stack => {
                return self.add_stack(member.node, branch.label, depth);
            }
            Some(member) => member.kind.clone(),
            None => RowKind::Construct {
                name: branch.name.to_owned(),
            },
        };
        let mut row = Row {
            node: stack,
            depth,
            kind,
            label: branch.label.to_owned(),
            fold: Fold::Leaf,
        };

        if branch.children.is_empty() {
            self.outline.rows.push(row);
        } else if self.is_closed_by_hand(&row) {
            row.fold = Fold::ClosedConstruct(parts_of(branch, members));
            self.outline.rows.push(row);
        } else {
            row.fold = Fold::Open;
            self.outline.rows.push(row);
            for child in &branch.children {
                self.add_branch(stack, child, members, depth + 1);
            }
        }
    }

    fn is_closed_by_hand(&self, row: &Row) -> bool {
        !self.scene.filter.is_active() && self.folds.choice(&row.id(self.scene)) == Some(false)
    }

    /// Lists the indexes of a stack's resources, but for those that show as a planned change.
    fn resources_not_planned(&self, stack: usize) -> Vec<usize> {
        let node = &self.tree.nodes[stack];
        let resources = &node.stack.resources;
        if resources.iter().all(TrackedResource::is_touched) {
            return (0..resources.len()).collect();
        }

        let changes = self.scene.remaining.under(stack).iter();
        let planned: HashSet<&ResourcePath> = changes.map(|change| &change.path).collect();

        let mut indexes = Vec::new();
        for (index, resource) in resources.iter().enumerate() {
            let shows_as_planned = !resource.is_touched()
                && self.child(stack, resource).is_none()
                && planned.contains(&node.path_of(&resource.logical_id));
            if !shows_as_planned {
                indexes.push(index);
            }
        }
        indexes
    }

    /// Returns the nested stack that a resource stands for. A saved file can name one stack from
    /// several places, and it counts only under the parent that the tree gave it.
    fn child(&self, stack: usize, resource: &TrackedResource) -> Option<usize> {
        let child = self.tree.position(resource.child.as_ref()?)?;
        let parent = self.tree.nodes[child].parent?.node;
        (parent == stack).then_some(child)
    }

    fn choice(&self, stack: usize) -> Option<bool> {
        let subject = Subject::stack(&self.tree.nodes[stack].stack.id);
        self.folds.choice(&RowId::On(subject))
    }

    fn is_open(&self, stack: usize) -> bool {
        if self.scene.filter.is_active() {
            return true;
        }
        if let Some(choice) = self.choice(stack) {
            return choice;
        }
        let has_selection_inside = self.holds_selection(stack) && !self.is_selected(stack, None);
        stack == ROOT || self.is_eventful(stack) || has_selection_inside
    }

    /// A stack is shown whole when the user asks, and so is a root that has nothing to point out.
    fn is_shown_whole(&self, stack: usize) -> bool {
        let is_calm_root = stack == ROOT && !self.is_eventful(stack) && self.tree.has_ended();
        self.choice(stack).is_some() || is_calm_root
    }

    /// Whether something in or below the stack has gone wrong, is running or is still to come.
    fn is_eventful(&self, stack: usize) -> bool {
        let has_work = self.tree.nodes[stack].progress.busy > 0
            || self.scene.remaining.count_within(stack) > 0;
        self.troubled[stack] || (has_work && !self.tree.has_ended())
    }

    /// Whether a resource keeps its row when quiet ones are hidden.
    fn stands_out(&self, stack: usize, resource: &TrackedResource) -> bool {
        let is_selected = self.is_selected(stack, Some(&resource.logical_id));
        if is_troubled(resource) || resource.is_busy() || is_selected {
            return true;
        }
        let Some(child) = self.child(stack, resource) else {
            return false;
        };

        // The root's own nested stacks are the map of the operation.
        let is_landmark = stack == ROOT && resource.is_touched();
        is_landmark
            || self.troubled[child]
            || self.scene.remaining.count_within(child) > 0
            || self.holds_selection(child)
            || self.choice(child) == Some(true)
    }

    fn urgency(&self, stack: usize, resource: &TrackedResource) -> Urgency {
        let child = self.child(stack, resource);
        let has_trouble_inside = child.is_some_and(|child| self.troubled[child]);

        if !is_troubled(resource) && !has_trouble_inside {
            Urgency::Calm
        } else if resource.has_failed_status() {
            Urgency::StillFailed
        } else {
            Urgency::Troubled
        }
    }

    /// Whether the selection is on this resource of the stack, or with `None` on the stack itself.
    fn is_selected(&self, stack: usize, logical_id: Option<&str>) -> bool {
        self.selected.is_some_and(|subject| {
            subject.logical_id.as_deref() == logical_id
                && subject.stack == self.tree.nodes[stack].stack.id
        })
    }

    /// Whether the selection is on the stack or anywhere in it.
    fn holds_selection(&self, stack: usize) -> bool {
        let Some(subject) = self.selected else {
            return false;
        };
        let within = stack..self.tree.nodes[stack].descendants.end;
        let selected = self.tree.position(&subject.stack);
        selected.is_some_and(|selected| within.contains(&selected))
    }
}

/// Sums up everything under a branch.
fn parts_of(branch: &Branch, members: &[Member]) -> Parts {
    let mut parts = Parts::default();
    for child in &branch.children {
        if let Some(index) = child.item {
            parts.count += 1;
            parts.has_trouble |= members[index].urgency != Urgency::Calm;
        }
        let deeper = parts_of(child, members);
        parts.count += deeper.count;
        parts.has_trouble |= deeper.has_trouble;
    }
    parts
}
