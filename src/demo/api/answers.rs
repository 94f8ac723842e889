//! The ways to answer for a resource that waits: `SignalResource`, a handle and a response URL.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::demo::SECRET;
use crate::demo::json::text;
use crate::demo::plan::{AnswerOutcome, Answered};
use crate::demo::record::{ANSWER_ORIGIN, ResourceRef, World, reference_target, uuid};
use crate::demo::time::{Ms, date};
use crate::demo::wire::{Reply, Request, invalid};

const RECEIVED_SUCCESS: &str = "Received SUCCESS signal with UniqueId ";
/// How many signals a resource waits for if its template does not say.
const DEFAULT_SIGNALS: usize = 1;

/// A line in which a handler has logged its request.
pub struct LoggedRequest {
    pub group: String,
    pub at: Ms,
    pub message: String,
}

/// A resource that a create or an update is working on.
#[derive(Clone, Copy)]
struct Waiting {
    resource: ResourceRef,
    since: Ms,
}

impl World {
    fn waiting(&self, now: Ms) -> Vec<Waiting> {
        let mut waiting = Vec::new();
        for resource in (0..self.stacks.len()).flat_map(|stack| self.resources_of(stack)) {
            let states = self.resource(resource).states.until(now).iter().rev();
            let work = states.take_while(|state| {
                matches!(state.status, "CREATE_IN_PROGRESS" | "UPDATE_IN_PROGRESS")
                    && !self.is_in_rollback(state)
            });
            if let Some(first) = work.last() {
                let since = first.at;
                waiting.push(Waiting { resource, since });
            }
        }
        waiting
    }

    /// Returns the physical id that a resource has at `now`, which is empty if it has none.
    fn present_id(&self, resource: ResourceRef, now: Ms) -> String {
        match self.resource(resource).states.present(now) {
            Some(state) => self.physical_id(&self.stacks[resource.stack], state),
            None => String::new(),
        }
    }

    /// Returns the request that a custom resource's handler has been sent.
    fn handler_request(&self, waiting: Waiting, now: Ms) -> Value {
        let record = self.resource(waiting.resource);
        let stack = &self.stacks[waiting.resource.stack].arn;
        let logical_id = &record.spec.id;
        let request_id = uuid((stack, logical_id, waiting.since));

        let key = format!("{stack}|{logical_id}|{request_id}");
        let key = utf8_percent_encode(&key, NON_ALPHANUMERIC);
        let signed = date(waiting.since).format("%Y%m%dT%H%M%SZ");
        let is_create = record.states.status(now) == "CREATE_IN_PROGRESS";
        json!({
            "RequestType": if is_create { "Create" } else { "Update" },
            "ResponseURL": format!("{ANSWER_ORIGIN}/{key}?X-Amz-Date={signed}&X-Amz-Signature={SECRET}"),
            "StackId": stack,
            "RequestId": request_id,
            "LogicalResourceId": logical_id,
            "PhysicalResourceId": (!is_create).then(|| self.present_id(waiting.resource, now)),
            "ResourceProperties": { "Password": SECRET },
        })
    }

    /// Returns the pending request of the custom resource at `path` in the stack `root`.
    pub fn pending_request(&self, root: usize, path: &str, now: Ms) -> Option<Value> {
        let waiting = self.waiting(now).into_iter().find(|waiting| {
            let stack = &self.stacks[waiting.resource.stack];
            stack.root == root && stack.path_of(waiting.resource.index) == path
        })?;
        Some(self.handler_request(waiting, now))
    }

    /// Returns what the handlers that log their requests have logged of the pending ones.
    pub(super) fn logged_requests(&self, now: Ms) -> Vec<LoggedRequest> {
        let mut lines = Vec::new();
        for waiting in self.waiting(now) {
            let spec = &self.resource(waiting.resource).spec;
            if spec.logs_request {
                let token = spec.properties["ServiceToken"].as_str().unwrap_or(&spec.id);
                let function = token.rsplit(':').next().unwrap_or_default();
                lines.push(LoggedRequest {
                    group: format!("/aws/lambda/{function}"),
                    at: waiting.since + 1,
                    message: format!("INFO Received {}", self.handler_request(waiting, now)),
                });
            }
        }
        lines
    }

    pub(super) fn signal_resource(&mut self, request: &Request) -> Reply {
        let stack = self.stack_in(request)?;
        let logical_id = request.get("LogicalResourceId").unwrap_or_default();
        let waiting = self.waiting(request.now).into_iter().find(|waiting| {
            let spec = &self.resource(waiting.resource).spec;
            waiting.resource.stack == stack && spec.id == logical_id && spec.signals.is_some()
        });
        let Some(waiting) = waiting else {
            return invalid(format!("Resource {logical_id} is not waiting for signals"));
        };

        let status = request.get("Status").unwrap_or_default();
        let unique_id = request.get("UniqueId").unwrap_or_default();
        self.take_signal(waiting, status, unique_id, request.now)?;
        Ok(json!({}))
    }

    /// Takes a PUT to a response URL or a handle, and returns whether anything was waiting for it.
    /// The PUT goes to S3, which accepts it whatever CloudFormation makes of the body.
    pub(super) fn take_answer(&mut self, url: &str, body: &Value, now: Ms) -> bool {
        for waiting in self.waiting(now) {
            let request = self.handler_request(waiting, now);
            if request["ResponseURL"] == url {
                self.take_response(waiting, &request, body, now);
                return true;
            }
            if self.handle_of(waiting.resource, now).as_deref() == Some(url) {
                _ = self.take_signal(
                    waiting,
                    &text(&body["Status"]),
                    &text(&body["UniqueId"]),
                    now,
                );
                return true;
            }
        }
        false
    }

    fn handle_of(&self, condition: ResourceRef, now: Ms) -> Option<String> {
        let name = reference_target(&self.resource(condition).spec.properties["Handle"])?;
        let handle = self.find_resource(condition.stack, &name)?;
        Some(self.present_id(handle, now))
    }

    fn take_response(&mut self, waiting: Waiting, request: &Value, body: &Value, now: Ms) {
        let names_the_request = ["StackId", "RequestId", "LogicalResourceId"]
            .iter()
            .all(|field| body[field] == request[field]);
        if !names_the_request {
            return;
        }

        let physical_id = body["PhysicalResourceId"].as_str().unwrap_or_default();
        let outcome = if physical_id.is_empty() {
            AnswerOutcome::Fails("Invalid PhysicalResourceId".into())
        } else if body["Status"] == "SUCCESS" {
            AnswerOutcome::Succeeds
        } else if body["Status"] == "FAILED" {
            AnswerOutcome::Fails(format!(
                "Received response status [FAILED] from custom resource. Message returned: {}",
                text(&body["Reason"])
            ))
        } else {
            return;
        };
        let answered = Answered {
            resource: waiting.resource,
            at: now,
            outcome,
        };
        self.resume_after(answered, None);
    }

    fn take_signal(
        &mut self,
        waiting: Waiting,
        status: &str,
        unique_id: &str,
        now: Ms,
    ) -> Reply<()> {
        let record = self.resource(waiting.resource);
        let history = record.states.until(now).iter();
        let received: Vec<&str> = history
            .filter(|state| state.at >= waiting.since)
            .filter_map(|state| state.reason.strip_prefix(RECEIVED_SUCCESS))
            .collect();
        if received.contains(&unique_id) {
            return Ok(());
        }

        let in_properties = text(&record.spec.properties["Count"]).parse().ok();
        let needed = record
            .spec
            .signals
            .or(in_properties)
            .unwrap_or(DEFAULT_SIGNALS);
        let acknowledgement = format!("Received {status} signal with UniqueId {unique_id}");
        let outcome = match status {
            "SUCCESS" if received.len() + 1 < needed => AnswerOutcome::GoesOnWaiting,
            "SUCCESS" => AnswerOutcome::Succeeds,
            "FAILURE" => AnswerOutcome::Fails(acknowledgement.clone()),
            _ => return invalid("Member must satisfy enum value set: [FAILURE, SUCCESS]"),
        };
        let answered = Answered {
            resource: waiting.resource,
            at: now,
            outcome,
        };
        self.resume_after(answered, Some(acknowledgement));
        Ok(())
    }
}
