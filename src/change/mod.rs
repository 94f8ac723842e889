//! What a deployment would change: change sets, their review and their risk. Pure: no IO, clock or SDK.

mod difference;
mod review;
mod risk;
mod set;

pub use difference::Difference;
pub use review::{Action, Change, Contents, Failure, Fate, Replacement, Review, Totals};
pub use risk::{Danger, Risk, holds_data};
pub use set::ChangeSet;
