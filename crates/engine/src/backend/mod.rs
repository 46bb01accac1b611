//! The one seam between the engine and isolation. It speaks in streams, in paths, and in the ids
//! that processes have inside their sandbox. Only this module uses the jail.

mod fork_server;
mod guest;
mod gvisor;
mod host;
mod jailed;
mod namespaces;
mod process;
mod rootfs;
mod runtime;
mod streams;
mod worker;

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use fumehood_jail::{Access, ContainerFiles as Files, Entry, ProcessInfo, Target};
pub use fumehood_jail::{Channel as WorkerChannel, Descriptors, EntryKind};
use futures_util::future::BoxFuture;
use rustix::process::Signal;
use tokio::net::{TcpListener, TcpStream};

pub use self::host::{Enforcement, Host, HostSettings};
pub(crate) use self::process::{Process, watch};
pub(crate) use self::runtime::Runtime;
pub use self::streams::TerminalSize;
pub(crate) use self::streams::{Connection, Input, Stdin, Streams, Terminal};
pub use self::worker::Worker;
pub(crate) use self::worker::Workers;
use crate::error::{BackendError, Error};
use crate::fixed_limits::FixedLimits;
use crate::tier::Tier;

impl BackendError for fumehood_jail::Error {}

/// One kind of isolation, for one template.
pub(crate) trait Backend: Send + Sync {
    /// Blocks.
    fn create(&self, fixed: FixedLimits) -> Result<Arc<dyn Enclosure>, Error>;

    /// Whether a new process has its tier's libraries loaded, and shares their pages.
    fn has_warm_start(&self) -> bool;

    /// Ends every enclosure, and refuses new ones.
    fn stop(&self);
}

/// The host's side of an enclosure. Nothing here rests on the word of what runs inside.
pub(crate) trait Boundary: Send + Sync {
    /// By the paths that the code knows them by.
    fn files(&self) -> &Files;

    /// Blocks. Shows a host folder, or the folder `inner` of it, at `target`.
    fn attach(
        &self,
        source: &Path,
        inner: Option<&Path>,
        target: &str,
        access: Access,
    ) -> Result<(), Error>;

    /// Blocks. Makes a folder read-only, apart from those attached in it.
    fn seal(&self, target: &str) -> Result<(), Error>;

    /// Memory is measured exactly only when it might pass `limit`.
    fn usage(&self, limit: u64) -> Reading;

    fn peak_bytes(&self) -> Option<u64>;

    /// Sets the hard limit, where there can be one.
    fn limit_memory(&self, bytes: u64) -> Result<(), Error>;

    fn out_of_memory_kills(&self) -> u64;

    /// If not, the meter has to hold the share.
    fn limits_cpu_share(&self) -> bool;

    /// Whether it is known to hold at most one process, with one thread.
    fn has_one_task(&self) -> bool;

    /// False once its back end has been lost, although its processes may go on.
    fn takes_new_work(&self) -> bool;

    fn kill(&self);

    /// Blocks, after a kill, until every process is gone.
    fn wait_until_empty(&self);
}

/// The isolated place of one sandbox. Dropping it kills all that is in it, and blocks.
pub(crate) trait Enclosure: Boundary {
    /// Blocks until a new guest program runs in it, and is confirmed to be confined.
    fn spawn(&self, tier: Tier, stdin: Stdin) -> Result<(Process, Connection), Error>;

    /// Blocks. For a process whose parent has ended.
    fn adopt(&self, pid: u32) -> Result<Process, Error>;

    /// Does nothing if the target is gone.
    fn signal(&self, target: Target, signal: Signal);

    /// Never reaches a later process of the same id.
    fn signal_process(&self, process: &Process, signal: Signal);

    /// Kills a process, and waits for its end.
    fn end<'a>(&'a self, process: &'a Process) -> BoxFuture<'a, ()>;

    /// Kills a context's or a command's processes, including those in groups of their own.
    fn kill_family(&self, leader: u32);

    /// Stops every process where it is, or lets them go on.
    fn freeze(&self, is_frozen: bool) {
        self.signal(
            Target::All,
            if is_frozen {
                Signal::STOP
            } else {
                Signal::CONT
            },
        );
    }

    /// The CPU time that freezing may itself use.
    fn freeze_cost(&self) -> Duration {
        Duration::ZERO
    }

    /// Blocks. `None` if the enclosure does not answer.
    fn processes(&self) -> Option<Vec<ProcessInfo>>;

    /// Blocks. How much of `held` only `some` use. `None` while one of them is dying.
    fn bytes_only_of(&self, some: &[ProcessInfo], others: &[ProcessInfo], held: u64)
    -> Option<u64>;

    /// Leaves what it holds by now out of its usage. Call only before it has any code.
    fn discount_memory(&self) {}

    /// `None` where nothing counts them.
    fn refused_forks(&self) -> Option<u64>;

    /// Whether code can open a file again without the host's seeing it.
    fn caches_open_files(&self) -> bool {
        false
    }

    /// Blocks. Listens on its own loopback, where only its code can connect.
    fn listen(&self, address: SocketAddr) -> Result<TcpListener, Error>;

    /// Blocks, and then connects to its own loopback.
    fn connect(&self, address: SocketAddr) -> Result<Connecting, Error>;

    fn is_alive(&self) -> bool;
}

pub(crate) type Connecting = BoxFuture<'static, io::Result<TcpStream>>;

#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    /// Without a cgroup, the time of a child that nobody waited for drops out of this.
    pub cpu_time: Duration,
    /// Including files and caches.
    pub charged_bytes: u64,
    /// What counts against the memory limit.
    pub held_bytes: u64,
}

pub(crate) fn resident_bytes(processes: &[ProcessInfo]) -> u64 {
    let sizes = processes.iter().map(|process| process.resident_bytes);
    sizes.fold(0, u64::saturating_add)
}
