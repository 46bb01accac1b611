//! Stops a sandbox's processes, and the clocks of its runs with them.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::backend::Enclosure;

/// The enclosure is told while the state is locked, so that no late word undoes a later change.
#[derive(Default)]
pub(crate) struct Freezer(watch::Sender<State>);

#[derive(Default)]
struct State {
    holders: u32,
    since: Option<Instant>,
    earlier: Duration,
}

impl Freezer {
    pub fn hold(&self, enclosure: &dyn Enclosure) {
        self.0.send_modify(|state| {
            state.holders += 1;
            state.since.get_or_insert_with(Instant::now);
            enclosure.freeze(true);
        });
    }

    pub fn release(&self, enclosure: &dyn Enclosure) {
        self.0.send_modify(|state| {
            state.holders -= 1;
            if let Some(since) = state.since.take_if(|_| state.holders == 0) {
                state.earlier += since.elapsed();
                enclosure.freeze(false);
            }
        });
    }

    pub fn is_frozen(&self) -> bool {
        self.0.borrow().holders > 0
    }

    pub async fn wait_until(&self, is_frozen: bool) {
        let mut changes = self.0.subscribe();
        let _ = changes.wait_for(|it| (it.holders > 0) == is_frozen).await;
    }

    pub fn time_frozen(&self) -> Duration {
        let state = self.0.borrow();
        state.earlier + state.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Passes on whether a throttle wants the code stopped or, while frozen, stops code that has
    /// arranged to be continued.
    pub fn pace(&self, enclosure: &dyn Enclosure, throttle: Option<bool>, cpu_used: Duration) {
        let state = self.0.borrow();
        let change = if state.holders > 0 {
            (cpu_used > enclosure.freeze_cost()).then_some(true)
        } else {
            throttle
        };
        if let Some(is_frozen) = change {
            enclosure.freeze(is_frozen);
        }
    }
}
