//! Notices which inputs the code opens. The kernel reports it, so the code cannot say otherwise.

use std::collections::HashSet;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;

use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};

/// Closing a queue waits for the kernel, so they are reused. Each run has its own, so that a
/// flood of events spoils only that run's record.
static IDLE_QUEUES: Mutex<Vec<OwnedFd>> = Mutex::new(Vec::new());
const MAX_IDLE_QUEUES: usize = 16;

pub(crate) struct ReadWatch {
    queue: Option<OwnedFd>,
    watch: i32,
    opened: HashSet<String>,
    missed_events: bool,
}

impl ReadWatch {
    /// Watching the folder, not the files, tells apart two runs that share an upload.
    /// `None` when the user's inotify limits are used up.
    pub fn start(folder: &Path) -> Option<Self> {
        let idle = IDLE_QUEUES.lock().pop();
        let queue =
            idle.or_else(|| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok())?;
        let watch = inotify::add_watch(&queue, folder, WatchFlags::OPEN).ok()?;
        Some(Self {
            queue: Some(queue),
            watch,
            opened: HashSet::new(),
            missed_events: false,
        })
    }

    /// `None` if it cannot be known.
    pub fn was_opened(&self, name: &str) -> Option<bool> {
        let seen = self.opened.contains(name);
        (seen || !self.missed_events).then_some(seen)
    }

    /// Call once the code has stopped; the queue holds 16,384 events by default.
    pub fn catch_up(&mut self) {
        let Some(queue) = &self.queue else { return };
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut events = Reader::new(queue, &mut buffer);
        while let Ok(event) = events.next() {
            self.missed_events |= event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            if event.wd() == self.watch
                && let Some(name) = event.file_name()
            {
                self.opened.insert(name.to_string_lossy().into_owned());
            }
        }
    }
}

impl Drop for ReadWatch {
    fn drop(&mut self) {
        if let Some(queue) = &self.queue {
            let _ = inotify::remove_watch(queue, self.watch);
        }
        self.catch_up();
        let mut idle = IDLE_QUEUES.lock();
        if idle.len() < MAX_IDLE_QUEUES {
            idle.extend(self.queue.take());
        }
    }
}
