//! Stops a sandbox's processes, and the clocks of its runs with them.

use std::sync::Weak;
use std::time::{Duration, Instant};

use fumehood_jail::Target;
use rustix::process::Signal;

use crate::enclosure::Enclosure;

/// A guest kernel spends up to this on stopping its processes, which is no reason to do so again.
const COST_OF_A_SIGNAL: Duration = Duration::from_millis(3);

/// Signals are sent while this is locked, so that no late one undoes a later change.
#[derive(Default)]
pub(crate) struct Freezer {
    holders: u32,
    since: Option<Instant>,
    earlier: Duration,
}

impl Freezer {
    pub fn is_frozen(&self) -> bool {
        self.holders > 0
    }
}

/// The sandbox goes on when the last of these is dropped.
pub struct Frozen(Weak<Enclosure>);

impl Frozen {
    pub(crate) fn begin(enclosure: Weak<Enclosure>) -> Self {
        if let Some(enclosure) = enclosure.upgrade() {
            enclosure.freezer.send_modify(|freezer| {
                freezer.holders += 1;
                freezer.since.get_or_insert_with(Instant::now);
                enclosure.signal(Target::All, Signal::STOP);
            });
        }
        Self(enclosure)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        let Some(enclosure) = self.0.upgrade() else {
            return;
        };
        enclosure.freezer.send_modify(|freezer| {
            freezer.holders -= 1;
            if freezer.holders == 0 {
                freezer.earlier += freezer
                    .since
                    .take()
                    .map(|since| since.elapsed())
                    .unwrap_or_default();
                enclosure.signal(Target::All, Signal::CONT);
            }
        });
    }
}

impl Enclosure {
    pub fn is_frozen(&self) -> bool {
        self.freezer.borrow().is_frozen()
    }

    pub async fn thawed(&self) {
        let _ = self
            .freezer
            .subscribe()
            .wait_for(|freezer| !freezer.is_frozen())
            .await;
    }

    fn time_frozen(&self) -> Duration {
        let freezer = self.freezer.borrow();
        freezer.earlier
            + freezer
                .since
                .map(|since| since.elapsed())
                .unwrap_or_default()
    }

    /// Sends a throttle's signal or, while frozen, stops code that has arranged to be continued.
    pub fn pace(&self, throttle: Option<Signal>, cpu_used: Duration) {
        let has_used_cpu = cpu_used
            > self
                .kernel
                .as_ref()
                .map_or(Duration::ZERO, |_| COST_OF_A_SIGNAL);
        let freezer = self.freezer.borrow();
        let signal = if freezer.is_frozen() {
            has_used_cpu.then_some(Signal::STOP)
        } else {
            throttle
        };
        if let Some(signal) = signal {
            self.signal(Target::All, signal);
        }
    }
}

/// Measures the time during which a sandbox was not frozen.
pub(crate) struct Clock<'a> {
    enclosure: &'a Enclosure,
    started: Instant,
    frozen_before: Duration,
}

impl<'a> Clock<'a> {
    pub fn start(enclosure: &'a Enclosure) -> Self {
        Self {
            enclosure,
            frozen_before: enclosure.time_frozen(),
            started: Instant::now(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        (self.started.elapsed() + self.frozen_before).saturating_sub(self.enclosure.time_frozen())
    }
}
