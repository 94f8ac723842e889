//! Which construct each resource comes from, and which line of the app made it.
//!
//! The metadata lists the constructs of a stack and of all its nested stacks together, and a
//! logical id can occur in several of them. Only a construct's path tells which stack it is in.

use std::collections::HashMap;

use super::error::AssemblyError;
use super::frames::Frames;
use super::metadata::{Entry, MetadataReader};
use super::stack::AssemblyStack;
use crate::model::ResourcePath;
use crate::model::template::{MAX_NESTING, SourceLine};

const LOGICAL_ID: &str = "aws:cdk:logicalId";
const CREATION_STACK: &str = "aws:cdk:creationStack";
/// A construct's main resource is its child of one of these names.
const MAIN_CHILDREN: [&str; 3] = ["", "/Resource", "/Default"];

/// Where a resource comes from in the app.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Construct {
    /// Its whole path, such as `Shop/Api/Handler/Resource`.
    pub path: String,
    /// The line that made it, or else the one that made the nearest construct around it.
    pub source: Option<SourceLine>,
}

impl AssemblyStack {
    /// Reads the stack's metadata. The root's path stands for the stack itself, and parameters,
    /// outputs and conditions are listed as if they were resources.
    pub fn constructs(&self) -> Result<HashMap<ResourcePath, Construct>, AssemblyError> {
        let mut index = Index::default();
        let mut frames = Frames::new(self.folder.root());
        MetadataReader::default().each_entry(self, |path, entry| {
            index.add(path, entry, &mut frames);
            Ok(())
        })?;
        Ok(index.constructs(&self.display_name))
    }
}

/// What the metadata says, by construct path.
#[derive(Default)]
struct Index {
    logical_ids: HashMap<String, String>,
    sources: HashMap<String, SourceLine>,
    /// For each nested stack, the path of the resource that stands for it in its parent.
    nested_stacks: HashMap<String, String>,
}

impl Index {
    fn add(&mut self, path: &str, entry: &Entry, frames: &mut Frames) {
        let mut source = None;
        if entry.kind == CREATION_STACK {
            source = frames.users_line(&entry.data);
        } else if entry.kind == LOGICAL_ID
            && let Some(logical_id) = entry.data.as_str()
        {
            source = frames.users_line(&entry.trace);
            self.logical_ids.insert(path.into(), logical_id.into());
            if let Some(nested_stack) = nested_stack_behind(path) {
                self.nested_stacks.insert(nested_stack.into(), path.into());
            }
        }

        if let Some(source) = source {
            self.sources.insert(path.into(), source);
        }
    }

    fn constructs(&self, stack_path: &str) -> HashMap<ResourcePath, Construct> {
        let stack = Construct {
            path: stack_path.to_owned(),
            source: self.sources.get(stack_path).cloned(),
        };
        let mut constructs = HashMap::from([(ResourcePath::root(), stack)]);

        let mut ambiguous = Vec::new();
        for path in self.logical_ids.keys() {
            let Some(resource) = self.resource_path(path) else {
                continue;
            };
            let construct = Construct {
                path: path.clone(),
                source: self.source_of(path, stack_path).cloned(),
            };
            if constructs.insert(resource.clone(), construct).is_some() {
                ambiguous.push(resource);
            }
        }

        // An output can have the logical id of a resource, and no line is better than a wrong one.
        for resource in ambiguous {
            constructs.remove(&resource);
        }
        constructs
    }

    /// Collects the logical ids from the construct at `path` up through the stacks around it.
    fn resource_path(&self, path: &str) -> Option<ResourcePath> {
        let mut resource = ResourcePath::root();
        let mut path = path;
        for _ in 0..=MAX_NESTING {
            resource = ResourcePath::parse(self.logical_ids.get(path)?).join(&resource);
            match scopes_of(path).find_map(|scope| self.nested_stacks.get(scope)) {
                Some(in_parent) => path = in_parent,
                None => return Some(resource),
            }
        }
        None
    }

    fn source_of(&self, path: &str, stack_path: &str) -> Option<&SourceLine> {
        // The resource of a nested stack is made by the call of `super` in the stack's class.
        let nested_stack = nested_stack_behind(path);
        let own = nested_stack.and_then(|stack| self.sources.get(stack));
        if let Some(source) = own.or(self.sources.get(path)) {
            return Some(source);
        }

        // A trace is cut short, so that of a resource deep inside a library has no user's frame.
        for scope in scopes_of(path) {
            if scope == stack_path || self.nested_stacks.contains_key(scope) {
                break;
            }
            for child in MAIN_CHILDREN {
                if let Some(source) = self.sources.get(&format!("{scope}{child}")) {
                    return Some(source);
                }
            }
        }
        None
    }
}

/// Lists the paths of the constructs around the one at `path`, nearest first.
fn scopes_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}

/// Turns `Shop/Api.NestedStack/Api.NestedStackResource` into `Shop/Api`.
fn nested_stack_behind(path: &str) -> Option<&str> {
    let (scope, _) = path
        .strip_suffix(".NestedStackResource")?
        .rsplit_once('/')?;
    scope.strip_suffix(".NestedStack")
}
