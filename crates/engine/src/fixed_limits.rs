//! The limits that are fixed when a sandbox is made. The others are set when work starts in it.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use fumehood_types::{Limits, Restrictions};

pub(crate) static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));

/// How many threads a numerical library should use under these limits.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "cpus is small and positive"
)]
pub(crate) fn thread_count(cpus: f64, processes: u32) -> usize {
    (cpus.ceil() as usize)
        .min(processes as usize / 4)
        .clamp(1, *CORES)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct FixedLimits {
    pub cpus: f64,
    pub processes: u32,
    pub open_files: u32,
    pub disk_bytes: u64,
    /// The largest file that a process may write.
    pub file_bytes: u64,
    /// For a session, whose workspace is on disk.
    pub workspace_bytes: Option<u64>,
    pub restrictions: Restrictions,
}

impl FixedLimits {
    pub fn new(limits: &Limits, restrictions: Restrictions) -> Self {
        Self {
            cpus: limits.cpus,
            processes: limits.processes,
            open_files: limits.open_files,
            disk_bytes: limits.disk_bytes(),
            file_bytes: limits.disk_bytes(),
            workspace_bytes: None,
            restrictions,
        }
    }
}
