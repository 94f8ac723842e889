//! One set of credentials and the clients that sign with them.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::{Builder, Connector};
use aws_smithy_runtime_api::client::http::SharedHttpClient;

use super::clock::Clock;
use super::error::deepest;
use super::{AwsError, Kind, Settings, gate};
use crate::stack::Time;

pub struct Session {
    /// For the clients of other services. Their requests pass the same gate.
    #[allow(dead_code)]
    pub config: SdkConfig,
    pub cloudformation: aws_sdk_cloudformation::Client,
    pub region: String,
    /// What to do when these credentials stop working.
    pub renewal: String,
    expires_at: Option<Time>,
}

impl Session {
    pub async fn open(settings: &Settings, clock: &Clock) -> Result<Self, AwsError> {
        let network = settings.simulated.clone().unwrap_or_else(network);
        let mut loader = aws_config::defaults(BehaviorVersion::latest()).http_client(network.clone());
        if settings.simulated.is_some() {
            loader = loader.empty_test_environment().test_credentials();
        }
        if let Some(profile) = &settings.profile {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = &settings.region {
            loader = loader.region(Region::new(region.clone()));
        }
        if let Some(url) = &settings.endpoint_url {
            loader = loader.endpoint_url(url);
        }
        let config = loader.load().await;
        let no_region = || AwsError::new(Kind::Setup, "No region is set. Pass --region, or set AWS_REGION.");
        let region = config.region().ok_or_else(no_region)?.to_string();
        let renewal = "Renew them, or choose another --profile.".to_owned();
        let credentials: Credentials = match config.credentials_provider() {
            Some(provider) => provider.provide_credentials().await.map_err(|error| deepest(&error)),
            None => Err("none are configured".to_owned()),
        }
        .map_err(|cause| AwsError::new(Kind::Credentials, format!("No credentials: {cause}. {renewal}")))?;
        let expires_at = credentials.expiry().map(Time::from);
        // Retries and timeouts are ours, so that they obey the budget.
        let config = config
            .into_builder()
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .identity_cache(aws_config::identity::IdentityCache::no_cache())
            .http_client(gate::guard(network, settings.read_only, clock.clone()))
            .time_source(clock.clone())
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .build();
        Ok(Self { cloudformation: aws_sdk_cloudformation::Client::new(&config), config, region, renewal, expires_at })
    }

    pub fn is_expiring(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|at| at < now + Duration::from_secs(30))
    }
}

fn network() -> SharedHttpClient {
    Builder::new().build_with_connector_fn(|settings, components| {
        let mut connector = Connector::builder().proxy_config(ProxyConfig::from_env());
        connector.set_connector_settings(settings.cloned());
        connector.set_sleep_impl(components.and_then(|components| components.sleep_impl()));
        connector.tls_provider(Provider::Rustls(CryptoMode::Ring)).build()
    })
}
