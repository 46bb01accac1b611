//! The supervisor's handle on one container: a set of fresh namespaces and their init.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Signal, pidfd_send_signal};

use crate::messages::InitRequest;
use crate::{
    Cgroup, Channel, Confinement, ContainerFiles, Descriptors, Error, Identity, Named, Origin,
};

/// Ids are those inside the container.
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

/// Dropping a container kills everything in it, and waits until that is gone.
pub struct Container {
    init: Mutex<Channel>,
    init_process: OwnedFd,
    mount_namespace: OwnedFd,
    files: ContainerFiles,
    /// The file that holds the memory of gVisor's processes, where no cgroup counts it.
    pub(crate) guest_memory: OnceLock<OwnedFd>,
}

impl Container {
    pub(crate) fn receive(init: Channel, identity: Identity) -> Result<Self, Error> {
        let ((), mut files) = init.receive_reply()?;
        Ok(Self {
            init: Mutex::new(init),
            init_process: files.take("process")?,
            mount_namespace: files.take("mnt")?,
            files: ContainerFiles::new(files.take("root")?, files.take("scratch")?, identity),
            guest_memory: OnceLock::new(),
        })
    }

    pub fn files(&self) -> &ContainerFiles {
        &self.files
    }

    pub(crate) fn mount_namespace(&self) -> BorrowedFd<'_> {
        self.mount_namespace.as_fd()
    }

    /// Each under its name in `/proc/PID/ns`.
    pub fn open_namespaces(&self) -> Result<Descriptors, Error> {
        self.ask_init(&InitRequest::OpenNamespaces)
    }

    /// Starts the function given to [`crate::enter_if_helper`], and returns the channel to it.
    pub fn start_worker(
        &self,
        confinement: Confinement,
        cgroup: Option<&Cgroup>,
    ) -> Result<Channel, Error> {
        let (channel, their_end) = Channel::pair()?;
        let mut files = Descriptors::default();
        files.add("channel", their_end);
        self.add_confinement(&mut files, cgroup, &[])?;
        self.tell_init(&InitRequest::StartWorker(confinement), &files.named())?;
        drop(files);
        let (pid, _) = channel.receive_reply()?;
        self.verify_confined(pid, Origin::Init, &self.open_namespaces()?, cgroup)?;
        Ok(channel)
    }

    /// Does nothing if the target, or the container, is gone.
    pub fn signal(&self, target: Target, signal: Signal) {
        let _ = self.tell_init(&InitRequest::Signal(target.as_raw(), signal.as_raw()), &[]);
    }

    /// For a request that init does not answer on its own channel.
    pub(crate) fn tell_init(&self, request: &InitRequest, files: &[Named]) -> Result<(), Error> {
        self.init.lock().send(request, files)
    }

    fn ask_init(&self, request: &InitRequest) -> Result<Descriptors, Error> {
        let init = self.init.lock();
        init.send(request, &[])?;
        Ok(init.receive_reply::<()>()?.1)
    }

    /// For a process that init has adopted: its descriptor, and a channel that says how it ends.
    pub fn watch(&self, pid: u32) -> Result<(OwnedFd, Channel), Error> {
        let (status, their_end) = Channel::pair()?;
        let pid = pid.cast_signed();
        self.tell_init(
            &InitRequest::Watch { pid },
            &[("status", their_end.as_fd())],
        )?;
        drop(their_end);
        let ((), mut files) = status.receive_reply()?;
        Ok((files.take("process")?, status))
    }

    pub fn open_socket(&self, ipv6: bool) -> Result<OwnedFd, Error> {
        self.ask_init(&InitRequest::OpenSocket { ipv6 })?
            .take("socket")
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

impl Drop for Container {
    fn drop(&mut self) {
        self.kill();
        self.wait_until_empty();
    }
}
