//! What a run may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Message, msg};

pub const KIB: u64 = 1024;
pub const MIB: u64 = 1024 * KIB;

/// The limits in force for one run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Limits {
    /// Wall-clock time.
    #[serde(serialize_with = "without_needless_fraction")]
    pub timeout_seconds: f64,
    /// Memory of all processes together, not counting files.
    pub memory_mib: u32,
    /// CPU time of all processes together.
    #[serde(serialize_with = "without_needless_fraction")]
    pub cpu_seconds: f64,
    /// How many cores' worth of CPU may be used at once.
    #[serde(serialize_with = "without_needless_fraction")]
    pub cpus: f64,
    /// Processes and threads.
    pub processes: u32,
    /// Open files of each process.
    pub open_files: u32,
    /// `/tmp` and `/dev/shm`, and outside a session `/workspace` too.
    pub disk_mib: u32,
    /// A session's `/workspace`, with its volumes.
    pub workspace_mib: u32,
    /// Each of stdout, stderr, the value and the displays.
    pub output_kib: u32,
    /// Files returned.
    pub artifact_count: u32,
    /// The largest file returned.
    pub artifact_mib: u32,
    /// All files returned.
    pub artifact_total_mib: u32,
}

impl Limits {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout_seconds)
    }

    pub fn cpu_time(&self) -> Duration {
        Duration::from_secs_f64(self.cpu_seconds)
    }

    pub fn memory_bytes(&self) -> u64 {
        u64::from(self.memory_mib) * MIB
    }

    pub fn disk_bytes(&self) -> u64 {
        u64::from(self.disk_mib) * MIB
    }

    pub fn workspace_bytes(&self) -> u64 {
        u64::from(self.workspace_mib) * MIB
    }

    pub fn output_bytes(&self) -> usize {
        self.output_kib as usize * 1024
    }

    /// One sentence for a person or a model: which limit was reached, and what to do.
    pub fn explain(&self, limit: LimitName) -> Message {
        match limit {
            LimitName::TimeoutSeconds => msg!("run-timeout", seconds = self.timeout_seconds),
            LimitName::MemoryMib => msg!("run-out-of-memory", mib = self.memory_mib),
            LimitName::CpuSeconds => msg!("run-cpu-limit", seconds = self.cpu_seconds),
            LimitName::Processes => msg!("run-process-limit", max = self.processes),
            LimitName::OpenFiles => msg!("run-open-file-limit", max = self.open_files),
            LimitName::WorkspaceMib => msg!("run-workspace-limit", mib = self.workspace_mib),
            LimitName::DiskMib => msg!("run-disk-limit", mib = self.disk_mib),
        }
    }
}

/// A limit that can end a run, under its name in `limits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum LimitName {
    TimeoutSeconds,
    MemoryMib,
    CpuSeconds,
    Processes,
    OpenFiles,
    DiskMib,
    WorkspaceMib,
}

/// Writes 30 rather than 30.0, which clients with an integer field would refuse.
#[expect(
    clippy::trivially_copy_pass_by_ref,
    reason = "serde fixes the signature"
)]
#[expect(
    clippy::cast_possible_truncation,
    reason = "only whole numbers are cast"
)]
fn without_needless_fraction<S: serde::Serializer>(
    number: &f64,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    if number.fract() == 0.0 {
        serializer.serialize_i64(*number as i64)
    } else {
        serializer.serialize_f64(*number)
    }
}
