//! Reading stacks and their resources.
//!
//! The `try_` calls make one attempt, for callers that pay the budget and retry by themselves.

use aws_sdk_cloudformation::types as sdk;
use chrono::TimeDelta;

use super::rollback_configuration;
use crate::aws::convert::shared;
use crate::aws::{Aws, AwsError, ErrorKind, Page, all_pages, present, time};
use crate::model::secrets::MASK;
use crate::model::stack::{
    Output, Parameter, ResourceSummary, StackDetails, StackId, StackSummary, Status,
};

pub const DESCRIBE_STACKS: &str = "DescribeStacks";
pub const LIST_STACKS: &str = "ListStacks";

impl Aws {
    pub async fn try_describe(&self, stack: &str, failures: u32) -> Result<StackDetails, AwsError> {
        let reply = self
            .attempt(DESCRIBE_STACKS, failures, |session| {
                session
                    .cloudformation
                    .describe_stacks()
                    .stack_name(stack)
                    .send()
            })
            .await?;

        let Some(found) = reply.stacks.unwrap_or_default().into_iter().next() else {
            let message = format!("Stack {stack} does not exist.");
            return Err(AwsError::new(ErrorKind::NotFound, message));
        };
        Ok(self.secrets().redacted(details(found)))
    }

    pub async fn describe(&self, stack: &str) -> Result<StackDetails, AwsError> {
        self.persist(DESCRIBE_STACKS, |failures| {
            self.try_describe(stack, failures)
        })
        .await
    }

    /// Corrects the parent and the root in `details` to those that still exist. A nested stack that
    /// was retained when its parent was deleted can go on naming both, although it stands on its own.
    /// They stay as they are if an ancestor cannot be read. This makes no call for a root stack.
    pub async fn with_existing_ancestors(&self, mut details: StackDetails) -> StackDetails {
        let summary = &mut details.summary;
        if summary.is_deleted() {
            return details;
        }

        if let Some(mut ancestors) = self.existing_ancestors(summary).await {
            summary.parent = ancestors.first().cloned();
            summary.root = ancestors.pop();
        }
        details
    }

    /// Returns the stacks above `stack`, nearest first, up to the first that has been deleted.
    async fn existing_ancestors(&self, stack: &StackSummary) -> Option<Vec<StackId>> {
        let mut ancestors = Vec::new();
        let mut next = stack.holder().cloned();

        while let Some(id) = next.filter(|id| !ancestors.contains(id)) {
            let ancestor = match self.describe(id.as_str()).await {
                Ok(details) => details.summary,
                // CloudFormation forgets a deleted stack after 90 days.
                Err(error) if error.kind == ErrorKind::NotFound => break,
                Err(_) => return None,
            };
            if ancestor.is_deleted() {
                break;
            }
            next = ancestor.holder().cloned();
            ancestors.push(id);
        }
        Some(ancestors)
    }

    /// One page of the account's stacks that are not deleted, whatever their status.
    pub async fn try_existing(
        &self,
        token: Option<&str>,
        failures: u32,
    ) -> Result<Page<StackSummary>, AwsError> {
        let reply = self
            .attempt(DESCRIBE_STACKS, failures, |session| {
                session
                    .cloudformation
                    .describe_stacks()
                    .set_next_token(token.map(Into::into))
                    .send()
            })
            .await?;

        let secrets = self.secrets();
        let stacks = reply.stacks.unwrap_or_default().into_iter();
        let summaries = stacks.map(|stack| secrets.redacted(details(stack).summary));
        Ok(Page::new(summaries, reply.next_token))
    }

    pub async fn existing(&self, token: Option<&str>) -> Result<Page<StackSummary>, AwsError> {
        self.persist(DESCRIBE_STACKS, |failures| {
            self.try_existing(token, failures)
        })
        .await
    }

    /// The statuses with which to list the stacks that have not been deleted.
    pub fn existing_statuses() -> impl Iterator<Item = Status> {
        Self::stack_statuses().filter(|status| *status != Status::DeleteComplete)
    }

    /// The statuses that ListStacks can filter by.
    pub fn stack_statuses() -> impl Iterator<Item = Status> {
        sdk::StackStatus::values()
            .iter()
            .map(|status| Status::from(*status))
    }

    /// One page of the account's stacks in any of `statuses`. With none given it lists them all,
    /// deleted ones too.
    pub async fn try_list(
        &self,
        statuses: &[Status],
        token: Option<&str>,
        failures: u32,
    ) -> Result<Page<StackSummary>, AwsError> {
        let reply = self
            .attempt(LIST_STACKS, failures, |session| {
                let mut request = session.cloudformation.list_stacks();
                for status in statuses {
                    request = request.stack_status_filter(status.as_str().into());
                }
                request.set_next_token(token.map(Into::into)).send()
            })
            .await?;

        let secrets = self.secrets();
        let stacks = reply.stack_summaries.unwrap_or_default().into_iter();
        let summaries = stacks.map(|stack| secrets.redacted(stack_summary(stack)));
        Ok(Page::new(summaries, reply.next_token))
    }

    pub async fn list(
        &self,
        statuses: &[Status],
        token: Option<&str>,
    ) -> Result<Page<StackSummary>, AwsError> {
        self.persist(LIST_STACKS, |failures| {
            self.try_list(statuses, token, failures)
        })
        .await
    }

    /// Everything that the stack holds directly.
    pub async fn resources(&self, stack: &StackId) -> Result<Vec<ResourceSummary>, AwsError> {
        let resources = all_pages(|token| self.resources_page(stack, token)).await?;
        let secrets = self.secrets();
        secrets.learn_names(stack, &resources);
        Ok(secrets.redacted(resources))
    }

    async fn resources_page(
        &self,
        stack: &StackId,
        token: Option<String>,
    ) -> Result<Page<ResourceSummary>, AwsError> {
        let reply = self
            .call("ListStackResources", |session| {
                session
                    .cloudformation
                    .list_stack_resources()
                    .stack_name(stack.as_str())
                    .set_next_token(token.clone())
                    .send()
            })
            .await?;

        let listed = reply.stack_resource_summaries.unwrap_or_default();
        let resources = listed.into_iter().map(resource_summary);
        Ok(Page::new(resources, reply.next_token))
    }
}

fn resource_summary(found: sdk::StackResourceSummary) -> ResourceSummary {
    ResourceSummary {
        logical_id: found.logical_resource_id.unwrap_or_default().into(),
        physical_id: shared(found.physical_resource_id),
        resource_type: found.resource_type.unwrap_or_default().into(),
        status: found.resource_status.map(|status| status.as_str().into()),
        reason: shared(found.resource_status_reason),
    }
}

/// Makes a [`StackSummary`] from either of the SDK's two types that have its fields.
macro_rules! summary_of {
    ($stack:ident) => {{
        let status = $stack.stack_status.as_ref().map(sdk::StackStatus::as_str);
        let changed_at = $stack
            .deletion_time
            .or($stack.last_updated_time)
            .or($stack.creation_time);
        StackSummary {
            id: StackId::new(&$stack.stack_id.unwrap_or_default()),
            status: status.unwrap_or("UNKNOWN").into(),
            reason: present($stack.stack_status_reason),
            changed_at: time(changed_at),
            parent: $stack.parent_id.as_deref().and_then(StackId::parse),
            root: $stack.root_id.as_deref().and_then(StackId::parse),
        }
    }};
}

fn stack_summary(found: sdk::StackSummary) -> StackSummary {
    summary_of!(found)
}

fn details(found: sdk::Stack) -> StackDetails {
    let outputs = found.outputs.unwrap_or_default();
    StackDetails {
        summary: summary_of!(found),
        description: present(found.description),
        outputs: outputs.into_iter().map(output).collect(),
        parameters: parameters(found.parameters),
        tags: tags(found.tags),
        capabilities: capabilities(found.capabilities),
        notification_arns: found.notification_arns.unwrap_or_default(),
        rollback: rollback_configuration::read(found.rollback_configuration),
        role_arn: present(found.role_arn),
        change_set_id: present(found.change_set_id),
        termination_protection: found.enable_termination_protection.unwrap_or_default(),
        express: is_express(found.deployment_config),
        time_limit: found
            .timeout_in_minutes
            .map(|minutes| TimeDelta::minutes(minutes.into())),
    }
}

fn output(found: sdk::Output) -> Output {
    Output {
        key: found.output_key.unwrap_or_default(),
        value: found.output_value.unwrap_or_default(),
        description: present(found.description),
        export: present(found.export_name),
    }
}

pub(super) fn parameters(found: Option<Vec<sdk::Parameter>>) -> Vec<Parameter> {
    let parameters = found.unwrap_or_default().into_iter();
    parameters.map(parameter).collect()
}

fn parameter(found: sdk::Parameter) -> Parameter {
    let value = found.parameter_value.unwrap_or_default();
    // What a NoEcho parameter looks up in Parameter Store is as secret as the parameter.
    let resolved = present(found.resolved_value).filter(|_| value != MASK);
    Parameter {
        key: found.parameter_key.unwrap_or_default(),
        value,
        resolved,
    }
}

pub(super) fn tags(found: Option<Vec<sdk::Tag>>) -> Vec<(String, String)> {
    let tags = found.unwrap_or_default().into_iter();
    tags.map(|tag| (tag.key.unwrap_or_default(), tag.value.unwrap_or_default()))
        .collect()
}

pub(super) fn capabilities(found: Option<Vec<sdk::Capability>>) -> Vec<String> {
    let capabilities = found.unwrap_or_default().into_iter();
    capabilities.map(|name| name.as_str().to_owned()).collect()
}

pub(super) fn is_express(config: Option<sdk::DeploymentConfig>) -> bool {
    config.and_then(|config| config.mode) == Some(sdk::DeploymentConfigMode::Express)
}
