//! A simulated AWS account behind the real wire protocol, for `cfntop demo`, tests and benchmarks.
//!
//! It shares no type with the rest of the crate, so one mistake cannot pass on both sides.
//! An operation is planned to its end when it starts, and a reply shows the plan up to the clock.

mod change_sets;
mod deploy;
mod evidence;
mod findings;
mod generate;
mod network;
mod recovery;
mod run;
mod scenario;
mod simulator;
mod stacks;
mod template;
mod truth;
mod undo;
mod wire;
mod world;

pub use generate::{Outcome, Shape};
pub use network::{Call, CallOutcome, Delivery, Network};
pub use scenario::{Scenario, ScenarioError};
pub use simulator::{Again, Simulator};
pub use truth::{EventTruth, StackTruth, Truth};
pub use wire::{Refusal, Response};

pub const ACCOUNT: &str = "123456789012";
pub const REGION: &str = "eu-west-1";
/// Planted wherever AWS returns something that must never be printed.
pub const SECRET: &str = "s3cr3t-never-print";
