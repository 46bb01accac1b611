//! The size limit of a workspace: the file system's where it has project quotas, else polling.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, openat2, statat};
use rustix::io::Errno;

use super::SessionRules;
use crate::folders::{BYTES_PER_ENTRY, unlock};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// Measuring takes at most one part in this many of the time.
const PAUSE_PER_COST: u32 = 20;
/// How long code that is over the limit has to stop writing.
const GRACE: Duration = Duration::from_millis(1500);
/// A workspace that takes less to measure is measured after every run too.
const CHEAP_MEASUREMENT: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Fine,
    /// Over the limit and growing.
    Over,
    /// Still growing after its warning, or far over.
    Runaway,
}

pub(super) struct DiskMeter {
    rules: SessionRules,
    limit: u64,
    last_used: u64,
    over_since: Option<Instant>,
    cost: Duration,
    next_due: Instant,
}

impl DiskMeter {
    pub fn new(rules: SessionRules, limit: u64) -> Self {
        Self {
            rules,
            limit,
            last_used: 0,
            over_since: None,
            cost: Duration::ZERO,
            next_due: Instant::now(),
        }
    }

    pub fn is_due(&self, has_ended: bool) -> bool {
        let is_cheap = has_ended && self.cost < CHEAP_MEASUREMENT;
        self.rules.polls_disk && (is_cheap || self.next_due <= Instant::now())
    }

    /// Blocks. Counts no further than is needed to judge.
    pub fn used(&self) -> u64 {
        let enough = self.limit.saturating_mul(16);
        let sizes = self.rules.folders.iter().map(|it| measure(it, enough));
        sizes.map(|size| size.unwrap_or(enough)).sum()
    }

    /// Blocks. Code may go on while over the limit, so long as it does not add to it.
    pub fn judge(&mut self) -> Verdict {
        let started = Instant::now();
        let used = self.used();
        self.cost = started.elapsed();
        self.next_due = Instant::now() + (self.cost * PAUSE_PER_COST).max(SHORTEST_PAUSE);
        let before = std::mem::replace(&mut self.last_used, used);
        let is_beyond_counting = used >= self.limit.saturating_mul(16);
        if used <= self.limit || (used <= before && !is_beyond_counting) {
            self.over_since = None;
            return Verdict::Fine;
        }
        let is_past_grace = self.over_since.get_or_insert(started).elapsed() > GRACE;
        if is_past_grace || before > self.limit.saturating_mul(2) {
            Verdict::Runaway
        } else {
            Verdict::Over
        }
    }
}

/// Fails on a tree that is arranged so that it cannot be measured.
fn measure(root: &Path, enough: u64) -> io::Result<u64> {
    let root = fs::File::open(root)?;
    let mut total = 0;
    let mut folders = vec![PathBuf::from(".")];
    while total < enough
        && let Some(path) = folders.pop()
    {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let beneath = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        let mut folder = match openat2(&root, &path, flags, Mode::empty(), beneath) {
            // It was removed or replaced since it was listed.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => continue,
            opened => Dir::new(opened?)?,
        };
        while total < enough
            && let Some(Ok(entry)) = folder.read()
        {
            let name = entry.file_name();
            let Ok(status) = statat(folder.fd()?, name, AtFlags::SYMLINK_NOFOLLOW) else {
                continue;
            };
            if name == c"." || name == c".." {
                continue;
            }
            if FileType::from_raw_mode(status.st_mode) == FileType::Directory {
                let name = OsStr::from_bytes(name.to_bytes());
                // Without root, a folder that its owner has locked could hide any amount.
                if status.st_mode & 0o500 != 0o500 {
                    unlock(folder.fd()?, name);
                }
                folders.push(path.join(name));
            }
            total += (status.st_blocks.cast_unsigned() * 512).max(BYTES_PER_ENTRY);
        }
    }
    Ok(total)
}
