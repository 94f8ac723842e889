//! An operation as a file: the incident report, its JSON form, and reading saved events back.

mod replay;
mod saved;

pub use replay::Replay;
pub use saved::OpenError;
