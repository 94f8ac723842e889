//! What `diff` and `deploy` start from for each stack of a CDK app.

use super::access::Environment;
use super::candidate::{Candidate, InputError};
use crate::assembly::{AssemblyError, AssemblyStack, StackTemplate};
use crate::aws::Aws;
use crate::model::change::{Given, ParameterErrors, no_such_parameter};
use crate::model::template::{Location, Template};

/// A stack of an app, with all that it takes from files and from the command line.
pub struct AppStackInputs<'a> {
    pub stack: &'a AssemblyStack,
    /// The stack's own template comes first, and each nested one after its parent's.
    pub templates: Vec<StackTemplate>,
    pub given: Given,
}

impl<'a> AppStackInputs<'a> {
    /// Reads and checks the templates of `stacks`, so that a mistake is found before any call.
    ///
    /// What was `typed` beats the app's own values. A parameter named `KEY` goes to each stack that
    /// has it, and one named `STACK:KEY` to that stack alone.
    pub fn read_all(stacks: &[&'a AssemblyStack], typed: &Given) -> Result<Vec<Self>, InputError> {
        let mut all = Vec::new();
        for stack in stacks {
            all.push(Self::read(stack, typed)?);
        }

        // The parameters of one stack come last, so that they beat those of all stacks.
        let mut parameters: Vec<_> = typed.parameters.iter().collect();
        parameters.sort_by_key(|(name, _)| name.contains(':'));
        for (name, value) in parameters {
            let mut is_used = false;
            for inputs in &mut all {
                if let Some(key) = inputs.parameter_named(name) {
                    inputs.given.parameters.insert(key.into(), value.clone());
                    is_used = true;
                }
            }
            if !is_used {
                return Err(unused_parameter(&all, name, value.as_deref()));
            }
        }
        Ok(all)
    }

    fn read(stack: &'a AssemblyStack, typed: &Given) -> Result<Self, InputError> {
        let templates = stack.templates()?;
        for read in &templates {
            read.template.check()?;
            if let Some(link) = read.template.local_links().next() {
                return Err(InputError::new(format!(
                    "{} nests the local file {link}, which the app does not publish. Make it a \
                     NestedStack, or an asset.",
                    read.file
                )));
            }
        }

        let mut given = Given {
            tags: stack.settings.tags.clone(),
            replaces_tags: true,
            ..Given::default()
        };
        given.tags.extend(typed.tags.clone());
        for (key, value) in &stack.settings.parameters {
            given.parameters.insert(key.clone(), Some(value.clone()));
        }
        Ok(Self {
            stack,
            templates,
            given,
        })
    }

    /// Returns the stack's own template.
    pub fn template(&self) -> &Template {
        &self.templates[0].template
    }

    /// Returns the topics that the app gives the stack. Without a list, the stack keeps its own.
    pub fn topics(&self, environment: &Environment) -> Option<Vec<String>> {
        let written = self.stack.settings.notification_arns.as_ref()?;
        Some(written.iter().map(|arn| environment.fill_in(arn)).collect())
    }

    /// Reads the stack, which need not exist, and settles its parameters and tags.
    pub async fn candidate(&self, aws: &Aws) -> Result<Candidate, InputError> {
        let location = Location::File(self.stack.template_file.to_string().into());
        let source = (location, self.template().clone());
        let candidate = Candidate::new(aws, &self.stack.name, Some(source), &self.given).await?;

        // An endpoint that serves one account can answer for it whatever role is assumed.
        if let Some(found) = &candidate.stack
            && !self.stack.matches(&found.summary.id)
        {
            return Err(InputError::new(format!(
                "AWS answered with {}, which is not in the account and region that the app gives \
                 {}. Check --profile and --endpoint-url.",
                found.summary.id, self.stack.display_name
            )));
        }
        Ok(candidate)
    }

    fn is_named(&self, word: &str) -> bool {
        self.stack.name == word || self.stack.display_name == word
    }

    /// Returns the key that `KEY` or `STACK:KEY` stands for, if it is one of this stack's.
    fn parameter_named<'n>(&self, name: &'n str) -> Option<&'n str> {
        let key = match name.rsplit_once(':') {
            Some((stack, key)) if self.is_named(stack) => key,
            Some(_) => return None,
            None => name,
        };
        self.template().parameter(key).map(|_| key)
    }
}

fn unused_parameter(all: &[AppStackInputs], name: &str, value: Option<&str>) -> InputError {
    let known = all.iter().flat_map(|inputs| inputs.template().parameters());
    let known = known.map(|parameter| parameter.name);

    // What is before the colon is repeated only if it is a stack's name, since it may be a secret.
    let problem = match name.rsplit_once(':') {
        Some((stack, key)) if all.iter().any(|inputs| inputs.is_named(stack)) => {
            no_such_parameter(key, value, stack, known)
        }
        Some((_, key)) => {
            let stack = "any selected stack with the name before its colon";
            no_such_parameter(key, value, stack, std::iter::empty())
        }
        None => no_such_parameter(name, value, "any selected stack", known),
    };
    ParameterErrors(vec![problem]).into()
}

impl From<AssemblyError> for InputError {
    fn from(error: AssemblyError) -> Self {
        Self::new(error.to_string())
    }
}
