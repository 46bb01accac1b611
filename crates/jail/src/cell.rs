//! The supervisor's handle on one cell: a set of fresh namespaces and their init.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Signal, pidfd_send_signal};

use crate::messages::{InitRequest, NAMESPACES};
use crate::{CellFiles, Cgroup, Channel, Confinement, ConfinementFiles, Error, Identity, Origin};

/// Ids are those inside the cell.
#[derive(Clone, Copy)]
pub enum Target {
    Process(u32),
    Group(u32),
    /// Every process but init, in one atomic step.
    All,
}

impl Target {
    /// As `kill(2)` takes it.
    pub fn as_raw(self) -> i32 {
        match self {
            Self::Process(pid) => pid.cast_signed(),
            Self::Group(leader) => leader.cast_signed().wrapping_neg(),
            Self::All => -1,
        }
    }
}

/// Dropping a cell kills everything in it, and waits until that is gone.
pub struct Cell {
    init: Mutex<Channel>,
    init_process: OwnedFd,
    mount_namespace: OwnedFd,
    files: CellFiles,
    /// The file that holds the memory of gVisor's processes, where no cgroup counts it.
    pub(crate) guest_memory: OnceLock<OwnedFd>,
}

impl Cell {
    pub(crate) fn receive(init: Channel, identity: Identity) -> Result<Self, Error> {
        let ((), [init_process, mount_namespace, root, scratch]) = init.receive_reply()?;
        Ok(Self {
            init: Mutex::new(init),
            init_process,
            mount_namespace,
            files: CellFiles::new(root, scratch, identity),
            guest_memory: OnceLock::new(),
        })
    }

    pub fn files(&self) -> &CellFiles {
        &self.files
    }

    pub(crate) fn mount_namespace(&self) -> BorrowedFd<'_> {
        self.mount_namespace.as_fd()
    }

    /// The PID, user, mount, network, IPC and UTS namespaces, in the order to enter them.
    pub fn open_namespaces(&self) -> Result<[OwnedFd; NAMESPACES.len()], Error> {
        let init = self.init.lock();
        init.send(&InitRequest::OpenNamespaces, &[])?;
        let ((), namespaces) = init.receive_reply()?;
        Ok(namespaces)
    }

    /// Starts the function given to [`crate::enter_if_helper`], and returns the channel to it.
    pub fn start_worker(
        &self,
        confinement: Confinement,
        cgroup: Option<&Cgroup>,
    ) -> Result<Channel, Error> {
        let files = ConfinementFiles::open(self, cgroup, &[])?;
        let (channel, their_end) = Channel::pair()?;
        let request = InitRequest::StartWorker {
            confinement,
            has_landlock: files.landlock.is_some(),
        };
        let descriptors: Vec<_> = [their_end.as_fd()]
            .into_iter()
            .chain(files.descriptors())
            .collect();
        self.tell_init(&request, &descriptors)?;
        drop(their_end);
        let (pid, []) = channel.receive_reply()?;
        self.verify_confined(pid, Origin::Init, &self.open_namespaces()?, cgroup)?;
        Ok(channel)
    }

    /// Does nothing if the target, or the cell, is gone.
    pub fn signal(&self, target: Target, signal: Signal) {
        let (target, signal) = (target.as_raw(), signal.as_raw());
        let _ = self.tell_init(&InitRequest::Signal { target, signal }, &[]);
    }

    /// For a request that init does not answer on its own channel.
    pub(crate) fn tell_init(
        &self,
        request: &InitRequest,
        files: &[BorrowedFd<'_>],
    ) -> Result<(), Error> {
        self.init.lock().send(request, files)
    }

    /// For a process that init has adopted: its descriptor, and a channel that says how it ends.
    pub fn watch(&self, pid: u32) -> Result<(OwnedFd, Channel), Error> {
        let (status, their_end) = Channel::pair()?;
        self.tell_init(
            &InitRequest::Watch {
                pid: pid.cast_signed(),
            },
            &[their_end.as_fd()],
        )?;
        drop(their_end);
        let ((), [process]) = status.receive_reply()?;
        Ok((process, status))
    }

    pub fn open_socket(&self, ipv6: bool) -> Result<OwnedFd, Error> {
        let init = self.init.lock();
        init.send(&InitRequest::OpenSocket { ipv6 }, &[])?;
        let ((), [socket]) = init.receive_reply()?;
        Ok(socket)
    }

    pub fn is_alive(&self) -> bool {
        poll(
            &mut [PollFd::new(&self.init_process, PollFlags::IN)],
            Some(&Timespec::default()),
        ) == Ok(0)
    }

    /// The kernel kills every process of a PID namespace when its init dies.
    pub fn kill(&self) {
        let _ = pidfd_send_signal(&self.init_process, Signal::KILL);
    }

    /// Blocks until init has exited, which it does only after every other process.
    pub fn wait_until_empty(&self) {
        let _ = retry_on_intr(|| poll(&mut [PollFd::new(&self.init_process, PollFlags::IN)], None));
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        self.kill();
        self.wait_until_empty();
    }
}
