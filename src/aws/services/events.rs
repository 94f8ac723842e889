//! Reading a stack's events.

use std::sync::Arc;

use aws_sdk_cloudformation::types as sdk;

use super::known_events::KnownEvents;
use crate::aws::convert::shared;
use crate::aws::transport::budget::DESCRIBE_EVENTS;
use crate::aws::{Aws, AwsError, Page, present, time};
use crate::model::secrets::{Redact, Secrets};
use crate::model::stack::{Event, Hook, StackId, is_custom_resource, time_limit_in_properties};

impl Aws {
    /// Makes one attempt at a page of a stack's events, newest first. The caller pays the budget.
    ///
    /// Ids are unique only within a stack, so `known` must be empty unless `stack` is an ARN.
    pub async fn try_events(
        &self,
        stack: &str,
        token: Option<&str>,
        known: &KnownEvents,
        failures: u32,
    ) -> Result<Page<Event>, AwsError> {
        let reply = self
            .attempt(DESCRIBE_EVENTS, failures, |session| {
                session
                    .cloudformation
                    .describe_stack_events()
                    .stack_name(stack)
                    .set_next_token(token.map(Into::into))
                    .customize()
                    .interceptor(known.clone())
                    .send()
            })
            .await?;

        let found = reply.stack_events.unwrap_or_default();
        let events = events(stack, found, known, self.secrets());
        Ok(Page::new(events.into_iter(), reply.next_token))
    }

    pub async fn events(&self, stack: &str, token: Option<&str>) -> Result<Page<Event>, AwsError> {
        let known = KnownEvents::default();
        self.persist(DESCRIBE_EVENTS, |failures| {
            self.try_events(stack, token, &known, failures)
        })
        .await
    }
}

/// `asked_for` is the name or ARN in the request, and the events give the stack's ARN.
fn events(
    asked_for: &str,
    found: Vec<sdk::StackEvent>,
    known: &KnownEvents,
    secrets: &Secrets,
) -> Vec<Event> {
    let arn = found.first().and_then(sdk::StackEvent::stack_id);
    let stack = StackId::new(arn.filter(|arn| !arn.is_empty()).unwrap_or(asked_for));

    let mut events = Vec::with_capacity(found.len());
    let mut new_positions = Vec::new();
    for found in found {
        if let Some(event) = found.event_id().and_then(|id| known.get(id)) {
            events.push(event.clone());
        } else {
            new_positions.push(events.len());
            events.push(new_event(&stack, found, secrets));
        }
    }

    // Any event of the page can show what is secret in another, so this comes last.
    for position in new_positions {
        events[position].redact(secrets);
    }
    events
}

/// Takes what is needed from the event's properties, which are not kept. It is not yet redacted.
fn new_event(stack: &StackId, mut found: sdk::StackEvent, secrets: &Secrets) -> Event {
    let properties = found.resource_properties.take();
    let mut event = event(stack, found);
    let Some(properties) = properties else {
        return event;
    };

    event.provider = provider(&event.resource_type, &properties);
    if let Some(status) = event.status.as_ref().filter(|status| status.is_busy()) {
        event.time_limit =
            time_limit_in_properties(&event.resource_type, status.verb(), &properties);
    }
    secrets.learn_from(&event, &properties);
    event
}

fn event(stack: &StackId, found: sdk::StackEvent) -> Event {
    let is_own = found.physical_resource_id() == Some(stack.as_str());
    let hook = found.hook_status.map(|status| Hook {
        name: found.hook_type.unwrap_or_default(),
        status: status.as_str().to_owned(),
        reason: present(found.hook_status_reason),
        invocation_id: present(found.hook_invocation_id),
        warns_only: found.hook_failure_mode == Some(sdk::HookFailureMode::Warn),
    });
    Event {
        stack: stack.clone(),
        id: found.event_id.unwrap_or_default().into(),
        at: time(found.timestamp),
        logical_id: found.logical_resource_id.unwrap_or_default().into(),
        physical_id: shared(found.physical_resource_id),
        resource_type: found.resource_type.unwrap_or_default().into(),
        status: found.resource_status.map(|status| status.as_str().into()),
        reason: shared(found.resource_status_reason),
        hook: hook.map(Box::new),
        operation_id: shared(found.operation_id).filter(|_| is_own),
        request_token: shared(found.client_request_token).filter(|_| is_own),
        provider: None,
        time_limit: None,
    }
}

/// A custom resource's ServiceToken, which tells where its logs are.
fn provider(resource_type: &str, properties: &str) -> Option<Arc<str>> {
    #[derive(serde::Deserialize)]
    struct Properties {
        #[serde(rename = "ServiceToken")]
        service_token: String,
    }

    if !is_custom_resource(resource_type) {
        return None;
    }
    let properties: Properties = serde_json::from_str(properties).ok()?;
    Some(properties.service_token.into())
}
