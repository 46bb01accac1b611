//! A template's jail and fork servers, started on first use and replaced when they die.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fumehood_jail::Jail;
use fumehood_template::Template;
use fumehood_types::Isolation;
use parking_lot::Mutex;

use crate::fork_server::{ForkServer, environment};
use crate::host::{Host, ScratchFolder};
use crate::tier::Tier;
use crate::{Error, guest, rootfs};

/// How long a tier that failed to load is left alone.
const RETRY_AFTER: Duration = Duration::from_mins(1);

pub(crate) struct Runtime {
    /// By isolation: gVisor needs system calls that no other sandbox may make.
    jails: [Mutex<Option<Arc<LiveJail>>>; 2],
    stopping: AtomicBool,
    pub template: Template,
    /// The size of numerical libraries' thread pools, unless a run's limits say otherwise.
    threads: usize,
    /// The canonical path of the host's program.
    host_node: Option<PathBuf>,
    /// Where a sandbox finds Node.
    pub node: Option<PathBuf>,
    guest: ScratchFolder,
    pub host: Arc<Host>,
}

pub(crate) struct LiveJail {
    slots: [Mutex<Slot>; Tier::SERVED.len()],
    pub jail: Jail,
}

#[derive(Default)]
struct Slot {
    server: Option<Arc<ForkServer>>,
    failed_at: Option<Instant>,
}

impl Runtime {
    pub fn new(
        host: Arc<Host>,
        template: Template,
        node: Option<PathBuf>,
        threads: usize,
    ) -> Result<Self, Error> {
        let guest = guest::unpack(&host)?;
        Ok(Self {
            jails: Default::default(),
            stopping: AtomicBool::new(false),
            node: rootfs::node_in_sandbox(&template, node.as_deref()),
            host_node: node,
            template,
            threads,
            guest,
            host,
        })
    }

    pub fn jail(&self, isolation: Isolation) -> Result<Arc<LiveJail>, Error> {
        let mut current = self.jails[isolation as usize].lock();
        if self.stopping.load(Ordering::Relaxed) {
            return Err(Error::Stopping);
        }
        if let Some(live) = current.as_ref().filter(|live| live.jail.is_alive()) {
            return Ok(Arc::clone(live));
        }
        if current.take().is_some() {
            tracing::warn!("the jail ended; starting another");
        }
        // The host may have gained files since the build. A read-only cache does without them.
        let _ = self.template.system.link_host_files(&self.template.dir);
        let root = rootfs::describe(
            &self.host,
            &self.template,
            self.host_node.as_deref(),
            self.guest.path(),
            isolation,
        )?;
        let jail = Jail::start(root, self.host.identity)?;
        Ok(Arc::clone(current.insert(Arc::new(LiveJail {
            slots: Default::default(),
            jail,
        }))))
    }

    /// The tier's fork server or, if its modules will not load, the bare one.
    pub fn fork_server(&self, live: &LiveJail, tier: Tier) -> Result<Arc<ForkServer>, Error> {
        let tier = tier.served_by(&self.template);
        let mut slot = live.slots[tier as usize].lock();
        if let Some(server) = slot.server.as_ref().filter(|server| server.is_alive()) {
            return Ok(Arc::clone(server));
        }
        if slot
            .failed_at
            .is_none_or(|failed| failed.elapsed() > RETRY_AFTER)
        {
            match self.start_fork_server(live, tier) {
                Ok(server) => return Ok(Arc::clone(slot.server.insert(server))),
                Err(error) if tier == Tier::Bare || !live.jail.is_alive() => return Err(error),
                Err(error) => {
                    let template = &self.template.name;
                    tracing::warn!(template, ?tier, %error, "could not preload libraries; runs will import them");
                    slot.failed_at = Some(Instant::now());
                }
            }
        }
        drop(slot);
        self.fork_server(live, Tier::Bare)
    }

    /// Replaces each fork server that has served its time. The old one serves until then.
    pub fn retire_old_fork_servers(&self) -> Result<(), Error> {
        let live = self.jail(Isolation::Namespaces)?;
        for (tier, slot) in Tier::SERVED.into_iter().zip(&live.slots) {
            let is_due = slot
                .lock()
                .server
                .as_ref()
                .is_some_and(|server| server.is_due_to_retire());
            if is_due {
                let replacement = self.start_fork_server(&live, tier)?;
                slot.lock().server = Some(replacement);
            }
        }
        Ok(())
    }

    fn start_fork_server(&self, live: &LiveJail, tier: Tier) -> Result<Arc<ForkServer>, Error> {
        ForkServer::start(
            &live.jail,
            &tier.modules(&self.template),
            self.host.syscall_policy(),
            self.environment(),
        )
        .map(Arc::new)
    }

    pub fn environment(&self) -> BTreeMap<String, String> {
        environment(&self.template, self.threads, self.node.as_deref())
    }

    /// Ends every process, which also wakes whoever waits for one.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        for jail in &self.jails {
            jail.lock().iter().for_each(|live| live.jail.stop());
        }
    }
}
