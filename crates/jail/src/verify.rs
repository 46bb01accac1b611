//! Confirms, from the kernel's own records, that a new process is confined before it gets any work.

use std::sync::LazyLock;

use rustix::fs::{AtFlags, fstat, statat};

use crate::messages::NAMESPACES;
use crate::procfs::field;
use crate::{Cgroup, Container, Context, Descriptors, Error};

const FILTERS: &str = "Seccomp_filters:";

/// Those of Docker or a systemd unit, which every process of the jail inherits.
static INHERITED_FILTERS: LazyLock<Option<u64>> =
    LazyLock::new(|| field(&std::fs::read_to_string("/proc/self/status").ok()?, FILTERS));

/// Where a process comes from, which decides how many seccomp filters it has.
#[derive(Clone, Copy)]
pub enum Origin {
    Init,
    ForkServer { is_restricted: bool },
}

impl Origin {
    fn filters(self) -> u64 {
        match self {
            // The allow-list and the container's.
            Self::Init => 2,
            // Also the fork server's, and perhaps the profile's.
            Self::ForkServer { is_restricted } => 3 + u64::from(is_restricted),
        }
    }
}

impl Container {
    /// `namespaces` are from [`Container::open_namespaces`].
    pub fn verify_confined(
        &self,
        pid: u32,
        origin: Origin,
        namespaces: &Descriptors,
        cgroup: Option<&Cgroup>,
    ) -> Result<(), Error> {
        const INSPECT: &str = "inspect the sandbox's process";
        let status = self.read_process_file(pid, "status").context(INSPECT)?;
        let inherited = INHERITED_FILTERS
            .ok_or_else(|| Error::Unconfined("the kernel does not count its filters".into()))?;
        let expected = [
            ("CapPrm:", 0),
            ("CapBnd:", 0),
            ("NoNewPrivs:", 1),
            (FILTERS, inherited + origin.filters()),
        ];
        for (key, value) in expected {
            if field(&status, key) != Some(value) {
                return Err(Error::Unconfined(format!("{key} is not {value}")));
            }
        }

        let entered = self.files().open_folder(&format!("/proc/{pid}/ns"));
        let entered = entered.context(INSPECT)?;
        for name in NAMESPACES {
            let namespace = namespaces.all(name).next().ok_or(Error::Malformed)?;
            let theirs = statat(&entered, name, AtFlags::empty()).context(INSPECT)?;
            let containers = fstat(namespace).context(INSPECT)?;
            if (theirs.st_dev, theirs.st_ino) != (containers.st_dev, containers.st_ino) {
                return Err(Error::Unconfined(format!(
                    "it is outside the sandbox's {name} namespace"
                )));
            }
        }

        if let Some(cgroup) = cgroup
            && !cgroup.is_joined(&self.read_process_file(pid, "cgroup").context(INSPECT)?)
        {
            return Err(Error::Unconfined(
                "it is outside the sandbox's cgroup".into(),
            ));
        }
        Ok(())
    }
}
