//! How long the operation that a write has started is waited for.

use tokio::time::Instant;

use crate::aws::{AwsError, ErrorKind, PATIENCE};
use crate::model::snapshot::Snapshot;
use crate::watch::Watch;

/// The wait for an operation's first event.
pub struct StartWait {
    since: Instant,
}

impl StartWait {
    /// Begins the wait, during which `watch` reads the stack more often.
    pub fn begin(watch: &Watch) -> Self {
        watch.expect_write();
        Self {
            since: Instant::now(),
        }
    }

    pub fn has_run_out(&self) -> bool {
        self.since.elapsed() >= PATIENCE
    }

    /// Fails if the operation had still not begun in the `last` snapshot.
    pub fn check(last: &Snapshot) -> Result<(), AwsError> {
        if last.is_awaiting {
            let message = "The stack has not moved for five minutes.";
            return Err(AwsError::new(ErrorKind::Unreachable, message));
        }
        Ok(())
    }
}
