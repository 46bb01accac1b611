//! What a container's own `/proc` says of its processes, and their usage where there is no cgroup.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use rustix::fs::{Dir, OFlags, fstat};
use serde::Deserialize;

use crate::Container;

#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessUsage {
    pub cpu_time: Duration,
    /// An upper bound: a page that processes share counts once for each.
    pub resident_bytes: u64,
    /// Not counting init.
    pub processes: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub struct ProcessInfo {
    pub pid: u32,
    pub session: u32,
    pub name: String,
    /// Dying, so that its memory is still charged but no longer shown.
    pub is_exiting: bool,
    pub resident_bytes: u64,
}

impl Container {
    /// Every process but init and those that are dead already.
    pub fn processes(&self) -> Vec<ProcessInfo> {
        const EXITING: u64 = 4;
        let describe = |pid| {
            let stat = self.read_process_file(pid, "stat").ok()?;
            let (head, rest) = stat.rsplit_once(')')?;
            let fields: Vec<_> = rest.split_whitespace().collect();
            let resident_bytes = self.resident_bytes(pid);
            (*fields.first()? != "Z" || resident_bytes > 0).then_some(())?;
            Some(ProcessInfo {
                pid,
                session: fields.get(3)?.parse().ok()?,
                name: head.split_once('(')?.1.to_owned(),
                is_exiting: resident_bytes == 0
                    && fields.get(6)?.parse::<u64>().ok()? & EXITING != 0,
                resident_bytes,
            })
        };
        self.process_ids()
            .unwrap_or_default()
            .into_iter()
            .filter(|pid| *pid != 1)
            .filter_map(describe)
            .collect()
    }

    /// The memory that would be freed if the process ended. Slow: walks page tables.
    pub fn private_bytes(&self, pid: u32) -> Option<u64> {
        Some(
            field(
                &self.read_process_file(pid, "smaps_rollup").ok()?,
                "Private_Dirty:",
            )? * 1024,
        )
    }

    pub fn process_usage(&self) -> io::Result<ProcessUsage> {
        let mut usage = ProcessUsage::default();
        if let Some(file) = self.guest_memory.get() {
            usage.resident_bytes = fstat(file)?.st_blocks.cast_unsigned() * 512;
        }
        let mut ticks = 0;
        for pid in self.process_ids()? {
            let Ok(stat) = self.read_process_file(pid, "stat") else {
                continue;
            };
            // The command name comes first and may hold anything, so count from its end.
            let fields = stat
                .rsplit(')')
                .next()
                .unwrap_or_default()
                .split_whitespace();
            // Own and reaped children's user and system time.
            ticks += fields
                .skip(11)
                .take(4)
                .filter_map(|text| text.parse::<u64>().ok())
                .sum::<u64>();
            if pid != 1 {
                usage.processes += 1;
                usage.resident_bytes += self.resident_bytes(pid);
            }
        }
        usage.cpu_time =
            Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second());
        Ok(usage)
    }

    /// Like `resident_bytes`, with shared pages split among their users. Slow: walks page tables.
    pub fn proportional_bytes(&self) -> io::Result<u64> {
        if self.guest_memory.get().is_some() {
            return Ok(self.process_usage()?.resident_bytes);
        }
        let of_process = |pid| {
            let rollup = self.read_process_file(pid, "smaps_rollup").ok()?;
            Some((field(&rollup, "Pss_Anon:")? + field(&rollup, "Pss_Shmem:")?) * 1024)
        };
        let processes = self.process_ids()?.into_iter().filter(|pid| *pid != 1);
        Ok(processes
            .map(|pid| of_process(pid).unwrap_or_else(|| self.resident_bytes(pid)))
            .sum())
    }

    fn resident_bytes(&self, pid: u32) -> u64 {
        let of_task = |name: &str| {
            let status = self.read_process_file(pid, name).ok()?;
            let shared = match self.guest_memory.get() {
                Some(_) => 0,
                None => field(&status, "RssShmem:")?,
            };
            Some((field(&status, "RssAnon:")? + shared) * 1024)
        };
        // A process whose first thread has exited shows its memory only through the others.
        let of_any_thread = || {
            let threads = self.numbered_entries(&format!("/proc/{pid}/task")).ok()?;
            threads
                .into_iter()
                .find_map(|thread| of_task(&format!("task/{thread}/status")))
        };
        of_task("status").or_else(of_any_thread).unwrap_or(0)
    }

    pub(crate) fn process_ids(&self) -> io::Result<Vec<u32>> {
        self.numbered_entries("/proc")
    }

    pub(crate) fn numbered_entries(&self, path: &str) -> io::Result<Vec<u32>> {
        let folder = Dir::new(
            self.files()
                .open(path, OFlags::RDONLY | OFlags::DIRECTORY)?,
        )?;
        Ok(folder
            .filter_map(|entry| entry.ok()?.file_name().to_str().ok()?.parse().ok())
            .collect())
    }

    pub(crate) fn read_process_file(&self, pid: u32, name: &str) -> io::Result<String> {
        let mut bytes = Vec::with_capacity(4096);
        File::from(
            self.files()
                .open(format!("/proc/{pid}/{name}"), OFlags::RDONLY)?,
        )
        .read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// The number after `key`, in a file with one key and value a line.
pub(crate) fn field(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == key).then(|| words.next()?.parse().ok())?
    })
}
