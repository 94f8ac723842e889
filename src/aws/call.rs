//! Making a call: paying the budget, signing, waiting a limited time, learning from the outcome,
//! and trying again.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use tokio::time::{Instant, sleep, sleep_until};

use super::handle::Aws;
use super::identity::region;
use super::lock::lock;
use super::session::Session;
use super::transport::budget::Priority;
use super::transport::error::{AwsError, ErrorKind};
use super::transport::gate;
use super::transport::retry::{self, Contact, Retry};
use super::transport::transfer::Transfer;
use crate::model::secrets::Redact;

impl Aws {
    /// Counts `error` against `retry`, and returns the pause before the next try. It returns
    /// `None` when it is time to give up.
    pub fn next_try(&self, retry: &mut Retry, error: &AwsError) -> Option<Duration> {
        retry.next_try(error, self.contact(), Instant::now())
    }

    /// Waits until the next try is due, or hands `error` back when it is time to give up.
    pub async fn wait_to_retry(&self, retry: &mut Retry, error: AwsError) -> Result<(), AwsError> {
        let pause = self.next_try(retry, &error).ok_or(error)?;
        sleep(pause).await;
        Ok(())
    }

    /// Whether a call that has failed `failures` times, the last time with `error`, may yet succeed.
    pub fn may_recover(&self, error: &AwsError, failures: u32) -> bool {
        retry::may_recover(error, failures, self.contact())
    }

    /// Pays for one call that a person is waiting for, as soon as the budget allows.
    pub async fn wait_for_budget(&self, action: &'static str) {
        loop {
            let taken = self.budget().take(action, Priority::Urgent, Instant::now());
            match taken {
                Ok(()) => return,
                Err(affordable_at) => sleep_until(affordable_at).await,
            }
        }
    }

    /// Makes a call that is safe to repeat, within the budget, and repeats it as [`Retry`] allows.
    pub(super) async fn call<T, E, F>(
        &self,
        action: &'static str,
        send: impl Fn(&Session) -> F,
    ) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
        E: ProvideErrorMetadata + Error + 'static,
    {
        self.persist(action, |failures| self.attempt(action, failures, &send))
            .await
    }

    /// Repeats `attempt` as [`Aws::call`] does, and tells it the number of failures so far.
    pub(super) async fn persist<T, F>(
        &self,
        action: &'static str,
        attempt: impl Fn(u32) -> F,
    ) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, AwsError>>,
    {
        let mut retry = Retry::default();
        loop {
            self.wait_for_budget(action).await;
            match attempt(retry.failures()).await {
                Ok(answer) => return Ok(answer),
                Err(error) => self.wait_to_retry(&mut retry, error).await?,
            }
        }
    }

    /// Sends a request once. The caller has paid the budget.
    pub(super) async fn attempt<T, E, F>(
        &self,
        action: &'static str,
        failures: u32,
        send: impl Fn(&Session) -> F,
    ) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
        E: ProvideErrorMetadata + Error + 'static,
    {
        self.attempt_transfer(action, failures, &Transfer::default(), send)
            .await
    }

    /// Sends a request once, and waits for as long as `transfer` shows it to be moving.
    pub(super) async fn attempt_transfer<T, E, F>(
        &self,
        action: &'static str,
        failures: u32,
        transfer: &Transfer,
        send: impl Fn(&Session) -> F,
    ) -> Result<T, AwsError>
    where
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
        E: ProvideErrorMetadata + Error + 'static,
    {
        // The SDK's futures are large and deeply nested. Boxing them keeps every caller's small.
        let session = Box::pin(self.session()).await?;
        let limit = retry::time_limit(failures);
        let started = Instant::now();

        let result = loop {
            let error = match transfer.timeout(limit, Box::pin(send(&session))).await {
                Ok(Ok(answer)) => break Ok(answer),
                Ok(Err(error)) => AwsError::from_sdk(action, &error, session.signer()),
                Err(silence) => AwsError::silent(action, silence),
            };
            if !error.has_code(gate::UNKNOWN_ACCOUNT) {
                break Err(error);
            }

            // The gate has held the request back, and lets it pass once it knows the account.
            let identified = Box::pin(session.sign_in.identify(&session.region)).await;
            if !session.sign_in.gate.is_identified() {
                break Err(identified.err().unwrap_or(error));
            }
        };

        let outcome = result.as_ref().err().map(|error| error.kind);
        tracing::info!(action, failures, ms = started.elapsed().as_millis(), outcome = ?outcome);
        match result {
            Ok(answer) => {
                self.note_answer(&session);
                Ok(answer)
            }
            Err(mut error) => {
                error.message.redact(self.secrets());
                Err(self.note_failure(action, &session, error).await)
            }
        }
    }

    /// Fetches credentials unless some are at hand, and returns the region that they sign for.
    pub async fn sign_in(&self) -> Result<String, AwsError> {
        Ok(Box::pin(self.session()).await?.region.clone())
    }

    /// Returns the clients for the identity's current credentials, which are fetched if need be.
    pub(super) async fn session(&self) -> Result<Arc<Session>, AwsError> {
        let connection = &self.connection;
        if let Some(named) = self.region() {
            region::check(named)?;
        }
        let sign_in = connection.identity.sign_in(self.region()).await?;

        // Once found, the region stays, whatever the files say later.
        let region = if let Some(known) = self.region() {
            known
        } else {
            let found = sign_in.default_region().await?;
            connection.region.get_or_init(|| found)
        };

        let mut current = lock(&connection.session);
        if let Some(session) = current.as_ref()
            && Arc::ptr_eq(&session.sign_in, &sign_in)
        {
            return Ok(session.clone());
        }
        let session = Arc::new(Session::new(sign_in, region));
        *current = Some(session.clone());
        Ok(session)
    }

    fn contact(&self) -> Contact {
        if self.connection.has_answered.load(Ordering::Relaxed) {
            Contact::Made
        } else {
            Contact::NotYet
        }
    }

    fn note_answer(&self, session: &Session) {
        self.connection.has_answered.store(true, Ordering::Relaxed);
        self.connection.identity.accepted_in(&session.region);
        session.sign_in.note_accepted();
    }

    /// Tells the budget or the identity what `error` shows, and returns the error to report.
    async fn note_failure(
        &self,
        action: &'static str,
        session: &Session,
        error: AwsError,
    ) -> AwsError {
        let identity = &self.connection.identity;
        match error.kind {
            ErrorKind::Throttled => self.budget().throttled(action, Instant::now()),
            ErrorKind::Credentials
                if error.may_mean_disabled_region() && self.contact() == Contact::NotYet =>
            {
                return Box::pin(self.blame_region_or_credentials(session, error)).await;
            }
            ErrorKind::Credentials => identity.reject(&session.sign_in, &error),
            ErrorKind::Denied | ErrorKind::NotFound | ErrorKind::Refused => {
                self.note_answer(session);
            }
            ErrorKind::Setup
            | ErrorKind::Unreachable
            | ErrorKind::Undecodable
            | ErrorKind::RegionDisabled
            | ErrorKind::ReadOnly => {}
        }
        error
    }

    /// A region that is not enabled answers just as it would to bad keys, so one that has never
    /// accepted them has no say over the identity. Other regions are asked which it is.
    async fn blame_region_or_credentials(&self, session: &Session, error: AwsError) -> AwsError {
        let identity = &self.connection.identity;
        let sign_in = &session.sign_in;
        if identity.works_outside(sign_in, &session.region).await {
            return AwsError::region_disabled(&session.region);
        }
        identity.doubt(&session.region);
        error
    }
}
