//! What the back ends share: a container of a jail, and a cgroup, around whatever runs the code.

use std::net::SocketAddr;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use fumehood_jail::{
    Cgroup, Cgroups, Container, ContainerSpec, Jail, RootSpec, restriction_filter,
};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket};

use super::fork_server::ForkServers;
use super::runtime::Image;
use super::{Access, Boundary, Connecting, Files, Host, Reading, rootfs};
use crate::error::{Context, Error};
use crate::fixed_limits::{CORES, FixedLimits, thread_count};
use crate::tier::Tier;

const BACKLOG: u32 = 128;

/// Adds what a back end needs to its jail's root.
type ExtendRoot = fn(&mut RootSpec, &Host) -> Result<(), Error>;

/// One back end's jail, started on first use and replaced when it dies.
pub(super) struct JailSlot {
    current: Mutex<Option<Arc<LiveJail>>>,
    is_stopped: AtomicBool,
    extend_root: ExtendRoot,
    image: Arc<Image>,
}

pub(super) struct LiveJail {
    pub fork_servers: ForkServers,
    pub jail: Jail,
    pub image: Arc<Image>,
}

impl JailSlot {
    pub fn new(image: &Arc<Image>, extend_root: ExtendRoot) -> Self {
        Self {
            current: Mutex::default(),
            is_stopped: AtomicBool::new(false),
            extend_root,
            image: Arc::clone(image),
        }
    }

    pub fn get(&self) -> Result<Arc<LiveJail>, Error> {
        let mut current = self.current.lock();
        if self.is_stopped.load(Ordering::Relaxed) {
            return Err(Error::Stopping);
        }
        if let Some(live) = current.as_ref().filter(|live| live.jail.is_alive()) {
            return Ok(Arc::clone(live));
        }
        if current.take().is_some() {
            tracing::warn!("the jail ended; starting another");
        }
        let image = Arc::clone(&self.image);
        // The host may have gained files since the build. A read-only cache does without them.
        let _ = image.template.system.link_host_files(&image.template.dir);
        let root = rootfs::describe(&image, |root| (self.extend_root)(root, &image.host))?;
        Ok(Arc::clone(current.insert(Arc::new(LiveJail {
            fork_servers: ForkServers::default(),
            jail: Jail::start(root, image.host.identity)?,
            image,
        }))))
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        self.current.lock().iter().for_each(|live| live.jail.stop());
    }
}

/// The fields are released in this order.
pub(super) struct Jailed {
    pub container: Container,
    pub cgroup: Option<Cgroup>,
    pub fixed: FixedLimits,
    /// What the back end itself holds in the cgroup. It is left out of every reading.
    pub own_bytes: AtomicU64,
    /// Room under the hard limit for that to grow.
    pub growth_bytes: u64,
    pub live: Arc<LiveJail>,
}

impl Jailed {
    /// Blocks.
    pub fn create(slot: &JailSlot, fixed: FixedLimits) -> Result<Self, Error> {
        let live = slot.get()?;
        let host = &live.image.host;
        let cgroup = host.cgroups().map(Cgroups::create).transpose()?;
        let container = live.jail.create_container(ContainerSpec {
            disk_bytes: fixed.disk_bytes,
            syscalls: host.syscall_policy(),
            restrictions: fixed.restrictions,
        })?;
        Ok(Self {
            container,
            cgroup,
            fixed,
            own_bytes: AtomicU64::new(0),
            growth_bytes: 0,
            live,
        })
    }

    pub fn limit_tasks_and_cpu(&self, tasks: u32) -> Result<(), Error> {
        let Some(cgroup) = &self.cgroup else {
            return Ok(());
        };
        cgroup.limit_processes(tasks)?;
        // Version 1 refuses a share above that of an ancestor, which then binds anyway.
        match cgroup.limit_cpu_share(self.fixed.cpus) {
            Err(error) if thread_count(self.fixed.cpus, u32::MAX) < *CORES => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The profile's seccomp program in hexadecimal, if it has one.
    pub fn restriction(&self, tier: Tier) -> Result<Option<String>, Error> {
        let restrictions = self.fixed.restrictions;
        if !restrictions.narrow_system_calls() {
            return Ok(None);
        }
        let filter = restriction_filter(restrictions, tier == Tier::Node)?;
        Ok(Some(hex::encode(filter.to_bytes())))
    }

    pub fn listen(&self, address: SocketAddr) -> Result<TcpListener, Error> {
        let socket = self.open_socket(address)?;
        let listening = socket
            .set_reuseaddr(true)
            .and_then(|()| socket.bind(address))
            .and_then(|()| socket.listen(BACKLOG));
        listening.context(format_args!("listen on {address} in the sandbox"))
    }

    pub fn connect(&self, address: SocketAddr) -> Result<Connecting, Error> {
        Ok(Box::pin(self.open_socket(address)?.connect(address)))
    }

    fn open_socket(&self, address: SocketAddr) -> Result<TcpSocket, Error> {
        let socket = self.container.open_socket(address.is_ipv6())?;
        Ok(TcpSocket::from_std_stream(socket.into()))
    }

    fn read_proc(&self, limit: u64) -> Reading {
        let usage = self.container.process_usage().unwrap_or_default();
        let mut held_bytes = usage.resident_bytes;
        if held_bytes > limit {
            held_bytes = self.container.proportional_bytes().unwrap_or(held_bytes);
        }
        Reading {
            cpu_time: usage.cpu_time,
            charged_bytes: held_bytes,
            held_bytes,
        }
    }

    fn read_cgroup(&self, cgroup: &Cgroup, limit: u64) -> Reading {
        let charged_bytes = cgroup.charged_bytes().unwrap_or(0);
        let mut held_bytes = charged_bytes;
        if held_bytes > limit {
            // Files may grow or shrink between the readings, so take their larger size.
            let file_bytes = || self.container.files().scratch_bytes().unwrap_or(0);
            let before = file_bytes();
            let held = cgroup.unreclaimable_bytes().unwrap_or(0);
            held_bytes = held.saturating_sub(before.max(file_bytes()));
        }
        Reading {
            cpu_time: cgroup.cpu_time().unwrap_or_default(),
            charged_bytes,
            held_bytes,
        }
    }
}

impl<T: Deref<Target = Jailed> + Send + Sync> Boundary for T {
    fn files(&self) -> &Files {
        self.container.files()
    }

    fn attach(
        &self,
        source: &Path,
        inner: Option<&Path>,
        target: &str,
        access: Access,
    ) -> Result<(), Error> {
        let jail = &self.live.jail;
        Ok(jail.attach(&self.container, source, inner, target, access)?)
    }

    fn seal(&self, target: &str) -> Result<(), Error> {
        Ok(self.live.jail.seal(&self.container, target)?)
    }

    fn usage(&self, limit: u64) -> Reading {
        let own = self.own_bytes.load(Ordering::Relaxed);
        let limit = limit.saturating_add(own);
        let whole = match &self.cgroup {
            Some(cgroup) => self.read_cgroup(cgroup, limit),
            None => tokio::task::block_in_place(|| self.read_proc(limit)),
        };
        Reading {
            cpu_time: whole.cpu_time,
            charged_bytes: whole.charged_bytes.saturating_sub(own),
            held_bytes: whole.held_bytes.saturating_sub(own),
        }
    }

    fn peak_bytes(&self) -> Option<u64> {
        let peak = self.cgroup.as_ref()?.peak_bytes()?;
        Some(peak.saturating_sub(self.own_bytes.load(Ordering::Relaxed)))
    }

    fn limit_memory(&self, bytes: u64) -> Result<(), Error> {
        let bytes = bytes + self.own_bytes.load(Ordering::Relaxed) + self.growth_bytes;
        let limit = |cgroup: &Cgroup| cgroup.limit_memory(bytes);
        Ok(self.cgroup.iter().try_for_each(limit)?)
    }

    fn out_of_memory_kills(&self) -> u64 {
        self.cgroup
            .iter()
            .flat_map(Cgroup::out_of_memory_kills)
            .sum()
    }

    fn limits_cpu_share(&self) -> bool {
        let cgroups = self.live.image.host.cgroups();
        cgroups.is_some_and(Cgroups::can_limit_cpu_share)
    }

    fn has_one_task(&self) -> bool {
        matches!(self.cgroup.as_ref().map(Cgroup::task_count), Some(Ok(..=1)))
    }

    fn takes_new_work(&self) -> bool {
        self.live.jail.is_alive()
    }

    fn kill(&self) {
        self.container.kill();
    }

    fn wait_until_empty(&self) {
        self.container.wait_until_empty();
    }
}
