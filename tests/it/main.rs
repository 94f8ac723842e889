//! Tests of cfntop as its users meet it. One binary, because linking is the slow part.

mod faults;
mod recovery;
mod server;
mod simulator;
mod support;
mod watching;
