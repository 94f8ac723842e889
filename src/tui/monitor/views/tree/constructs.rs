//! Nests the resources of one stack by their names, so that a function's role sits under it.

use indexmap::IndexMap;

/// A construct that is no resource itself gets a row only if that saves its name on this many.
const WORTH_A_ROW: usize = 3;
/// A name can have any number of parts, and no screen is wide enough to indent further.
const DEEPEST: usize = 12;

/// Something to be placed, such as a resource.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// What the caller knows it by.
    pub index: usize,
    /// Its name within its stack, such as `Handler/ServiceRole`.
    pub name: &'a str,
    /// A nested stack has contents of its own, so nothing else may sit under it.
    pub can_hold_others: bool,
}

pub struct Branch<'a> {
    /// A construct that only groups others has no item.
    pub item: Option<usize>,
    /// The whole name within the stack.
    pub name: &'a str,
    /// The end of the name, which the branches above do not show.
    pub label: &'a str,
    pub children: Vec<Branch<'a>>,
}

/// Arranges the items as a forest. Each branch takes the place of the first item in it.
pub fn nest<'a>(items: &[Item<'a>]) -> Vec<Branch<'a>> {
    nest_from(items, 0, 0)
}

/// Arranges items whose names agree up to the byte at `start`.
fn nest_from<'a>(items: &[Item<'a>], start: usize, depth: usize) -> Vec<Branch<'a>> {
    if depth >= DEEPEST {
        return items.iter().map(|item| leaf(*item, start)).collect();
    }

    let mut by_construct: IndexMap<&str, Vec<Item>> = IndexMap::new();
    for item in items {
        let end = match item.name[start..].find('/') {
            Some(slash) => start + slash,
            None => item.name.len(),
        };
        by_construct
            .entry(&item.name[..end])
            .or_default()
            .push(*item);
    }

    let mut branches = Vec::new();
    for (construct, items) in by_construct {
        branches.extend(branches_of(construct, &items, start, depth));
    }
    branches
}

/// Arranges the items that are `construct` itself or lie in it.
fn branches_of<'a>(
    construct: &'a str,
    items: &[Item<'a>],
    start: usize,
    depth: usize,
) -> Vec<Branch<'a>> {
    if let [only] = items
        && only.name == construct
    {
        return vec![leaf(*only, start)];
    }

    let (own, inner): (Vec<Item>, Vec<Item>) =
        items.iter().partition(|item| item.name == construct);
    let mut branches: Vec<Branch> = own.iter().map(|item| leaf(*item, start)).collect();
    let inner_start = construct.len() + 1;
    let mut children = nest_from(&inner, inner_start, depth + 1);

    if let Some(holder) = own.iter().position(|item| item.can_hold_others) {
        branches[holder].children = children;
    } else if children.len() >= WORTH_A_ROW {
        branches.push(Branch {
            item: None,
            name: construct,
            label: &construct[start..],
            children,
        });
    } else {
        for child in &mut children {
            child.label = &child.name[start..];
        }
        branches.extend(children);
    }
    branches
}

fn leaf(item: Item<'_>, start: usize) -> Branch<'_> {
    Branch {
        item: Some(item.index),
        name: item.name,
        label: &item.name[start..],
        children: Vec::new(),
    }
}
