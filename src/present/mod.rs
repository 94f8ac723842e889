//! Models as toned lines, for the monitor and the commands alike.

mod review;
mod review_values;

pub use review::{change_set, review};
