//! Keeps a profile's credentials at hand for all its regions. One task at a time fetches them,
//! ahead of their expiry, and the old ones serve until AWS itself turns them down.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use indexmap::IndexSet;
use tokio::sync::watch;
use tokio::time::Instant;

use super::mfa::Mfa;
use super::sign_in::{SignIn, Terms};
use crate::assembly::AssemblyRole;
use crate::aws::lock::lock;
use crate::aws::settings::Settings;
use crate::aws::transport::clock::Clock;
use crate::aws::transport::error::{AwsError, ErrorKind};
use crate::aws::transport::gate::Rules;
use crate::model::stack::Time;

/// How long before their expiry credentials are fetched again.
const RENEW_AHEAD: Duration = Duration::from_mins(5);
/// The least time between fetches while there are credentials that work.
const PAUSE_WHILE_SIGNED_IN: Duration = Duration::from_secs(5);
/// The least time between fetches while there are none.
const PAUSE_WHILE_SIGNED_OUT: Duration = Duration::from_millis(900);
/// How many other regions are asked whether credentials work, after one has refused them.
const MOST_SECOND_OPINIONS: usize = 3;

/// Who one profile is to AWS, for as long as the process runs.
pub struct Identity {
    terms: Terms,
    /// Who assumes the role, if this is one of an app's roles rather than the profile itself.
    caller: Option<Arc<Identity>>,
    state: watch::Sender<State>,
    /// The regions that have asked for credentials.
    regions: Mutex<IndexSet<String>>,
    /// The first region that accepted them, which is therefore enabled.
    enabled_region: OnceLock<String>,
}

#[derive(Default)]
struct State {
    last_fetch: Option<Fetch>,
    is_fetching: bool,
    /// The key id of the last credentials that were fetched.
    last_key_id: Option<String>,
    /// The regions that have refused the current keys, but may just not be enabled.
    doubting_regions: HashSet<String>,
}

struct Fetch {
    /// The credentials, or why there are none.
    outcome: Result<Arc<SignIn>, AwsError>,
    ended_at: Instant,
}

impl Identity {
    pub fn new(settings: Settings, caller: Option<Arc<Self>>, clock: Clock, mfa: Arc<Mfa>) -> Self {
        let rules = Arc::new(Rules {
            read_only: settings.forbid_writing(),
            read_only_accounts: settings.read_only_accounts.clone(),
            account: OnceLock::new(),
        });
        Self {
            terms: Terms {
                settings,
                rules,
                clock,
                mfa,
            },
            caller,
            state: watch::Sender::default(),
            regions: Mutex::default(),
            enabled_region: OnceLock::new(),
        }
    }

    /// Returns the account, once it is known.
    pub fn account(&self) -> Option<&str> {
        self.terms.rules.account.get().map(String::as_str)
    }

    pub fn is_read_only(&self) -> bool {
        self.terms.rules.forbid_writing()
    }

    /// Returns credentials for a call in `region`. It waits for a fetch only if there are none
    /// that may work.
    pub async fn sign_in(self: &Arc<Self>, region: Option<&str>) -> Result<Arc<SignIn>, AwsError> {
        if let Some(region) = region {
            lock(&self.regions).insert(region.to_owned());
        }

        let clock = &self.terms.clock;
        self.update(|state| {
            if !state.is_fetching && state.is_fetch_due(region, clock.now()) {
                state.is_fetching = true;
                // As a task, it is not cut short in a prompt or a process when its caller gives up.
                tokio::spawn(self.clone().renew());
            }
        });

        let mut changes = self.state.subscribe();
        let state = changes
            .wait_for(|state| !state.is_fetching || state.can_sign(region, clock.now()))
            .await
            .expect("this identity holds the sender");
        let fetch = state.last_fetch.as_ref().expect("a fetch has ended");
        fetch.outcome.clone()
    }

    /// Takes note that `region` has accepted the credentials.
    pub fn accepted_in(&self, region: &str) {
        self.enabled_region.get_or_init(|| region.to_owned());
    }

    /// Gives up `sign_in` for all regions, because AWS has turned it down with `error`.
    pub fn reject(&self, sign_in: &Arc<SignIn>, error: &AwsError) {
        self.update(|state| {
            let is_current = state
                .sign_in()
                .is_some_and(|current| Arc::ptr_eq(current, sign_in));
            if is_current && let Some(fetch) = &mut state.last_fetch {
                fetch.outcome = Err(error.clone());
            }
        });
    }

    /// Has the files read again before the next call in `region`, in case the keys have been
    /// replaced. Other regions go on undisturbed. Credentials with an expiry are kept, since
    /// they were issued for this process and fetching them again may take an MFA code.
    pub fn doubt(&self, region: &str) {
        self.update(|state| {
            if state
                .sign_in()
                .is_some_and(|current| current.expires_at.is_none())
            {
                state.doubting_regions.insert(region.to_owned());
            }
        });
    }

    /// Whether any other region that is in use or configured accepts `sign_in`.
    pub async fn works_outside(&self, sign_in: &SignIn, region: &str) -> bool {
        let mut others = self.regions_by_promise();
        if let Some(configured) = &sign_in.configured_region
            && super::region::check(configured).is_ok()
        {
            others.insert(configured.clone());
        }
        others.shift_remove(region);
        others.truncate(MOST_SECOND_OPINIONS);
        sign_in.works_in_any(&Vec::from_iter(others)).await
    }

    /// Lists the regions in use, starting with the one that is known to be enabled.
    fn regions_by_promise(&self) -> IndexSet<String> {
        let mut regions = lock(&self.regions).clone();
        if let Some(enabled) = self.enabled_region.get() {
            regions.shift_insert(0, enabled.clone());
        }
        regions
    }

    /// Changes the state without waking anyone, which only the end of a fetch needs to.
    fn update(&self, change: impl FnOnce(&mut State)) {
        self.state.send_if_modified(|state| {
            change(state);
            false
        });
    }

    async fn renew(self: Arc<Self>) {
        let fetched = self.fetch().await;
        match &fetched {
            Ok(sign_in) => tracing::info!(expires_at = ?sign_in.expires_at, "credentials"),
            Err(error) => tracing::info!(failure = ?error.kind, "credentials"),
        }
        self.state.send_modify(|state| state.end_fetch(fetched));
    }

    /// Assumes `role` with this identity's credentials. The future is boxed because signing in
    /// leads back here.
    fn assume<'a>(
        self: &'a Arc<Self>,
        role: &'a AssemblyRole,
        terms: &'a Terms,
        regions: Vec<String>,
    ) -> BoxFuture<'a, Result<SignIn, AwsError>> {
        Box::pin(async move {
            let own = self.sign_in(regions.first().map(String::as_str)).await?;
            let assumed = own.assume(role, terms, regions).await;
            if let Err(error) = &assumed
                && error.kind == ErrorKind::Credentials
                && !error.may_mean_disabled_region()
            {
                self.reject(&own, error);
            }
            assumed
        })
    }

    async fn fetch(&self) -> Result<SignIn, AwsError> {
        let regions = self.regions_by_promise().into_iter().collect();
        let fetched = match (&self.caller, &self.terms.settings.role) {
            (Some(caller), Some(role)) => caller.assume(role, &self.terms, regions).await,
            _ => SignIn::fetch(&self.terms, regions).await,
        };
        let Some(last_key_id) = self.state.borrow().last_key_id.clone() else {
            return fetched;
        };

        // The files worked before, so a mistake in them is likely a tool halfway through a rewrite.
        let sign_in = fetched.map_err(|error| AwsError {
            kind: ErrorKind::Credentials,
            ..error
        })?;

        // With keys of another account, the stack would seem to be gone.
        let may_be_foreign = sign_in.key_id != last_key_id
            && !sign_in.gate.is_identified()
            && self.account().is_some();
        if may_be_foreign && let Some(region) = self.enabled_region.get() {
            sign_in.identify(region).await?;
        }
        Ok(sign_in)
    }
}

impl State {
    fn sign_in(&self) -> Option<&Arc<SignIn>> {
        self.last_fetch.as_ref()?.outcome.as_ref().ok()
    }

    fn is_doubted_in(&self, region: Option<&str>) -> bool {
        region.is_some_and(|region| self.doubting_regions.contains(region))
    }

    fn can_sign(&self, region: Option<&str>, now: Time) -> bool {
        let Some(sign_in) = self.sign_in() else {
            return false;
        };
        sign_in.expires_at.is_none_or(|expiry| expiry > now) && !self.is_doubted_in(region)
    }

    fn is_fetch_due(&self, region: Option<&str>, now: Time) -> bool {
        let Some(fetch) = &self.last_fetch else {
            return true;
        };
        let age = fetch.ended_at.elapsed();
        let sign_in = match &fetch.outcome {
            Ok(sign_in) if !self.is_doubted_in(region) => sign_in,
            Ok(_) | Err(_) => return age >= PAUSE_WHILE_SIGNED_OUT,
        };
        let Some(expiry) = sign_in.expires_at else {
            return false;
        };

        // Waiting until half of the time is gone keeps short lives and failures to few fetches.
        let time_left = (expiry - now).to_std().unwrap_or_default();
        time_left < RENEW_AHEAD && age >= time_left.max(PAUSE_WHILE_SIGNED_IN)
    }

    fn end_fetch(&mut self, fetched: Result<SignIn, AwsError>) {
        let outcome = match fetched {
            Ok(sign_in) => {
                self.last_key_id = Some(sign_in.key_id.clone());
                Ok(Arc::new(sign_in))
            }
            Err(error) => self.sign_in().cloned().ok_or(error),
        };
        self.last_fetch = Some(Fetch {
            outcome,
            ended_at: Instant::now(),
        });
        self.is_fetching = false;
        self.doubting_regions.clear();
    }
}
