//! The calls that are made for one followed stack, and their replies.

use tokio::time::Instant;

use super::naming::NamesRequest;
use super::reader::PageCursor;
use super::totals::{WorkReply, WorkRequest};
use crate::aws::{Aws, AwsError, KnownEvents, Page};
use crate::model::names::Constructs;
use crate::model::stack::{Event, LogEnd, ResourceSummary, StackDetails, StackId};

/// A call that has been paid for.
#[derive(Debug)]
pub struct Call {
    pub subject: CallSubject,
    /// How many times in a row it has failed, which lengthens its time limit.
    pub failures: u32,
}

/// What a call asks for.
#[derive(Debug)]
pub enum CallSubject {
    /// The stack that bears a name, with its newest events.
    Name {
        name: String,
        began: Instant,
    },
    Events(EventsRequest),
    Details(StackId),
    Resources(ResourcesRequest),
    Names(NamesRequest),
    Work(WorkRequest),
}

#[derive(Debug)]
pub struct EventsRequest {
    pub stack: StackId,
    pub end: LogEnd,
    pub cursor: PageCursor,
    /// The events that the page is likely to repeat, and that need not be parsed again.
    pub known: KnownEvents,
    pub began: Instant,
    /// The tracker's generation at the time, by which a reply that comes too late is known.
    pub generation: u64,
}

#[derive(Debug)]
pub struct ResourcesRequest {
    pub stack: StackId,
    /// The tracker's generation at the time, by which a reply that comes too late is known.
    pub generation: u64,
}

/// A stack that was found by its name.
pub struct FoundStack {
    pub id: StackId,
    pub newest_events: Page<Event>,
    /// When the call that found it began.
    pub began: Instant,
}

/// The outcome of a call, with what was asked.
pub enum Reply {
    Name(Result<FoundStack, AwsError>),
    Events(EventsRequest, Result<Page<Event>, AwsError>),
    Details(StackId, Result<Box<StackDetails>, AwsError>),
    Resources(ResourcesRequest, Result<Vec<ResourceSummary>, AwsError>),
    Names(NamesRequest, Option<Constructs>),
    Work(WorkRequest, Option<WorkReply>),
}

impl Call {
    pub async fn send(self, aws: &Aws) -> Reply {
        match self.subject {
            CallSubject::Name { name, began } => {
                Reply::Name(find_stack(aws, &name, began, self.failures).await)
            }
            CallSubject::Events(request) => {
                let address = &request.cursor.address;
                let token = request.cursor.token.as_deref();
                let page = aws
                    .try_events(address, token, &request.known, self.failures)
                    .await
                    .and_then(|page| page.leading_on(token));
                Reply::Events(request, page)
            }
            CallSubject::Details(stack) => {
                let details = describe(aws, &stack, self.failures).await;
                Reply::Details(stack, details.map(Box::new))
            }
            CallSubject::Resources(request) => {
                let resources = aws.resources(&request.stack).await;
                Reply::Resources(request, resources)
            }
            CallSubject::Names(request) => {
                let constructs = Box::pin(request.send(aws)).await;
                Reply::Names(request, constructs)
            }
            CallSubject::Work(request) => {
                let work = Box::pin(request.send(aws)).await;
                Reply::Work(request, work)
            }
        }
    }
}

/// A nested stack that has outlived its parent is described as the root that it has become.
async fn describe(aws: &Aws, stack: &StackId, failures: u32) -> Result<StackDetails, AwsError> {
    let details = aws.try_describe(stack.as_str(), failures).await?;
    Ok(aws.with_existing_ancestors(details).await)
}

/// Asks for events first, because they also give the stack's ARN, which saves a round trip.
async fn find_stack(
    aws: &Aws,
    name: &str,
    began: Instant,
    failures: u32,
) -> Result<FoundStack, AwsError> {
    let known = KnownEvents::default();
    let newest_events = aws.try_events(name, None, &known, failures).await?;
    let id = match newest_events.items.first() {
        Some(event) => event.stack.clone(),
        None => aws.describe(name).await?.summary.id,
    };
    Ok(FoundStack {
        id,
        newest_events,
        began,
    })
}
