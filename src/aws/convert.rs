//! The SDK's plain values as ours.

use std::sync::Arc;

use crate::model::stack::Time;

/// Converts a timestamp. One that is missing becomes the start of 1970.
pub fn time(at: Option<aws_smithy_types::DateTime>) -> Time {
    at.and_then(|at| Time::from_timestamp(at.secs(), at.subsec_nanos()))
        .unwrap_or_default()
}

/// Takes empty text for absent, as AWS does.
pub fn present(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// As [`present`], for text that many copies of the model share.
pub fn shared(text: Option<String>) -> Option<Arc<str>> {
    present(text).map(Arc::from)
}
