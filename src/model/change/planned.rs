//! What an operation has set out to do in each stack, according to a change set, a template or a
//! list of resources.

use std::collections::HashMap;
use std::sync::Arc;

use super::sides::{Expanded, StackPlace};
use super::{Change, ChangeAction};
use crate::model::ResourcePath;
use crate::model::stack::{ResourceSummary, StackDetails, Status};
use crate::model::template::{Template, decided};

/// The work of each stack for which it is known, by the stack's path.
pub type PlannedWork = HashMap<ResourcePath, StackWork>;

/// What an operation does to one stack's own resources.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackWork {
    /// These have whole paths, and no properties. Every snapshot shares those that remain.
    pub changes: Vec<Arc<Change>>,
    /// The logical ids of resources that may or may not be created, by a condition that rests on a
    /// secret.
    pub undecided: Vec<String>,
}

impl StackWork {
    /// Adds a change as the change set of the stack at `stack` lists it.
    pub fn add_listed(&mut self, stack: &ResourcePath, change: Change) {
        self.add(Change {
            path: stack.join(&change.path),
            properties: Vec::new(),
            ..change
        });
    }

    fn add(&mut self, change: Change) {
        self.changes.push(Arc::new(change));
    }

    /// The work of deleting the stack at `stack`, which holds `resources`.
    pub fn of_delete(stack: &ResourcePath, resources: &[ResourceSummary]) -> Self {
        let mut work = Self::default();
        for resource in resources {
            if resource.status != Some(Status::DeleteComplete) {
                work.add(Change {
                    path: stack.child(&resource.logical_id),
                    resource_type: resource.resource_type.to_string(),
                    physical_id: resource.physical_id.as_deref().map(str::to_owned),
                    action: ChangeAction::Remove,
                    ..Change::default()
                });
            }
        }
        work
    }

    /// Whether it takes the stack's parameters to tell which resources `template` makes.
    pub fn needs_parameters(template: &Template) -> bool {
        let mut resources = template.resources();
        template.has_resource_loop() || resources.any(|it| !it.body["Condition"].is_null())
    }

    /// The work of creating the stack at `stack` from `template`. It is unknown if a macro has yet
    /// to generate resources, or if `details` are [needed](Self::needs_parameters) and missing.
    pub fn of_create(
        stack: &ResourcePath,
        template: &Template,
        details: Option<&StackDetails>,
    ) -> Option<Self> {
        if !Self::needs_parameters(template) {
            return Self::of_resources(stack, template, |_| Some(true));
        }

        let details = details?;
        let id = &details.summary.id;
        let place = StackPlace {
            path: stack,
            name: Some(id.name()),
            region: id.region(),
            arn: Some(id.as_str()),
        };
        let no_inputs = HashMap::new();
        let no_parent = |_: &str| false;
        let deployed = Some((details, template));
        let expanded = Expanded::new(place, deployed, template, &no_inputs, &no_parent).ok()?;
        let scope = expanded.sides(place, &no_inputs, &no_parent).ok()?.old;

        Self::of_resources(stack, scope.template, |body| decided(&scope.applies(body)))
    }

    fn of_resources(
        stack: &ResourcePath,
        template: &Template,
        is_created: impl Fn(&serde_json::Value) -> Option<bool>,
    ) -> Option<Self> {
        let hides_resources = template.opaque_macro().is_some()
            || template.has_resource_loop()
            || template.resources().any(|resource| resource.is_expanded());
        if hides_resources {
            return None;
        }

        let mut work = Self::default();
        for resource in template.resources() {
            match is_created(resource.body) {
                Some(true) => work.add(Change {
                    path: stack.child(resource.logical_id),
                    resource_type: resource.resource_type.to_owned(),
                    action: ChangeAction::Add,
                    ..Change::default()
                }),
                Some(false) => {}
                None => work.undecided.push(resource.logical_id.to_owned()),
            }
        }
        Some(work)
    }
}
