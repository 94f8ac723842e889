//! The last thing a request passes before it leaves the process. In read-only mode it lets through
//! only what it recognises as reading, whichever code built the request.

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;
use chrono::DateTime;
use tokio::time::Instant;

use super::clock::Clock;

const READING: [&str; 6] = ["Describe", "List", "Get", "Detect", "Filter", "Lookup"];

#[derive(Debug, thiserror::Error)]
#[error("read-only mode stopped the request")]
pub struct Stopped;

#[derive(Debug)]
struct Gate {
    network: SharedHttpConnector,
    read_only: bool,
    clock: Clock,
}

pub fn guard(network: SharedHttpClient, read_only: bool, clock: Clock) -> SharedHttpClient {
    http_client_fn(move |settings, components| {
        SharedHttpConnector::new(Gate {
            network: network.http_connector(settings, components),
            read_only,
            clock: clock.clone(),
        })
    })
}

impl HttpConnector for Gate {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        if self.read_only && !only_reads(&request) {
            return HttpConnectorFuture::ready(Err(ConnectorError::user(Stopped.into())));
        }
        let (sent, clock, reply) = (Instant::now(), self.clock.clone(), self.network.call(request));
        HttpConnectorFuture::new(async move {
            let reply = reply.await?;
            if let Some(date) = reply.headers().get("date").and_then(|date| DateTime::parse_from_rfc2822(date).ok()) {
                clock.observe(date.to_utc(), sent);
            }
            Ok(reply)
        })
    }
}

/// Each of AWS's protocols names the action in a different place.
fn only_reads(request: &HttpRequest) -> bool {
    let reads = |action: &str| READING.iter().any(|verb| action.starts_with(verb));
    match request.method() {
        "GET" | "HEAD" => true,
        "POST" => match (request.headers().get("x-amz-target"), request.uri().rsplit_once("/operation/")) {
            (Some(target), _) => target.rsplit('.').next().is_some_and(reads),
            (_, Some((_, operation))) => reads(operation),
            _ => form_urlencoded::parse(request.body().bytes().unwrap_or_default())
                .any(|(key, value)| key == "Action" && reads(&value)),
        },
        _ => false,
    }
}
