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

/// Which inputs a run opened.
#[derive(Debug, Default)]
pub struct Reads {
    opened: HashSet<String>,
    is_complete: bool,
}

impl Reads {
    /// By the input's name in `input/`. `None` if it cannot be known.
    pub fn was_opened(&self, name: &str) -> Option<bool> {
        let seen = self.opened.contains(name);
        (seen || self.is_complete).then_some(seen)
    }
}

pub(crate) struct ReadWatch {
    queue: Option<OwnedFd>,
    watch: i32,
    reads: Reads,
}

impl ReadWatch {
    /// Watching the folder, not the files, tells apart two runs that share an upload. Nothing
    /// is learnt when the user's inotify limits are used up. Where the watch `misses_opens`, a
    /// read still shows, but a quiet file may have been mapped.
    pub fn start(folder: Option<&Path>, misses_opens: bool) -> Self {
        let mut events = WatchFlags::OPEN;
        events.set(WatchFlags::ACCESS, misses_opens);
        let started = folder.and_then(|folder| {
            let idle = IDLE_QUEUES.lock().pop();
            let queue =
                idle.or_else(|| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok())?;
            Some((inotify::add_watch(&queue, folder, events).ok()?, queue))
        });
        let (watch, queue) = started.unzip();
        Self {
            reads: Reads {
                opened: HashSet::new(),
                is_complete: queue.is_some() && !misses_opens,
            },
            queue,
            watch: watch.unwrap_or(0),
        }
    }

    pub fn finish(mut self) -> Reads {
        self.catch_up();
        std::mem::take(&mut self.reads)
    }

    /// Ends the watch first, so that the queue empties even while the code goes on.
    fn catch_up(&mut self) {
        let Some(queue) = &self.queue else { return };
        let _ = inotify::remove_watch(queue, self.watch);
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut events = Reader::new(queue, &mut buffer);
        while let Ok(event) = events.next() {
            self.reads.is_complete &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            if event.wd() == self.watch
                && let Some(name) = event.file_name()
            {
                self.reads
                    .opened
                    .insert(name.to_string_lossy().into_owned());
            }
        }
    }
}

impl Drop for ReadWatch {
    fn drop(&mut self) {
        self.catch_up();
        let mut idle = IDLE_QUEUES.lock();
        if idle.len() < MAX_IDLE_QUEUES {
            idle.extend(self.queue.take());
        }
    }
}
