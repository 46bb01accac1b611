//! Fumehood's own parsers, in a jail. A file from a sandbox may be built to attack them, so a
//! worker sees only the descriptors that it is handed, and serves one caller.

use std::sync::Arc;
use std::time::Duration;

use fumehood_jail::{Channel, Descriptors};
use fumehood_types::{Isolation, MIB, Restrictions, Writable};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::namespaces::NamespacesEnclosure;
use super::{Boundary, Runtime};
use crate::error::{Error, blocking, drop_in_background};
use crate::fixed_limits::FixedLimits;

const LIMITS: FixedLimits = FixedLimits {
    cpus: 1.0,
    processes: 1,
    open_files: 32,
    disk_bytes: MIB,
    file_bytes: 4096 * MIB,
    workspace_bytes: None,
    restrictions: Restrictions {
        no_new_processes: false,
        no_own_native_code: false,
        writable: Writable::Workspace,
        isolation: Isolation::Namespaces,
    },
};
/// Making a worker would slow the one that has just been taken.
const HEAD_START: Duration = Duration::from_millis(20);
const MEMORY_BYTES: u64 = 768 * MIB;

/// Dropping it ends it.
pub struct Worker {
    channel: Arc<Channel>,
    /// `None` only while it is dropped.
    enclosure: Option<NamespacesEnclosure>,
}

impl Worker {
    fn create(runtime: &Runtime) -> Result<Self, Error> {
        let enclosure = runtime.namespaces.enclose(LIMITS)?;
        let mut confinement = enclosure.confinement();
        let cgroup = enclosure.cgroup.as_ref();
        match cgroup {
            Some(cgroup) => cgroup.limit_memory(MEMORY_BYTES)?,
            None => confinement.limit_address_space(MEMORY_BYTES),
        }
        let channel = enclosure.container.start_worker(confinement, cgroup)?;
        Ok(Self {
            channel: Arc::new(channel),
            enclosure: Some(enclosure),
        })
    }

    /// `None` if the worker crashed or ran out of time or memory. It is then of no further use.
    pub async fn call<Reply: DeserializeOwned + Send + 'static>(
        &self,
        request: impl Serialize + Send + 'static,
        files: Descriptors,
        timeout: Duration,
    ) -> Option<Reply> {
        let channel = Arc::clone(&self.channel);
        let exchange = blocking(move || {
            channel.send(&request, &files.named())?;
            Ok(channel.receive()?.0)
        });
        let reply = tokio::time::timeout(timeout, exchange)
            .await
            .ok()
            .and_then(Result::ok);
        if reply.is_none() {
            self.enclosure.iter().for_each(Boundary::kill);
        }
        reply
    }

    fn is_healthy(&self) -> bool {
        self.channel.is_open() && self.enclosure.iter().all(Boundary::takes_new_work)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        drop_in_background(self.enclosure.take().inspect(Boundary::kill));
    }
}

/// Keeps one worker ready, so that a chart does not wait for its checker.
pub(crate) struct Workers {
    runtime: Arc<Runtime>,
    ready: Mutex<Option<Worker>>,
}

impl Workers {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self {
            runtime,
            ready: Mutex::new(None),
        }
    }

    pub async fn take(&self) -> Result<Worker, Error> {
        let ready = self.ready.lock().take();
        match ready.filter(Worker::is_healthy) {
            Some(worker) => Ok(worker),
            None => self.create().await,
        }
    }

    /// A failure here is reported when a worker is next needed.
    pub async fn replenish(self: Arc<Self>) {
        tokio::time::sleep(HEAD_START).await;
        if self.ready.lock().is_none() {
            let worker = self.create().await.ok();
            *self.ready.lock() = worker;
        }
    }

    async fn create(&self) -> Result<Worker, Error> {
        let runtime = Arc::clone(&self.runtime);
        blocking(move || Worker::create(&runtime)).await
    }
}
