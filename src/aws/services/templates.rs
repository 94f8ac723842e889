//! Reading templates and resource schemas.
//!
//! A template is returned as it was written, and is not redacted, because it is compared with others.
//! Whatever is shown of one has to be redacted first.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_sdk_cloudformation::types as sdk;
use serde_json::{Map, Value, json};
use tokio::sync::OnceCell;

use super::template_cache::{Revision, TemplateCache, TemplateKey};
use crate::aws::lock::lock;
use crate::aws::{Aws, AwsError, ErrorKind};
use crate::model::change::{Schema, Stage};
use crate::model::stack::StackId;
use crate::model::template::Template;

/// How long to wait for STS, which a private network may have no way to.
const CALLER_LIMIT: Duration = Duration::from_secs(2);

/// The schemas of an account and region, by resource type. Stacks that are read side by side have
/// most of their types in common.
#[derive(Default)]
struct Schemas(Mutex<HashMap<String, Arc<OnceCell<Schema>>>>);

/// The ARN of some caller in an account.
#[derive(Default)]
struct CallerArn(OnceCell<String>);

impl Aws {
    /// The stack's template as it is now.
    pub async fn template_at(&self, stack: &StackId, stage: &Stage) -> Result<Template, AwsError> {
        self.template_as_of(stack, stage, Revision::Unknown).await
    }

    /// The stack's template, which costs no call if it has been read at this revision before.
    pub async fn template_as_of(
        &self,
        stack: &StackId,
        stage: &Stage,
        revision: Revision,
    ) -> Result<Template, AwsError> {
        let cache = self.shared(TemplateCache::default);
        let load = Box::pin(self.load_template(stack, stage));
        let key = TemplateKey::new(stack, stage, revision);
        parse(stack.name(), &cache.get(key, load).await?)
    }

    async fn load_template(&self, stack: &StackId, stage: &Stage) -> Result<Arc<str>, AwsError> {
        let reply = self
            .call("GetTemplate", |session| {
                let request = session.cloudformation.get_template();
                let request = match stage {
                    Stage::Original => request.template_stage(sdk::TemplateStage::Original),
                    Stage::Processed => request.template_stage(sdk::TemplateStage::Processed),
                    Stage::Proposed(change_set) => request
                        .template_stage(sdk::TemplateStage::Processed)
                        .change_set_name(change_set),
                };
                request.stack_name(stack.as_str()).send()
            })
            .await?;

        Ok(reply.template_body.unwrap_or_default().into())
    }

    /// An outline of a template that only CloudFormation can read: its parameters, and one resource
    /// of each type.
    pub async fn template_outline(&self, url: &str) -> Result<Template, AwsError> {
        let reply = self
            .call("GetTemplateSummary", |session| {
                session
                    .cloudformation
                    .get_template_summary()
                    .template_url(url)
                    .send()
            })
            .await?;

        let mut parameters = Map::new();
        for parameter in reply.parameters() {
            let name = parameter.parameter_key().unwrap_or_default();
            parameters.insert(name.to_owned(), parameter_definition(parameter));
        }
        let mut resources = Map::new();
        for resource_type in reply.resource_types() {
            resources.insert(resource_type.clone(), json!({ "Type": resource_type }));
        }
        let outline = json!({
            "Transform": reply.declared_transforms(),
            "Parameters": parameters,
            "Resources": resources,
        });
        parse("its summary", &outline.to_string())
    }

    /// Returns an ARN that gives the account and partition of a stack that does not exist yet.
    pub async fn arn_in_account(&self) -> Result<String, AwsError> {
        let known = self.shared(CallerArn::default);
        known.0.get_or_try_init(|| self.caller()).await.cloned()
    }

    /// The caller's ARN.
    pub async fn caller(&self) -> Result<String, AwsError> {
        let ask = self.call("sts:GetCallerIdentity", |session| {
            let sts = aws_sdk_sts::Client::new(&session.config);
            sts.get_caller_identity().send()
        });
        let reply = self.optional(CALLER_LIMIT, ask).await?;
        Ok(reply.arn.unwrap_or_default())
    }

    pub async fn schema(&self, resource_type: &str) -> Result<Schema, AwsError> {
        let schemas = self.shared(Schemas::default);
        let known = Arc::clone(lock(&schemas.0).entry(resource_type.into()).or_default());
        let schema = known.get_or_try_init(|| self.describe_type(resource_type));
        schema.await.cloned()
    }

    async fn describe_type(&self, resource_type: &str) -> Result<Schema, AwsError> {
        let reply = self
            .call("DescribeType", |session| {
                session
                    .cloudformation
                    .describe_type()
                    .r#type(sdk::RegistryType::Resource)
                    .type_name(resource_type)
                    .send()
            })
            .await?;

        Schema::parse(reply.schema().unwrap_or_default()).map_err(|error| {
            let message = format!("The schema of {resource_type} is not valid: {error}.");
            AwsError::new(ErrorKind::Refused, message)
        })
    }
}

fn parse(name: &str, text: &str) -> Result<Template, AwsError> {
    Template::read_back(name, text).map_err(|error| {
        let message = format!("A template from AWS cannot be read: {error}");
        AwsError::new(ErrorKind::Refused, message)
    })
}

/// A parameter as a template would define it.
fn parameter_definition(found: &sdk::ParameterDeclaration) -> Value {
    let constraints = found.parameter_constraints();
    json!({
        "Type": found.parameter_type(),
        "Default": found.default_value(),
        "NoEcho": found.no_echo(),
        "Description": found.description(),
        "AllowedValues": constraints.map(sdk::ParameterConstraints::allowed_values),
    })
}
