//! The server's time, learned from the Date header of its replies. Bastions' clocks drift.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use aws_smithy_async::time::TimeSource;
use chrono::{TimeDelta, Utc};
use tokio::time::Instant;

use crate::stack::Time;

#[derive(Clone, Debug)]
pub struct Clock {
    origin: Instant,
    /// What the server's clock read at `origin`.
    reading: Arc<Mutex<Time>>,
}

impl Clock {
    pub fn new() -> Self {
        Self { origin: Instant::now(), reading: Arc::new(Mutex::new(Utc::now())) }
    }

    pub fn now(&self) -> Time {
        *self.reading.lock().unwrap_or_else(PoisonError::into_inner) + self.origin.elapsed()
    }

    /// A reply dated `date` has just arrived for a request that left at `sent`. The header drops
    /// fractions of a second, so it gives bounds, and the clock moves only if it is outside them.
    pub fn observe(&self, date: Time, sent: Instant) {
        let earliest = date - self.origin.elapsed();
        let latest = date + TimeDelta::seconds(1) - (sent - self.origin);
        let mut reading = self.reading.lock().unwrap_or_else(PoisonError::into_inner);
        *reading = (*reading).clamp(earliest, latest);
    }
}

/// Requests are signed with this time too, so a wrong local clock costs one retry.
impl TimeSource for Clock {
    fn now(&self) -> SystemTime {
        Clock::now(self).into()
    }
}
