//! A reader for whom a command waits, so that none of its output is missed.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::{Command, CommandEvent};

/// A command goes on without a follower that has read nothing for this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Follower {
    command: Arc<Command>,
    position: Arc<AtomicU64>,
}

impl Follower {
    pub(super) fn new(command: &Arc<Command>, followers: &Followers, position: u64) -> Self {
        let position = Arc::new(AtomicU64::new(position));
        let mut all = followers.0.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&position));
        Self {
            command: Arc::clone(command),
            position,
        }
    }

    /// `None` stands for output that was dropped while this follower stalled.
    pub async fn next(&mut self) -> Option<CommandEvent> {
        let seen = self.position.load(Ordering::Relaxed);
        let event = self.command.next_event(seen).await;
        let CommandEvent::Output(chunk) = &event else {
            return Some(event);
        };
        let is_next = chunk.position == seen + 1;
        let reached = chunk.position - u64::from(!is_next);
        self.position.store(reached, Ordering::Relaxed);
        is_next.then_some(event)
    }
}

/// The last chunk that each has read.
#[derive(Default)]
pub(super) struct Followers(parking_lot::Mutex<Vec<Weak<AtomicU64>>>);

impl Followers {
    /// Whether to leave the command's output unread for now. `kept_up` is when they last did.
    pub fn need_time(&self, kept_up: &mut Instant, is_far_behind: impl Fn(u64) -> bool) -> bool {
        let all = self.0.lock();
        let positions = all.iter().filter_map(Weak::upgrade);
        let slowest = positions.map(|at| at.load(Ordering::Relaxed)).min();
        drop(all);
        if slowest.is_some_and(is_far_behind) {
            return kept_up.elapsed() < STALL_TIMEOUT;
        }
        *kept_up = Instant::now();
        false
    }
}
