//! Looks up the account's recent calls in CloudTrail.

use std::ops::Range;

use aws_sdk_cloudtrail::types::{Event, LookupAttribute};
use aws_smithy_types::DateTime;

use crate::aws::transport::budget::LOOKUP_EVENTS;
use crate::aws::{Aws, AwsError, Page, present};
use crate::model::stack::Time;

/// CloudTrail answers only two lookups a second, and somebody is waiting.
const MOST_PAGES: usize = 3;

impl Aws {
    /// Returns the newest calls in `span`, which are not redacted. A token means that there are more.
    pub(super) async fn look_up_calls(
        &self,
        span: &Range<Time>,
        attribute: Option<LookupAttribute>,
    ) -> Result<Page<Event>, AwsError> {
        let attributes = attribute.map(|attribute| vec![attribute]);
        let mut found = Page {
            items: Vec::new(),
            next: None,
        };
        for _ in 0..MOST_PAGES {
            let reply = self
                .ask_for_evidence(LOOKUP_EVENTS, |session| {
                    aws_sdk_cloudtrail::Client::new(&session.config)
                        .lookup_events()
                        .set_lookup_attributes(attributes.clone())
                        .start_time(DateTime::from_secs(span.start.timestamp()))
                        .end_time(DateTime::from_secs(span.end.timestamp() + 1))
                        .set_next_token(found.next.clone())
                        .send()
                })
                .await?;

            found.items.extend(reply.events.unwrap_or_default());
            found.next = present(reply.next_token);
            if found.next.is_none() {
                break;
            }
        }
        Ok(found)
    }
}
