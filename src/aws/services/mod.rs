//! The calls that cfntop makes, with the SDK's types turned into ours.

pub mod bucket;
#[cfg(feature = "services")]
mod callers;
pub mod change_sets;
pub mod drift;
mod events;
pub mod evidence;
#[cfg(feature = "services")]
pub mod evidence_services;
pub mod exports;
#[cfg(feature = "services")]
pub mod handler_requests;
pub mod known_events;
#[cfg(feature = "services")]
pub mod lambda;
pub mod new_change_set;
pub mod object;
mod optional;
mod optional_templates;
mod owners;
pub mod resource_changes;
pub mod responses;
mod rollback_configuration;
#[cfg(feature = "services")]
mod s3;
#[cfg(feature = "services")]
mod s3_versions;
#[cfg(feature = "services")]
mod signed;
mod sources;
#[cfg(feature = "services")]
mod ssm;
mod stack_policy;
pub mod stack_sets;
pub mod stacks;
pub mod template_cache;
pub mod templates;
#[cfg(feature = "services")]
mod trail;
#[cfg(not(feature = "services"))]
mod without_s3;
pub mod writes;
