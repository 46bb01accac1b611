//! What a process applies to itself on entering a cell, before it runs anyone's code.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::process::{Resource, getrlimit};
use serde::{Deserialize, Serialize};

use crate::{Cell, Cgroup, Context, Error, landlock, sys};

/// Resource limits, as pairs of an `RLIMIT_*` number and a value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    pub rlimits: Vec<(u32, u64)>,
}

impl Confinement {
    /// `processes` is for hosts where no cgroup counts them.
    pub fn new(open_files: u32, file_bytes: u64, processes: Option<u32>) -> Self {
        // The kernel counts per user namespace, and init is one of that count.
        let processes = processes.map(|count| (Resource::Nproc, u64::from(count) + 1));
        let wanted = [
            (Resource::Nofile, u64::from(open_files)),
            (Resource::Fsize, file_bytes),
            (Resource::Core, 0),
            (Resource::Sigpending, 1024),
        ];
        let within_ours = |(resource, value): (Resource, u64)| {
            (
                resource as u32,
                value.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)),
            )
        };
        Self {
            rlimits: wanted
                .into_iter()
                .chain(processes)
                .map(within_ours)
                .collect(),
        }
    }

    /// For a process under gVisor, which counts `processes` exactly and has no limit on signals.
    pub fn under_gvisor(open_files: u32, file_bytes: u64, processes: u32) -> Self {
        let mut confinement = Self::new(open_files, file_bytes, None);
        let rlimits = &mut confinement.rlimits;
        rlimits.retain(|(resource, _)| *resource != Resource::Sigpending as u32);
        rlimits.push((Resource::Nproc as u32, processes.into()));
        confinement
    }

    /// A bound on memory that suits only programs that reserve no more than they use.
    pub fn limit_address_space(&mut self, bytes: u64) {
        self.rlimits.push((Resource::As as u32, bytes));
    }

    /// For a child of a cell's init, which has the cell's namespaces and seccomp filter already.
    pub(crate) fn apply(&self, files: &ConfinementFiles) -> Result<(), Error> {
        for door in &files.cgroups {
            rustix::io::write(door, b"0").context("join a cgroup")?;
        }
        rustix::process::setsid().context("start a session")?;
        sys::reset_signals().context("reset signals")?;
        for (resource, value) in &self.rlimits {
            sys::set_resource_limit(*resource, *value).context("set a resource limit")?;
        }
        files
            .landlock
            .iter()
            .try_for_each(|rules| sys::apply_landlock(rules.as_fd()))
            .context("apply Landlock")
    }
}

/// The descriptors that go with a [`Confinement`].
pub struct ConfinementFiles {
    /// Writing `0` to each joins the cell's cgroups.
    pub cgroups: Vec<OwnedFd>,
    pub landlock: Option<OwnedFd>,
}

impl ConfinementFiles {
    /// In the order in which they are sent.
    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.landlock.iter().chain(&self.cgroups).map(AsFd::as_fd)
    }

    pub(crate) fn from_received(
        mut files: impl Iterator<Item = OwnedFd>,
        has_landlock: bool,
    ) -> Self {
        Self {
            landlock: has_landlock.then(|| files.next()).flatten(),
            cgroups: files.collect(),
        }
    }

    pub fn open(cell: &Cell, cgroup: Option<&Cgroup>, writable: &[&str]) -> Result<Self, Error> {
        Ok(Self {
            cgroups: cgroup
                .map(Cgroup::open_doors)
                .transpose()?
                .unwrap_or_default(),
            landlock: landlock::ruleset(cell.files(), writable)?,
        })
    }
}
