//! What one sandbox or worker holds in the kernel and on the host.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use fumehood_jail::{Cell, CellSpec, Cgroup, Cgroups, Confinement};
use fumehood_types::Limits;
use parking_lot::Mutex;

use crate::Error;
use crate::inputs::StagedInputs;
use crate::runtime::{LiveJail, Runtime};

static CORES: LazyLock<usize> =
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

/// The limits that are fixed when an enclosure is made.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub cpus: f64,
    pub processes: u32,
    pub open_files: u32,
    pub disk_bytes: u64,
}

impl From<&Limits> for Shape {
    fn from(limits: &Limits) -> Self {
        Self {
            cpus: limits.cpus,
            processes: limits.processes,
            open_files: limits.open_files,
            disk_bytes: limits.disk_bytes(),
        }
    }
}

/// The fields are released in this order.
pub(crate) struct Enclosure {
    pub cell: Cell,
    pub cgroup: Option<Cgroup>,
    pub inputs: Mutex<Option<StagedInputs>>,
    pub live: Arc<LiveJail>,
    pub runtime: Arc<Runtime>,
}

impl Enclosure {
    /// Blocks.
    pub fn create(
        runtime: &Arc<Runtime>,
        live: Arc<LiveJail>,
        shape: Shape,
    ) -> Result<Self, Error> {
        let host = &runtime.host;
        let cgroup = host
            .cgroups()
            .map(|cgroups| limited_cgroup(cgroups, shape))
            .transpose()?;
        let cell = live.jail.create_cell(CellSpec {
            disk_bytes: shape.disk_bytes,
            syscalls: host.syscall_policy(),
        })?;
        Ok(Self {
            cell,
            cgroup,
            inputs: Mutex::new(None),
            live,
            runtime: Arc::clone(runtime),
        })
    }

    pub fn confinement(&self, shape: Shape, file_bytes: u64) -> Confinement {
        let uncounted_processes = self.cgroup.is_none().then_some(shape.processes);
        Confinement::new(shape.open_files, file_bytes, uncounted_processes)
    }
}

fn limited_cgroup(cgroups: &Cgroups, shape: Shape) -> Result<Cgroup, Error> {
    let cgroup = cgroups.create()?;
    cgroup.limit_processes(shape.processes)?;
    // Version 1 refuses a share above that of an ancestor, which then binds anyway.
    match cgroup.limit_cpu_share(shape.cpus) {
        Err(error) if thread_count(shape.cpus, u32::MAX) < *CORES => Err(error.into()),
        _ => Ok(cgroup),
    }
}

/// An enclosure whose release, which waits for the kernel, happens off the async threads.
pub(crate) struct Deferred(Option<Arc<Enclosure>>);

impl From<Enclosure> for Deferred {
    fn from(enclosure: Enclosure) -> Self {
        Self(Some(Arc::new(enclosure)))
    }
}

impl std::ops::Deref for Deferred {
    type Target = Arc<Enclosure>;

    fn deref(&self) -> &Self::Target {
        self.0.as_ref().expect("taken only when dropped")
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        self.cell.kill();
        let enclosure = self.0.take();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(move || drop(enclosure));
        }
    }
}
