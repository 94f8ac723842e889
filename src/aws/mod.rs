//! The only way to AWS. One handle owns the credentials, the call budget, the server's clock and
//! the read-only gate, and turns the SDK's types and errors into ours.

mod budget;
mod change_sets;
mod clock;
mod drift;
mod error;
mod gate;
mod session;
mod stacks;
mod templates;
mod upload;
mod writes;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::SharedHttpClient;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use tokio::time::{Instant, sleep, sleep_until, timeout};

pub use budget::{Budget, Priority};
pub use change_sets::{NewChangeSet, TemplateSource};
pub use error::{AwsError, Kind};
pub use stacks::{DESCRIBE_EVENTS, DESCRIBE_STACKS, LIST_STACKS, Page};
pub use upload::Object;
pub use writes::Write;

use crate::stack::Time;
use clock::Clock;
use session::Session;

/// How long a command waits for AWS to come back.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// Until AWS has answered once, failures more likely mean a wrong set-up than a passing fault.
const TRIES_BEFORE_CONTACT: u32 = 4;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub profile: Option<String>,
    pub region: Option<String>,
    pub endpoint_url: Option<String>,
    pub read_only: bool,
    /// Lowers the sustained rate of each kind of call.
    pub calls_per_second: Option<f64>,
    /// Stands in for the network, and for the user's credentials and configuration.
    pub simulated: Option<SharedHttpClient>,
}

#[derive(Clone)]
pub struct Aws(Arc<Shared>);

struct Shared {
    settings: Settings,
    session: tokio::sync::Mutex<Option<Arc<Session>>>,
    region: OnceLock<String>,
    budget: Mutex<Budget>,
    clock: Clock,
    has_answered: AtomicBool,
}

impl Aws {
    /// Does no work: credentials are loaded by the first call.
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Shared {
            budget: Mutex::new(Budget::new(settings.calls_per_second)),
            settings,
            session: tokio::sync::Mutex::default(),
            region: OnceLock::new(),
            clock: Clock::new(),
            has_answered: AtomicBool::new(false),
        }))
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The region, once it is known.
    pub fn region(&self) -> Option<&str> {
        self.0.settings.region.as_deref().or(self.0.region.get().map(String::as_str))
    }

    pub fn is_read_only(&self) -> bool {
        self.0.settings.read_only
    }

    /// The time at the server, which is what event timestamps must be compared with.
    pub fn now(&self) -> Time {
        self.0.clock.now()
    }

    pub fn budget(&self) -> MutexGuard<'_, Budget> {
        self.0.budget.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether a call that has failed `failures` times, lastly with `error`, may yet succeed.
    pub fn may_recover(&self, error: &AwsError, failures: u32) -> bool {
        let has_answered = self.0.has_answered.load(Ordering::Relaxed);
        match error.kind {
            Kind::Throttled => true,
            Kind::Unreachable => has_answered || failures < TRIES_BEFORE_CONTACT,
            Kind::Credentials => has_answered,
            Kind::Setup | Kind::Denied | Kind::NotFound | Kind::Refused | Kind::ReadOnly => false,
        }
    }

    /// Makes a call that is safe to repeat, within the budget, and repeats it until it gets an
    /// answer or [`PATIENCE`] runs out.
    async fn call<T, E, F>(&self, action: &'static str, send: impl Fn(&Session) -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        self.persist(action, |failures| self.attempt(action, failures, &send)).await
    }

    /// Repeats `attempt`, which is given the number of failures so far, as `call` does.
    async fn persist<T, F>(&self, action: &'static str, attempt: impl Fn(u32) -> F) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let (started, mut failures) = (Instant::now(), 0);
        loop {
            self.wait_for_budget(action).await;
            let error = match attempt(failures).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            failures += 1;
            if !self.may_recover(&error, failures) || started.elapsed() >= PATIENCE {
                return Err(error);
            }
            sleep(error.backoff(failures)).await;
        }
    }

    pub async fn wait_for_budget(&self, action: &'static str) {
        loop {
            let taken = self.budget().take(action, Priority::Urgent, Instant::now());
            match taken {
                Ok(()) => return,
                Err(at) => sleep_until(at).await,
            }
        }
    }

    /// Sends a request once. The caller has paid the budget.
    async fn attempt<T, E, F>(
        &self,
        action: &'static str,
        failures: u32,
        send: impl Fn(&Session) -> F,
    ) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let session = self.session().await?;
        // A silent socket is dropped soon, but a service that is merely slow gets longer each time.
        let limit = Duration::from_secs(4 << failures.min(3));
        let started = Instant::now();
        let result = match timeout(limit, send(&session)).await {
            Ok(result) => result.map_err(|error| AwsError::from_sdk(action, &error, &session)),
            Err(_) => Err(AwsError::silent(action, limit)),
        };
        let kind = result.as_ref().err().map(|error| error.kind);
        tracing::debug!(action, failures, ms = started.elapsed().as_millis(), outcome = ?kind);
        match kind {
            Some(Kind::Throttled) => self.budget().throttled(action, Instant::now()),
            // The SDK parses profile files once, so renewed keys need a new session.
            Some(Kind::Credentials) => drop(self.0.session.lock().await.take_if(|held| Arc::ptr_eq(held, &session))),
            None | Some(Kind::Denied | Kind::NotFound | Kind::Refused) => {
                self.0.has_answered.store(true, Ordering::Relaxed)
            }
            Some(Kind::Setup | Kind::Unreachable | Kind::ReadOnly) => {}
        }
        result
    }

    async fn session(&self) -> Result<Arc<Session>, AwsError> {
        let mut held = self.0.session.lock().await;
        if let Some(session) = held.as_ref().filter(|session| !session.is_expiring(self.now())) {
            return Ok(session.clone());
        }
        let session = Arc::new(Session::open(&self.0.settings, &self.0.clock).await?);
        self.0.region.get_or_init(|| session.region.clone());
        Ok(held.insert(session).clone())
    }
}

/// A timestamp of the SDK's as one of ours.
fn time(at: Option<aws_smithy_types::DateTime>) -> Time {
    at.and_then(|at| Time::from_timestamp(at.secs(), at.subsec_nanos())).unwrap_or_default()
}

/// Optional text from AWS, where empty means absent.
fn present(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
