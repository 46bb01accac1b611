//! The host's kernel runs the code, in processes that a fork server forks into a container.

use std::net::SocketAddr;
use std::sync::Arc;

use fumehood_jail::{Channel, Confinement, Origin};
use fumehood_types::Writable;
use futures_util::future::BoxFuture;
use rustix::process::Signal;
use tokio::net::TcpListener;

use super::jailed::{JailSlot, Jailed};
use super::process::{FORK_TIMEOUT, ForkRequest};
use super::runtime::Image;
use super::{Backend, Connecting, Connection, Enclosure, Process, ProcessInfo, Stdin, Target};
use crate::Error;
use crate::fixed_limits::FixedLimits;
use crate::layout::WORKSPACE;
use crate::tier::Tier;

pub(crate) struct Namespaces(JailSlot);

impl Namespaces {
    pub(super) fn new(image: &Arc<Image>) -> Self {
        Self(JailSlot::new(image, |_, _| Ok(())))
    }

    pub fn retire_old_fork_servers(&self) -> Result<(), Error> {
        self.0.get()?.retire_old_fork_servers()
    }

    pub(super) fn enclose(&self, fixed: FixedLimits) -> Result<NamespacesEnclosure, Error> {
        let jailed = Jailed::create(&self.0, fixed)?;
        jailed.limit_tasks_and_cpu(fixed.processes)?;
        Ok(NamespacesEnclosure(jailed))
    }
}

impl Backend for Namespaces {
    fn create(&self, fixed: FixedLimits) -> Result<Arc<dyn Enclosure>, Error> {
        Ok(Arc::new(self.enclose(fixed)?))
    }

    fn has_warm_start(&self) -> bool {
        true
    }

    fn stop(&self) {
        self.0.stop();
    }
}

pub(super) struct NamespacesEnclosure(Jailed);

impl std::ops::Deref for NamespacesEnclosure {
    type Target = Jailed;

    fn deref(&self) -> &Jailed {
        &self.0
    }
}

impl NamespacesEnclosure {
    pub fn confinement(&self) -> Confinement {
        let uncounted = self.cgroup.is_none().then_some(self.fixed.processes);
        Confinement::new(self.fixed.open_files, self.fixed.file_bytes, uncounted)
    }

    /// The folders that Landlock leaves writable. The mounts say the same.
    fn writable_folders(&self) -> &'static [&'static str] {
        match self.fixed.restrictions.writable {
            // A session may have volumes in `/mnt`.
            Writable::Workspace if self.fixed.workspace_bytes.is_some() => {
                &[WORKSPACE, "/tmp", "/dev/shm", "/mnt"]
            }
            Writable::Workspace => &[WORKSPACE, "/tmp", "/dev/shm"],
            Writable::Output => &["/workspace/output", "/tmp", "/dev/shm"],
            Writable::Tmp => &["/tmp"],
        }
    }
}

impl Enclosure for NamespacesEnclosure {
    fn spawn(&self, tier: Tier, stdin: Stdin) -> Result<(Process, Connection), Error> {
        let server = self.live.fork_server(tier)?;
        let (connection, mut files) = Connection::open(self.container.files(), stdin)?;
        let (status, status_end) = Channel::pair_with_timeout(FORK_TIMEOUT)?;
        files.add("status", status_end);
        let cgroup = self.cgroup.as_ref();
        self.container
            .add_confinement(&mut files, cgroup, self.writable_folders())?;
        let namespaces = self.container.open_namespaces()?;
        let request = ForkRequest {
            confinement: self.confinement(),
            restriction: self.restriction(tier)?,
        };
        server.fork(&request, &[files.named(), namespaces.named()].concat())?;
        drop(files);

        let (pid, mut files) = status.receive_reply()?;
        let is_restricted = request.restriction.is_some();
        let origin = Origin::ForkServer { is_restricted };
        self.container
            .verify_confined(pid, origin, &namespaces, cgroup)?;
        let process = Process::new(pid, files.take("process")?, status)?;
        Ok((process, connection))
    }

    fn adopt(&self, pid: u32) -> Result<Process, Error> {
        let (handle, status) = self.container.watch(pid)?;
        Process::new(pid, handle, status)
    }

    fn signal(&self, target: Target, signal: Signal) {
        self.container.signal(target, signal);
    }

    fn signal_process(&self, process: &Process, signal: Signal) {
        process.signal(signal);
    }

    fn end<'a>(&'a self, process: &'a Process) -> BoxFuture<'a, ()> {
        process.signal(Signal::KILL);
        Box::pin(process.ended())
    }

    fn kill_family(&self, leader: u32) {
        self.signal(Target::Group(leader), Signal::KILL);
        let processes = self.container.processes();
        for process in processes.iter().filter(|each| each.session == leader) {
            self.signal(Target::Group(process.pid), Signal::KILL);
            self.signal(Target::Process(process.pid), Signal::KILL);
        }
    }

    fn processes(&self) -> Option<Vec<ProcessInfo>> {
        Some(self.container.processes())
    }

    fn bytes_only_of(&self, some: &[ProcessInfo], _: &[ProcessInfo], _: u64) -> Option<u64> {
        let private = |process: &ProcessInfo| self.container.private_bytes(process.pid);
        some.iter().map(private).sum()
    }

    fn refused_forks(&self) -> Option<u64> {
        self.cgroup.as_ref()?.refused_forks().ok()
    }

    fn listen(&self, address: SocketAddr) -> Result<TcpListener, Error> {
        self.0.listen(address)
    }

    fn connect(&self, address: SocketAddr) -> Result<Connecting, Error> {
        self.0.connect(address)
    }

    fn is_alive(&self) -> bool {
        self.container.is_alive()
    }
}
