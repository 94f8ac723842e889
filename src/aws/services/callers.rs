//! Asks CloudTrail who called CloudFormation. Of each record, only the caller and what identifies
//! the stack are kept.

use std::ops::Range;

use aws_sdk_cloudtrail::types::{LookupAttribute, LookupAttributeKey};

use crate::aws::{Aws, AwsError, time};
use crate::model::origin::{Caller, RecordedCall, Tool};
use crate::model::stack::Time;

impl Aws {
    /// Lists the calls of one action, such as `UpdateStack`, that were accepted in `span`.
    #[expect(
        clippy::missing_panics_doc,
        reason = "the attribute has both its fields"
    )]
    pub async fn accepted_calls(
        &self,
        action: &str,
        span: Range<Time>,
    ) -> Result<Vec<RecordedCall>, AwsError> {
        let attribute = LookupAttribute::builder()
            .attribute_key(LookupAttributeKey::EventName)
            .attribute_value(action)
            .build()
            .expect("the key and the value are set");

        let found = self.look_up_calls(&span, Some(attribute)).await?;

        let mut calls = Vec::new();
        for event in found.items {
            let record = event.cloud_trail_event().unwrap_or_default();
            if let Some(mut call) = accepted_call(record, time(event.event_time)) {
                call.caller.arn = self.secrets().redacted(call.caller.arn);
                calls.push(call);
            }
        }
        Ok(calls)
    }
}

fn accepted_call(record: &str, at: Time) -> Option<RecordedCall> {
    let record: serde_json::Value = serde_json::from_str(record).ok()?;
    // OpsWorks and AppStream have actions of the same names.
    if record["eventSource"] != "cloudformation.amazonaws.com" || !record["errorCode"].is_null() {
        return None;
    }
    let text_at = |pointer: &str| Some(record.pointer(pointer)?.as_str()?.to_owned());

    let senders = ["/userIdentity/invokedBy", "/userAgent"];
    let mut senders = senders.into_iter().filter_map(text_at);
    // A change set's plain name could be that of another stack, so only its ARN counts.
    let change_set = text_at("/requestParameters/changeSetName");
    let subjects = [
        text_at("/requestParameters/stackName"),
        text_at("/responseElements/stackId"),
        change_set.filter(|name| name.starts_with("arn:")),
    ];
    Some(RecordedCall {
        at,
        caller: Caller {
            arn: text_at("/userIdentity/arn"),
            tool: senders.find_map(|sender| Tool::of_sender(&sender)),
        },
        subjects: subjects.into_iter().flatten().collect(),
        request_token: text_at("/requestParameters/clientRequestToken"),
    })
}
