//! Reads the construct paths that the CDK leaves in a template.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::generated::letters_and_digits;
use super::hash::HashedId;
use super::name::{Name, SEPARATOR};
use crate::model::secrets::{Redact, Secrets};
use crate::model::template::Template;

const PATH_KEY: &str = "aws:cdk:path";
/// A construct's main resource has one of these ids, and the CDK leaves them out of logical ids.
const MAIN_CHILDREN: [&str; 2] = ["Resource", "Default"];
/// A stack that is in no stage and no other stack takes up the first segment of a path.
const DEPTH_OF_PLAIN_STACK: usize = 1;

/// The names that one template gives its resources, by logical id. A template that was written by
/// hand gives none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Constructs {
    pub(super) names: BTreeMap<Arc<str>, Name>,
    /// Every id was overridden, so the names may still begin with those of nested stacks.
    #[serde(skip)]
    may_include_stacks: bool,
}

/// A resource's whole construct path, which begins with its stage and its stack.
struct ConstructPath<'a> {
    logical_id: &'a str,
    segments: Vec<&'a str>,
}

impl Constructs {
    pub fn of(template: &Template) -> Self {
        let mut paths = Vec::new();
        for resource in template.resources() {
            if let Some(path) = resource.body["Metadata"][PATH_KEY].as_str() {
                paths.push(ConstructPath {
                    logical_id: resource.logical_id,
                    segments: path.split('/').filter(|it| !it.is_empty()).collect(),
                });
            }
        }

        // No template says where its stack ends in these paths, but the logical ids show it.
        let depths = paths.iter().filter_map(ConstructPath::depth_of_stack);
        let depth_of_stack = depths.min();

        let mut names = BTreeMap::new();
        for path in &paths {
            if let Some(name) = path.name_below(depth_of_stack.unwrap_or(DEPTH_OF_PLAIN_STACK)) {
                names.insert(path.logical_id.into(), name);
            }
        }
        Self {
            names,
            may_include_stacks: depth_of_stack.is_none(),
        }
    }

    /// The same names within a nested stack whose own construct is called `stack`.
    pub(super) fn within(&self, stack: &str) -> Cow<'_, Self> {
        if !self.may_include_stacks {
            return Cow::Borrowed(self);
        }

        let mut names = self.names.clone();
        for name in names.values_mut() {
            let from_stack = name.segments().skip_while(|segment| *segment != stack);
            let inside: Vec<&str> = from_stack.skip(1).collect();
            if !inside.is_empty() {
                *name = inside.join(SEPARATOR).into();
            }
        }
        Cow::Owned(Self {
            names,
            may_include_stacks: false,
        })
    }
}

impl Redact for Constructs {
    fn redact(&mut self, secrets: &Secrets) {
        for name in self.names.values_mut() {
            *name = secrets.redacted(name.to_string()).into();
        }
    }
}

impl ConstructPath<'_> {
    /// How many segments lead to the stack, given that the logical id spells the rest. This is
    /// unknown of a resource whose id was overridden.
    fn depth_of_stack(&self) -> Option<usize> {
        let hashed = HashedId::parse(self.logical_id);
        let mut unspelled = hashed.map_or(self.logical_id, |hashed| hashed.words);

        for (depth, segment) in self.segments.iter().enumerate().rev() {
            if MAIN_CHILDREN.contains(segment) {
                continue;
            }
            unspelled = unspelled.strip_suffix(&letters_and_digits(segment))?;
            if unspelled.is_empty() {
                return (depth > 0).then_some(depth);
            }
        }
        None
    }

    fn name_below(&self, depth_of_stack: usize) -> Option<Name> {
        let mut segments = self.segments.get(depth_of_stack..)?.to_vec();
        match segments[..] {
            [] => return None,
            [.., wrapper, last] => {
                if let Some(stack) = nested_stack_name(wrapper, last) {
                    segments.truncate(segments.len() - 2);
                    segments.push(stack);
                } else if MAIN_CHILDREN.contains(&last) {
                    segments.pop();
                }
            }
            [_] => {}
        }
        Some(segments.join(SEPARATOR).into())
    }
}

/// Finds `Api` in the two segments `Api.NestedStack/Api.NestedStackResource`.
fn nested_stack_name<'a>(wrapper: &'a str, last: &str) -> Option<&'a str> {
    let name = wrapper.strip_suffix(".NestedStack")?;
    (last.strip_suffix(".NestedStackResource")? == name).then_some(name)
}
