//! The supervisor's handle on one cell: a set of fresh namespaces and their init.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Signal, pidfd_send_signal};

use crate::messages::{InitRequest, NAMESPACES};
use crate::{CellFiles, Channel, Confinement, ConfinementFiles, Error, Identity};

/// Dropping a cell kills everything in it, and waits until that is gone.
pub struct Cell {
    init: Mutex<Channel>,
    init_process: OwnedFd,
    mount_namespace: OwnedFd,
    files: CellFiles,
}

impl Cell {
    pub(crate) fn receive(init: Channel, identity: Identity) -> Result<Self, Error> {
        let ((), [init_process, mount_namespace, root, scratch]) = init.receive_reply()?;
        Ok(Self {
            init: Mutex::new(init),
            init_process,
            mount_namespace,
            files: CellFiles::new(root, scratch, identity),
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
        files: &ConfinementFiles,
    ) -> Result<Channel, Error> {
        let (channel, their_end) = Channel::pair()?;
        let request = InitRequest::StartWorker {
            confinement,
            has_landlock: files.landlock.is_some(),
        };
        let descriptors: Vec<_> = [their_end.as_fd()]
            .into_iter()
            .chain(files.descriptors())
            .collect();
        self.init.lock().send(&request, &descriptors)?;
        drop(their_end);
        let (pid, []) = channel.receive_reply()?;
        self.verify_confined(pid)?;
        Ok(channel)
    }

    pub fn signal_all(&self, signal: Signal) -> Result<(), Error> {
        self.init
            .lock()
            .send(&InitRequest::SignalAll(signal.as_raw()), &[])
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
