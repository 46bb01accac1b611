//! One sandbox: a cell, its cgroup and its interpreter.

use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock};

use fumehood_jail::{Cell, CellSpec, Cgroup, Confinement, ConfinementFiles, Context};
use fumehood_types::Limits;
use parking_lot::Mutex;

use crate::Error;
use crate::host::ScratchFolder;
use crate::interpreter::Interpreter;
use crate::runtime::{LiveJail, Runtime};
use crate::tier::Tier;

pub(crate) const WORKSPACE: &str = "/workspace";
const WRITABLE: [&str; 3] = [WORKSPACE, "/tmp", "/dev/shm"];

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));

/// How many threads a numerical library should use under these limits.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "cpus is small and positive"
)]
pub(crate) fn thread_count(limits: &Limits) -> usize {
    (limits.cpus.ceil() as usize)
        .min(limits.processes as usize / 4)
        .clamp(1, *CORES)
}

/// Used once. Dropping it kills everything in it, and cleans up in the background.
pub struct Sandbox {
    pub(crate) interpreter: Interpreter,
    pub(crate) enclosure: Deferred,
    pub(crate) is_rehearsed: bool,
}

/// What a sandbox holds in the kernel and on the host, in the order in which it is released.
pub(crate) struct Enclosure {
    pub cell: Cell,
    pub cgroup: Option<Cgroup>,
    pub inputs: Mutex<Option<ScratchFolder>>,
    pub live: Arc<LiveJail>,
    pub runtime: Arc<Runtime>,
}

impl Sandbox {
    pub(crate) fn is_healthy(&self) -> bool {
        self.interpreter.process.is_healthy() && self.enclosure.live.jail.is_alive()
    }

    /// Blocks. The limits on time and memory are set when a run starts; the others are set here.
    pub(crate) fn create(
        runtime: &Arc<Runtime>,
        tier: Tier,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let host = &runtime.host;
        let live = runtime.jail()?;
        let server = runtime.fork_server(&live, tier)?;
        let cgroup = host
            .cgroups()
            .map(|cgroups| limited_cgroup(cgroups, limits))
            .transpose()?;
        let spec = CellSpec {
            disk_bytes: limits.disk_bytes(),
            syscalls: host.syscall_policy(),
        };
        let cell = live.jail.create_cell(spec)?;
        for folder in ["input", "output"] {
            cell.files()
                .create_folder(WORKSPACE, folder)
                .context("prepare the workspace")?;
        }
        let uncounted_processes = cgroup.is_none().then_some(limits.processes);
        let confinement =
            Confinement::new(limits.open_files, limits.disk_bytes(), uncounted_processes);
        let files = ConfinementFiles::open(&cell, cgroup.as_ref(), &WRITABLE)?;
        let interpreter = Interpreter::fork(&server, &cell, &confinement, &files, host.identity)?;
        let enclosure = Enclosure {
            cell,
            cgroup,
            inputs: Mutex::new(None),
            live,
            runtime: Arc::clone(runtime),
        };
        Ok(Self {
            interpreter,
            enclosure: Deferred(Some(Arc::new(enclosure))),
            is_rehearsed: false,
        })
    }
}

fn limited_cgroup(cgroups: &fumehood_jail::Cgroups, limits: &Limits) -> Result<Cgroup, Error> {
    let cgroup = cgroups.create()?;
    cgroup.limit_processes(limits.processes)?;
    // Version 1 refuses a share above that of an ancestor, which then binds anyway.
    match cgroup.limit_cpu_share(limits.cpus) {
        Err(error) if thread_count(limits) < *CORES => Err(error.into()),
        _ => Ok(cgroup),
    }
}

/// An enclosure whose release, which waits for the kernel, happens off the async threads.
pub(crate) struct Deferred(Option<Arc<Enclosure>>);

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
