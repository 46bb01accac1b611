//! One sandbox's cgroup: its limits and its counters.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::CgroupVersion::{V1, V2};
use super::{CgroupVersion, Folders, read, remove, write};
use crate::procfs::field;
use crate::{Context, Descriptors, Error};

const CPU_PERIOD: Duration = Duration::from_millis(100);

/// Removed when dropped, which must come after its processes were killed.
pub struct Cgroup {
    version: CgroupVersion,
    folders: Folders,
}

impl Cgroup {
    pub(super) fn create(version: CgroupVersion, folders: Folders) -> Result<Self, Error> {
        let group = Self { version, folders };
        for folder in group.folders.distinct() {
            fs::create_dir(folder)
                .context(format_args!("create the cgroup {}", folder.display()))?;
        }
        // The file is absent where the kernel has no swap.
        let swap = group.folders.memory.join("memory.swap.max");
        if version == V2 && swap.exists() {
            write(&swap, "0")?;
        }
        Ok(group)
    }

    /// Adds the files through which a single-threaded process joins, by writing `0`.
    pub(crate) fn add_doors(&self, files: &mut Descriptors) -> Result<(), Error> {
        // Moving one thread avoids a global lock that can take tens of milliseconds.
        let door = self.pick("tasks", "cgroup.procs");
        for folder in self.folders.distinct() {
            let opened = fs::OpenOptions::new().write(true).open(folder.join(door));
            files.add("cgroup", opened.context("open a cgroup")?);
        }
        Ok(())
    }

    /// Whether a process with this `/proc/PID/cgroup` is a member in every hierarchy.
    pub(crate) fn is_joined(&self, membership: &str) -> bool {
        // The instance's name and the group's number, which no other cgroup has together.
        let folder = &self.folders.memory;
        let own = folder.ancestors().nth(2).map(|up| folder.strip_prefix(up));
        let Some(Ok(own)) = own else { return false };
        let lines = membership.lines();
        let joined = lines.filter(|line| Path::new(line).ends_with(own));
        joined.count() == self.folders.distinct().len()
    }

    pub fn limit_memory(&self, bytes: u64) -> Result<(), Error> {
        let file = self.pick("memory.limit_in_bytes", "memory.max");
        write(&self.folders.memory.join(file), bytes.to_string())
    }

    pub fn limit_processes(&self, count: u32) -> Result<(), Error> {
        write(&self.folders.pids.join("pids.max"), count.to_string())
    }

    /// Does nothing without the `cpu` controller.
    pub fn limit_cpu_share(&self, cpus: f64) -> Result<(), Error> {
        let Some(folder) = &self.folders.cpu else {
            return Ok(());
        };
        let quota = CPU_PERIOD.mul_f64(cpus).as_micros();
        write(
            &folder.join(self.pick("cpu.cfs_quota_us", "cpu.max")),
            quota.to_string(),
        )
    }

    pub fn cpu_time(&self) -> Result<Duration, Error> {
        let folder = &self.folders.accounting;
        Ok(match self.version {
            V1 => Duration::from_nanos(number(&folder.join("cpuacct.usage"))?),
            V2 => Duration::from_micros(counter(&folder.join("cpu.stat"), "usage_usec")?),
        })
    }

    /// Everything charged, including files and caches. Cheap to read.
    pub fn charged_bytes(&self) -> Result<u64, Error> {
        number(
            &self
                .folders
                .memory
                .join(self.pick("memory.usage_in_bytes", "memory.current")),
        )
    }

    /// Anonymous and shared memory, which includes files on a tmpfs.
    pub fn unreclaimable_bytes(&self) -> Result<u64, Error> {
        let statistics = read(&self.folders.memory.join("memory.stat"))?;
        Ok([self.pick("rss", "anon"), "shmem"]
            .into_iter()
            .filter_map(|key| field(&statistics, key))
            .sum())
    }

    /// `None` on version 2 before Linux 5.19.
    pub fn peak_bytes(&self) -> Option<u64> {
        number(
            &self
                .folders
                .memory
                .join(self.pick("memory.max_usage_in_bytes", "memory.peak")),
        )
        .ok()
    }

    pub fn out_of_memory_kills(&self) -> Result<u64, Error> {
        counter(
            &self
                .folders
                .memory
                .join(self.pick("memory.oom_control", "memory.events")),
            "oom_kill",
        )
    }

    /// Processes and threads.
    pub fn task_count(&self) -> Result<u64, Error> {
        number(&self.folders.pids.join("pids.current"))
    }

    pub fn refused_forks(&self) -> Result<u64, Error> {
        counter(&self.folders.pids.join("pids.events"), "max")
    }

    fn pick(&self, in_v1: &'static str, in_v2: &'static str) -> &'static str {
        match self.version {
            V1 => in_v1,
            V2 => in_v2,
        }
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        for folder in self.folders.distinct() {
            // What remains goes with the instance's folder.
            let _ = remove(folder);
        }
    }
}

fn number(file: &Path) -> Result<u64, Error> {
    read(file)?
        .trim()
        .parse()
        .map_err(std::io::Error::other)
        .context(format_args!("parse {}", file.display()))
}

fn counter(file: &Path, key: &str) -> Result<u64, Error> {
    Ok(field(&read(file)?, key).unwrap_or(0))
}
