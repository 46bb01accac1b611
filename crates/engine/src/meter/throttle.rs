//! Holds a CPU share by stopping the sandbox whenever it is ahead.

use std::time::{Duration, Instant};

/// For how many seconds a sandbox may use its share in advance.
const BURST: f64 = 0.1;

pub(super) struct Throttle {
    cpus: f64,
    /// The seconds of CPU that the sandbox had left at `updated`.
    credit: f64,
    updated: Instant,
}

impl Throttle {
    pub fn new(cpus: f64) -> Self {
        Self {
            cpus,
            credit: BURST * cpus,
            updated: Instant::now(),
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.credit < 0.0
    }

    /// Takes what was `used` since the last call. Says whether to stop the sandbox or continue it.
    pub fn update(&mut self, used: Duration) -> Option<bool> {
        let was_stopping = self.is_stopping();
        let elapsed = std::mem::replace(&mut self.updated, Instant::now()).elapsed();
        let earned = elapsed.as_secs_f64() * self.cpus;
        self.credit = (self.credit + earned - used.as_secs_f64()).min(BURST * self.cpus);
        // Repeated while ahead, because the code can arrange to be continued.
        (was_stopping || self.is_stopping()).then_some(self.is_stopping())
    }
}
