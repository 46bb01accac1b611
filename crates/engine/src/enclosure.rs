//! What one sandbox or worker holds in the kernel and on the host.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use fumehood_jail::{
    Access, Cell, CellSpec, Cgroup, Cgroups, Confinement, Context, restriction_filter,
};
use fumehood_types::{Isolation, Limits, Restrictions, Writable};
use parking_lot::Mutex;

use crate::Error;
use crate::error::blocking;
use crate::freezer::Freezer;
use crate::guest_kernel::{GuestKernel, host_tasks};
use crate::inputs::StagedInputs;
use crate::meter::Reading;
use crate::runtime::{LiveJail, Runtime};
use crate::sandbox::WORKSPACE;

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

/// The limits that are fixed when an enclosure is made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Shape {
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

impl Shape {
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

/// A host folder that appears as `/workspace/NAME`.
#[derive(Clone, Debug)]
pub struct Mount {
    pub name: String,
    pub source: std::path::PathBuf,
    pub writable: bool,
}

/// The fields are released in this order.
pub(crate) struct Enclosure {
    pub cell: Cell,
    /// `None` where the host's kernel runs the code.
    pub kernel: Option<GuestKernel>,
    pub cgroup: Option<Cgroup>,
    pub inputs: Mutex<Option<StagedInputs>>,
    /// The names in the workspace that are mounts.
    pub mounted: Mutex<Vec<String>>,
    pub shape: Shape,
    pub freezer: tokio::sync::watch::Sender<Freezer>,
    pub live: Arc<LiveJail>,
    pub runtime: Arc<Runtime>,
}

impl Enclosure {
    /// Blocks.
    pub fn create(runtime: &Arc<Runtime>, shape: Shape) -> Result<Self, Error> {
        let (host, live) = (&runtime.host, runtime.jail(shape.restrictions.isolation)?);
        let cgroup = host.cgroups().map(Cgroups::create).transpose()?;
        let cell = live.jail.create_cell(CellSpec {
            disk_bytes: shape.disk_bytes,
            syscalls: host.syscall_policy(),
            restrictions: shape.restrictions,
        })?;
        let (kernel, tasks) = match shape.restrictions.isolation {
            Isolation::Namespaces => (None, shape.processes),
            Isolation::Gvisor => (
                Some(GuestKernel::start(runtime, &cell, cgroup.as_ref(), shape)?),
                host_tasks(shape.processes),
            ),
        };
        // Only now, so that a small share does not slow a kernel's start.
        if let Some(cgroup) = &cgroup {
            limit_cgroup(cgroup, tasks, shape.cpus)?;
        }
        let enclosure = Self {
            cell,
            kernel,
            cgroup,
            inputs: Mutex::new(None),
            mounted: Mutex::default(),
            shape,
            freezer: tokio::sync::watch::Sender::default(),
            live,
            runtime: Arc::clone(runtime),
        };
        enclosure.discount_memory();
        Ok(enclosure)
    }

    /// Leaves what a guest kernel holds by now out of the memory limit, as a fork server's pages
    /// are. Call only before the sandbox has any code.
    pub fn discount_memory(&self) {
        if let Some(kernel) = &self.kernel {
            kernel.count_as_own(Reading::take(self, 0).held_bytes);
        }
    }

    /// Sets the hard limit, where there is a cgroup.
    pub fn limit_memory(&self, bytes: u64) -> Result<(), Error> {
        let allowance = self.kernel.as_ref().map_or(0, GuestKernel::allowance);
        let limit = |cgroup: &Cgroup| cgroup.limit_memory(bytes + allowance);
        Ok(self.cgroup.iter().try_for_each(limit)?)
    }

    pub fn confinement(&self) -> Confinement {
        let Shape {
            open_files,
            file_bytes,
            processes,
            ..
        } = self.shape;
        if self.kernel.is_some() {
            return Confinement::under_gvisor(open_files, file_bytes, processes);
        }
        Confinement::new(
            open_files,
            file_bytes,
            self.cgroup.is_none().then_some(processes),
        )
    }

    /// The profile's seccomp program in hexadecimal, if it has one.
    pub fn restriction(&self, becomes_node: bool) -> Result<Option<String>, Error> {
        let restrictions = self.shape.restrictions;
        if !restrictions.narrow_system_calls() {
            return Ok(None);
        }
        let filter = restriction_filter(restrictions, becomes_node)?;
        Ok(Some(hex::encode(filter.to_bytes())))
    }

    /// Blocks.
    pub fn attach(&self, mount: &Mount) -> Result<(), Error> {
        let (files, target) = (self.cell.files(), format!("{WORKSPACE}/{}", mount.name));
        // A resumed workspace may have the folder already, or a file or link of its name.
        if files.open_folder(&target).is_err() {
            let _ = files.remove_file(WORKSPACE, &mount.name);
            files
                .create_folder(WORKSPACE, &mount.name)
                .context(format_args!("create {target}"))?;
        }
        self.mounted.lock().push(mount.name.clone());
        self.mount(&mount.source, &target, mount.writable)
    }

    /// Blocks.
    pub fn mount(
        &self,
        source: &std::path::Path,
        target: &str,
        writable: bool,
    ) -> Result<(), Error> {
        let access = self.access(writable);
        Ok(self.live.jail.attach(&self.cell, source, target, access)?)
    }

    pub fn access(&self, writable: bool) -> Access {
        Access {
            writable,
            executable: !self.shape.restrictions.no_own_native_code,
        }
    }

    /// The folders that Landlock leaves writable. The mounts say the same.
    pub fn writable_folders(&self) -> &'static [&'static str] {
        match self.shape.restrictions.writable {
            // A session may have volumes in `/mnt`.
            Writable::Workspace if self.shape.workspace_bytes.is_some() => {
                &[WORKSPACE, "/tmp", "/dev/shm", "/mnt"]
            }
            Writable::Workspace => &[WORKSPACE, "/tmp", "/dev/shm"],
            Writable::Output => &["/workspace/output", "/tmp", "/dev/shm"],
            Writable::Tmp => &["/tmp"],
        }
    }

    /// `None` where nothing counts them.
    pub fn refused_forks(&self) -> Option<u64> {
        let cgroup = self.cgroup.as_ref().filter(|_| self.kernel.is_none());
        cgroup?.refused_forks().ok()
    }

    pub fn out_of_memory_kills(&self) -> u64 {
        self.cgroup
            .as_ref()
            .and_then(|cgroup| cgroup.out_of_memory_kills().ok())
            .unwrap_or(0)
    }

    /// Waits, after a kill, until every process is gone.
    pub async fn emptied(self: &Arc<Self>) -> Result<(), Error> {
        let enclosure = Arc::clone(self);
        blocking(move || {
            enclosure.cell.wait_until_empty();
            Ok(())
        })
        .await
    }
}

fn limit_cgroup(cgroup: &Cgroup, tasks: u32, cpus: f64) -> Result<(), Error> {
    cgroup.limit_processes(tasks)?;
    // Version 1 refuses a share above that of an ancestor, which then binds anyway.
    match cgroup.limit_cpu_share(cpus) {
        Err(error) if thread_count(cpus, u32::MAX) < *CORES => Err(error.into()),
        _ => Ok(()),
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
