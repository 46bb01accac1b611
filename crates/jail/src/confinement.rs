//! What a process applies to itself on entering a container, before it runs anyone's code.

use std::os::fd::AsFd;

use rustix::process::{Resource, getrlimit};
use serde::{Deserialize, Serialize};

use crate::{Cgroup, Container, Context, Descriptors, Error, landlock, sys};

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

    /// For a child of a container's init, which has the container's namespaces and seccomp filter
    /// already.
    pub(crate) fn apply(&self, files: &Descriptors) -> Result<(), Error> {
        for door in files.all("cgroup") {
            rustix::io::write(door, b"0").context("join a cgroup")?;
        }
        rustix::process::setsid().context("start a session")?;
        sys::reset_signals().context("reset signals")?;
        for (resource, value) in &self.rlimits {
            sys::set_resource_limit(*resource, *value).context("set a resource limit")?;
        }
        files
            .all("landlock")
            .try_for_each(|rules| sys::apply_landlock(rules.as_fd()))
            .context("apply Landlock")
    }
}

impl Container {
    /// Adds the descriptors that go with a [`Confinement`]: any number named `cgroup`, and
    /// `landlock` where the kernel has it.
    pub fn add_confinement(
        &self,
        files: &mut Descriptors,
        cgroup: Option<&Cgroup>,
        writable: &[&str],
    ) -> Result<(), Error> {
        if let Some(rules) = landlock::ruleset(self.files(), writable)? {
            files.add("landlock", rules);
        }
        cgroup.map_or(Ok(()), |cgroup| cgroup.add_doors(files))
    }
}
