//! Tests of cfntop as its users meet it. One binary, because linking is the slow part.

mod faults;
mod recovery;
mod changes;
mod diff;
mod ministack_plan;
mod plan;
mod server;
mod simulator;
mod support;
mod watching;
