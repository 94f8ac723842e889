//! Tests of cfntop as its users meet it. One binary, because linking is the slow part.

mod server;
mod simulator;
