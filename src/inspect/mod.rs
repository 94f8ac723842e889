//! Answers that take several calls, combined into a model. Nothing here writes.

mod predict;
mod proposal;
mod review;

pub use predict::predict;
pub use proposal::{Proposal, ProposalError, read_file, read_template, refused};
pub use review::review;
