//! Tests of cfntop as its users meet it. One binary, because linking is the slow part.

mod changes;
mod diff;
mod faults;
mod ministack_plan;
mod plan;
mod recovery;
mod server;
mod simulator;
mod support;
mod watching;
