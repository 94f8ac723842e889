//! Answers that take several calls, combined into a model. Nothing here writes.

mod account;
mod drift;
mod holdings;
mod predict;
mod proposal;
mod review;

pub use account::{each_page, hint_for};
pub use drift::drift;
pub use holdings::{Holding, created_since_stable, holdings};
pub use predict::predict;
pub use proposal::{Proposal, ProposalError, read_file, read_template, refused};
pub use review::review;
