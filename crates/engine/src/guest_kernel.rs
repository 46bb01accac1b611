//! A kernel of a sandbox's own, whose processes the host cannot see. Its first process starts,
//! signals and lists the others, as `guest_init.py` describes. Only `start` knows that the kernel
//! is gVisor. The kernel may have been broken into, so the limits that matter to the host do not
//! rest on its answers, and a sandbox whose kernel stops listening is ended.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fumehood_jail::{
    Cell, Cgroup, Channel, Confinement, Context, GvisorSpec, ProcessInfo, allow_list, cell_filter,
};
use fumehood_template::MOUNT_POINT;
use fumehood_types::{MIB, Writable};
use serde::Serialize;

use crate::Error;
use crate::enclosure::{CORES, Shape};
use crate::fork_server::{StartupLog, guest_program};
use crate::guest::GUEST_MOUNT;
use crate::process::Process;
use crate::runtime::Runtime;

const START_PATIENCE: Duration = Duration::from_mins(2);
const PATIENCE: Duration = Duration::from_secs(10);
/// Room under the cgroup's hard limit for what the kernel comes to need beyond its first size.
const GROWTH_ALLOWANCE: u64 = 64 * MIB;
/// It holds a descriptor for each file that it has cached.
const HOST_OPEN_FILES: u32 = 65_536;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order<'a> {
    /// Descriptors: a channel for the new process's id, its control socket, stdout and stderr,
    /// and perhaps its stdin.
    Fork {
        #[serde(flatten)]
        confinement: &'a Confinement,
        restriction: Option<String>,
    },
    /// Descriptor: a channel that gets a reply now, and the exit status later.
    Watch {
        pid: u32,
    },
    /// Descriptor: a channel for the list.
    List {},
    /// The arguments of `kill(2)`.
    Signal {
        target: i32,
        signal: i32,
    },
    KillFamily {
        leader: u32,
    },
}

pub(crate) struct GuestKernel {
    init: Channel,
    /// What the sandbox held before it had any code.
    own_bytes: AtomicU64,
}

/// The host's tasks that a kernel may need to run this many of its own. gVisor keeps a thread in
/// each address space for each of its own threads that has run there.
pub(crate) fn host_tasks(processes: u32) -> u32 {
    let cores = u32::try_from(*CORES).unwrap_or(1);
    (256 + 8 * cores).saturating_add(processes.saturating_mul(32))
}

impl GuestKernel {
    /// Blocks until the kernel's first process answers.
    pub fn start(
        runtime: &Runtime,
        cell: &Cell,
        cgroup: Option<&Cgroup>,
        shape: Shape,
    ) -> Result<Self, Error> {
        let filters = [allow_list()?, cell_filter(runtime.host.syscall_policy())?];
        let filters = filters.map(|filter| hex::encode(filter.to_bytes()));
        let spec = GvisorSpec {
            program: guest_program("guest_init", filters.into(), runtime.environment()),
            unchanging: unchanging_folders(runtime, cell),
            seals_workspace: shape.restrictions.writable != Writable::Workspace,
        };
        let uncounted_tasks = cgroup.is_none().then(|| host_tasks(shape.processes));
        let open_files = HOST_OPEN_FILES.saturating_add(shape.open_files);
        let confinement = Confinement::new(open_files, u64::MAX, uncounted_tasks);

        let (init, init_end) = Channel::pair_with_patience(PATIENCE)?;
        let (log, log_end) = StartupLog::open()?;
        let ends = [init_end.as_fd(), log_end.as_fd()];
        cell.start_gvisor(spec, confinement, cgroup, ends)?;
        drop((init_end, log_end));
        let kernel = Self {
            init,
            own_bytes: AtomicU64::new(0),
        };
        if let Err(error) = kernel.list(START_PATIENCE) {
            return Err(Error::Gvisor(log.explain(&error)));
        }
        if cgroup.is_none() {
            cell.measure_gvisor_memory()?;
        }
        Ok(kernel)
    }

    pub fn is_alive(&self) -> bool {
        self.init.is_open()
    }

    pub fn send(
        &self,
        order: &Order<'_>,
        files: &[BorrowedFd<'_>],
    ) -> Result<(), fumehood_jail::Error> {
        self.init.send(order, files)
    }

    /// Blocks. Fails unless the kernel confirms that the process is confined.
    pub fn watch(&self, pid: u32) -> Result<Process, Error> {
        let status = self.ask(&Order::Watch { pid }, PATIENCE)?;
        let (_, []) = status.receive_reply::<u32, 0>()?;
        Ok(Process::reported_on(pid, status).context("watch the sandbox's process")?)
    }

    /// Blocks.
    pub fn processes(&self) -> Option<Vec<ProcessInfo>> {
        self.list(PATIENCE).ok()
    }

    fn list(&self, patience: Duration) -> Result<Vec<ProcessInfo>, fumehood_jail::Error> {
        let (processes, []) = self.ask(&Order::List {}, patience)?.receive_reply()?;
        Ok(processes)
    }

    fn ask(&self, order: &Order<'_>, patience: Duration) -> Result<Channel, fumehood_jail::Error> {
        let (answers, their_end) = Channel::pair_with_patience(patience)?;
        self.send(order, &[their_end.as_fd()]).map(|()| answers)
    }

    pub fn own_bytes(&self) -> u64 {
        self.own_bytes.load(Ordering::Relaxed)
    }

    /// Call only before the sandbox has any code.
    pub fn count_as_own(&self, more_bytes: u64) {
        self.own_bytes.fetch_add(more_bytes, Ordering::Relaxed);
    }

    /// What to add to the sandbox's hard limit on memory.
    pub fn allowance(&self) -> u64 {
        self.own_bytes() + GROWTH_ALLOWANCE
    }
}

fn unchanging_folders(runtime: &Runtime, cell: &Cell) -> Vec<PathBuf> {
    let python = runtime.template.python_prefix.join("lib");
    let python = python.to_str().filter(|path| !path.starts_with("/usr/"));
    let folders = ["/usr", MOUNT_POINT, GUEST_MOUNT].into_iter().chain(python);
    let present = folders.filter(|folder| cell.files().open_folder(folder).is_ok());
    present.map(PathBuf::from).collect()
}
