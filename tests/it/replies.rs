//! Replies that real AWS, or something in front of it, gives and the simulator does not.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_types::body::SdkBody;
use cfntop::testing::aws::{Aws, ErrorKind, KnownEvents, Settings};
use cfntop::testing::inspect;
use cfntop::testing::model::change::Detail;
use cfntop::testing::model::snapshot::Coverage;
use cfntop::testing::model::stack::{EventLog, LogEnd, StackId};
use cfntop::testing::watch::{Focus, Watch};

use crate::support::seconds;

const A_STACK: &str = "<Stacks><member><StackId>shop</StackId></member></Stacks>";

/// What a canned reply may depend on.
struct Asked<'a> {
    action: &'a str,
    /// How many requests came before this one.
    earlier_requests: usize,
}

/// A network that answers every request with `reply`.
#[derive(Clone, Debug)]
struct Canned {
    reply: fn(&Asked) -> HttpResponse,
    requests: Arc<AtomicUsize>,
}

impl Canned {
    fn new(reply: fn(&Asked) -> HttpResponse) -> Self {
        Self {
            reply,
            requests: Arc::default(),
        }
    }

    fn connect(&self) -> Aws {
        let connector = SharedHttpConnector::new(self.clone());
        Aws::new(Settings {
            simulated: Some(http_client_fn(move |_, _| connector.clone())),
            region: Some("eu-west-1".into()),
            ..Settings::default()
        })
    }

    fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }
}

impl HttpConnector for Canned {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let mut form = form_urlencoded::parse(request.body().bytes().unwrap());
        let (_, action) = form.find(|(key, _)| key == "Action").unwrap();
        let asked = Asked {
            action: &action,
            earlier_requests: self.requests.fetch_add(1, Ordering::Relaxed),
        };
        HttpConnectorFuture::ready(Ok((self.reply)(&asked)))
    }
}

fn response(status: u16, body: impl Into<SdkBody>) -> HttpResponse {
    HttpResponse::new(status.try_into().unwrap(), body.into())
}

/// Makes a successful reply with `xml` for its result.
fn result(asked: &Asked, xml: &str) -> HttpResponse {
    let action = asked.action;
    let body =
        format!("<{action}Response><{action}Result>{xml}</{action}Result></{action}Response>");
    response(200, body)
}

#[tokio::test(start_paused = true)]
async fn a_token_that_never_advances_ends_every_listing() {
    let aws = Canned::new(|asked| result(asked, "<NextToken>again</NextToken>")).connect();
    let stack = StackId::new("shop");

    let listings = async {
        [
            aws.resources(&stack).await.err(),
            aws.change_sets("shop").await.err(),
            aws.change_set_page("next", Some("again"), Detail::Plain)
                .await
                .err(),
            aws.validations("next").await.err(),
            aws.hook_objections("next").await.err(),
            aws.detect_drift(&stack).await.err(),
            inspect::each_page(&aws, &[], drop).await.err(),
        ]
    };

    for error in tokio::time::timeout(seconds(120), listings).await.unwrap() {
        assert_eq!(error.unwrap().kind, ErrorKind::Unreachable);
    }
}

#[tokio::test(start_paused = true)]
async fn the_poller_reports_a_token_that_never_advances() {
    let network = Canned::new(|asked| {
        let event = "<member><StackId>shop</StackId><EventId>1</EventId></member>";
        result(
            asked,
            &format!("<StackEvents>{event}</StackEvents><NextToken>again</NextToken>"),
        )
    });

    let mut watch = Watch::start(network.connect(), "shop", Focus::Current);
    let error = watch.until_covered(Coverage::Failures).await.unwrap_err();

    assert!(error.message.contains("the same page"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_rejected_signature_does_not_repeat_the_session_token() {
    let network = Canned::new(|_| {
        let said = "No match.\n\nThe Canonical String for this request should have been\n\
                    'x-amz-security-token:hunter2'";
        let error = format!("<Code>SignatureDoesNotMatch</Code><Message>{said}</Message>");
        response(
            403,
            format!("<ErrorResponse><Error>{error}</Error></ErrorResponse>"),
        )
    });

    assert_eq!(
        network
            .connect()
            .describe("shop")
            .await
            .unwrap_err()
            .message,
        "AWS rejected the credentials: No match. Renew them, or choose another --profile."
    );
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_cannot_be_decoded_fails_at_once_and_is_not_quoted() {
    let network = Canned::new(|asked| {
        if asked.earlier_requests == 0 {
            return result(asked, A_STACK);
        }
        result(
            asked,
            "<Stacks><member><CreationTime>hunter2</CreationTime></member></Stacks>",
        )
    });
    let aws = network.connect();
    aws.describe("shop").await.unwrap();

    let error = aws.describe("shop").await.unwrap_err();

    assert_eq!(network.requests(), 2);
    assert_eq!(error.kind, ErrorKind::Undecodable);
    assert!(error.may_have_taken_effect());
    assert!(!error.message.contains("hunter2"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn following_ends_at_a_page_of_events_that_cannot_be_decoded() {
    let network = Canned::new(|asked| {
        let page = if asked.earlier_requests < 2 {
            "<StackEvents><member><StackId>shop</StackId><EventId>1</EventId></member></StackEvents>\
             <NextToken>older</NextToken>"
        } else {
            "<StackEvents><member><Timestamp>soon</Timestamp></member></StackEvents>"
        };
        result(
            asked,
            &page.replace("older", &asked.earlier_requests.to_string()),
        )
    });

    let mut watch = Watch::start(network.connect(), "shop", Focus::Current);
    let error = watch.until_covered(Coverage::Failures).await.unwrap_err();

    assert_eq!(error.kind, ErrorKind::Undecodable);
    assert!(network.requests() < 10, "{} requests", network.requests());
}

#[tokio::test(start_paused = true)]
async fn a_body_that_breaks_off_is_asked_for_again_and_so_is_a_web_page() {
    let network = Canned::new(|asked| match asked.earlier_requests {
        0 => response(200, SdkBody::taken()),
        1 => {
            let mut page = response(200, "<html>Sign in to the guest network</html>");
            page.headers_mut()
                .insert("content-type", "text/html; charset=utf-8");
            page
        }
        _ => result(asked, A_STACK),
    });

    network.connect().describe("shop").await.unwrap();

    assert_eq!(network.requests(), 3);
}

#[tokio::test(start_paused = true)]
async fn known_events_are_not_parsed_again_and_the_page_is_whole_without_their_log() {
    fn member(id: &str, time: &str) -> String {
        format!(
            "<member><StackId>shop</StackId><EventId>{id}</EventId><Timestamp>{time}</Timestamp>\
             <LogicalResourceId>Queue{id}</LogicalResourceId></member>"
        )
    }
    let network = Canned::new(|asked| {
        let time = "2027-01-02T03:04:05Z";
        // The second page can be read only if the events of the first are passed over.
        let members = match asked.earlier_requests {
            0 => vec![member("3", time), member("1", time)],
            _ => vec![
                member("4", time),
                member("3", "no time"),
                member("2", time),
                member("1", "no time"),
            ],
        };
        let events = members.concat();
        let page = format!("<StackEvents>{events}</StackEvents><NextToken>older</NextToken>");
        result(asked, &page)
    });
    let aws = network.connect();
    let mut log = EventLog::default();
    let first = aws.events("shop", None).await.unwrap();
    log.merge(first.items.clone(), LogEnd::Newest);

    let known = KnownEvents::newest_of(&log);
    log.trim(log.events().len());
    let second = aws.try_events("shop", None, &known, 0).await.unwrap();

    let logical_ids: Vec<&str> = second.items.iter().map(|it| &*it.logical_id).collect();
    assert_eq!(logical_ids, ["Queue4", "Queue3", "Queue2", "Queue1"]);
    assert_eq!(second.items[1], first.items[0]);
    assert_eq!(second.next.as_deref(), Some("older"));
}
