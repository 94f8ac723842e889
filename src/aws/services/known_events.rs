//! Spares the SDK the parsing of events that have been read before.
//!
//! DescribeStackEvents has no time filter, so most of each page is old news. Before the SDK parses
//! a page, each known event in it is cut down to its id. The event is then put back in its place,
//! so the page is whole whatever has become of the log meanwhile.

use std::collections::HashMap;
use std::sync::Arc;

use aws_sdk_cloudformation::operation::describe_stack_events::DescribeStackEvents;
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::interceptors::Intercept;
use aws_smithy_runtime_api::client::interceptors::context::{
    BeforeDeserializationInterceptorContextRef, OutputOrError,
};
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_runtime_api::client::runtime_plugin::RuntimePlugin;
use aws_smithy_runtime_api::client::ser_de::{DeserializeResponse, SharedResponseDeserializer};
use aws_smithy_types::config_bag::ConfigBag;

use crate::model::stack::{Event, EventLog};

/// How many events a page holds in practice. A longer one is only slower to parse.
const USUAL_PAGE_LENGTH: usize = 100;

/// The events that a page of one stack is likely to repeat, by their ids.
#[derive(Clone, Debug, Default)]
pub struct KnownEvents(Arc<HashMap<Arc<str>, Arc<Event>>>);

impl KnownEvents {
    /// Takes the events of `log` that its stack's newest page can hold.
    pub fn newest_of(log: &EventLog) -> Self {
        let newest = log.events().iter().rev().take(USUAL_PAGE_LENGTH);
        let by_id = newest.map(|event| (event.id.clone(), event.clone()));
        Self(Arc::new(by_id.collect()))
    }

    pub(super) fn get(&self, event_id: &str) -> Option<&Event> {
        self.0.get(event_id).map(Arc::as_ref)
    }

    /// Leaves only the id of each known event. A `<` in any text is escaped, so what looks like a
    /// tag is one.
    fn abridge(&self, page: &str) -> String {
        let mut abridged = String::new();
        for piece in page.split_inclusive("</member>") {
            if let Some((before, fields)) = piece.split_once("<member>")
                && let Some(fields) = fields.strip_suffix("</member>")
                && let Some(id) = event_id_in(fields)
                && self.0.contains_key(id)
            {
                abridged.extend([before, "<member><EventId>", id, "</EventId></member>"]);
            } else {
                abridged.push_str(piece);
            }
        }
        abridged
    }
}

/// Returns the id of an event, unless it has a list inside it, whose end would pass for its own.
fn event_id_in(fields: &str) -> Option<&str> {
    let (_, rest) = fields.split_once("<EventId>")?;
    let (id, _) = rest.split_once('<')?;
    (!fields.contains("<member>")).then_some(id)
}

impl Intercept for KnownEvents {
    fn name(&self) -> &'static str {
        "KnownEvents"
    }

    /// An interceptor cannot wait for the body, so this puts itself in the parser's place.
    fn read_before_deserialization(
        &self,
        _: &BeforeDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        if !self.0.is_empty() {
            let parser = SharedResponseDeserializer::new(self.clone());
            config.interceptor_state().store_put(parser);
        }
        Ok(())
    }
}

impl DeserializeResponse for KnownEvents {
    fn deserialize_nonstreaming_with_config(
        &self,
        reply: &HttpResponse,
        config: &ConfigBag,
    ) -> OutputOrError {
        let operation = DescribeStackEvents::new().config();
        let parser = operation
            .as_ref()
            .and_then(|operation| operation.load::<SharedResponseDeserializer>())
            .expect("every operation of the SDK has a parser");

        let body = reply.body().bytes().unwrap_or_default();
        match str::from_utf8(body) {
            Ok(page) if reply.status().is_success() => {
                let abridged = HttpResponse::new(reply.status(), self.abridge(page).into());
                parser.deserialize_nonstreaming_with_config(&abridged, config)
            }
            Ok(_) | Err(_) => parser.deserialize_nonstreaming_with_config(reply, config),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::stack::LogEnd;
    use crate::model::stack::script::event;

    fn knowing(ids: &[&str]) -> KnownEvents {
        let events = ids.iter().map(|id| Event {
            id: (*id).into(),
            ..event("shop", 0, "Db", "UPDATE_IN_PROGRESS", "")
        });
        let mut log = EventLog::default();
        log.merge(events.collect(), LogEnd::Newest);
        KnownEvents::newest_of(&log)
    }

    fn whole(id: &str) -> String {
        format!("<member><A>b</A><EventId>{id}</EventId><C>d</C></member>")
    }

    fn cut(id: &str) -> String {
        format!("<member><EventId>{id}</EventId></member>")
    }

    fn page(members: &[String]) -> String {
        let members = members.join("\n");
        format!("<StackEvents>{members}</StackEvents><NextToken>t</NextToken>")
    }

    #[test]
    fn only_known_events_are_cut_and_a_late_one_below_them_stays() {
        let sent = page(&["bb", "b", "late", "a"].map(whole));

        let abridged = knowing(&["b", "a"]).abridge(&sent);

        let expected = [whole("bb"), cut("b"), whole("late"), cut("a")];
        assert_eq!(abridged, page(&expected));
    }

    #[test]
    fn what_is_not_one_whole_event_is_left_alone() {
        let pages = [
            "<member><EventId>a</EventId><C>d</",
            "<member><EventId>a</EventId><List><member>x</member></List></member>",
            "<member><List><member>x</member></List><EventId>a</EventId></member>",
            "<member><Reason>&lt;EventId>a&lt;/EventId></Reason><EventId>z</EventId></member>",
        ];
        for page in pages {
            assert_eq!(knowing(&["a"]).abridge(page), page);
        }
    }
}
