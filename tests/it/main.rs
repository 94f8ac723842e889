//! Tests of cfntop as its users meet it. One binary, because linking is the slow part.

#[cfg(unix)]
mod bastion;
mod changes;
#[cfg(unix)]
mod config;
#[cfg(unix)]
mod credentials;
mod diff;
mod evidence;
mod faults;
mod ministack_plan;
mod plan;
mod recovery;
mod report;
mod server;
mod simulator;
mod support;
mod timeline;
mod watching;
