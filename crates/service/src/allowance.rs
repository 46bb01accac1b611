//! Bounds on how many of something each tenant has under way.

use std::collections::HashMap;
use std::sync::Arc;

use fumehood_types::{Message, msg};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Error;

/// Counts against its tenant until dropped.
pub type Share = OwnedSemaphorePermit;

pub(crate) struct Allowance {
    what: Message,
    most: usize,
    tenants: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Allowance {
    fn new(what: Message, most: usize) -> Self {
        Self {
            what,
            most,
            tenants: Mutex::default(),
        }
    }

    pub fn take(&self, tenant: &str) -> Result<Share, Error> {
        let shares = Arc::clone(
            self.tenants
                .lock()
                .entry(tenant.to_owned())
                .or_insert_with(|| Arc::new(Semaphore::new(self.most))),
        );
        shares
            .try_acquire_owned()
            .map_err(|_| Error::Busy(msg!("service-allowance", self.most, self.what)))
    }
}

pub(crate) struct Allowances {
    pub uploads: Allowance,
    pub inspections: Allowance,
    pub commands: Allowance,
    pub analyses: Allowance,
    pub approvals: Allowance,
    pub port_connections: Allowance,
    /// Each takes an inotify instance, of which a host user usually has 128.
    pub watches: Allowance,
}

impl Default for Allowances {
    fn default() -> Self {
        Self {
            uploads: Allowance::new(msg!("service-uploads"), 128),
            approvals: Allowance::new(msg!("service-approvals"), 256),
            inspections: Allowance::new(msg!("service-inspections"), 32),
            analyses: Allowance::new(msg!("service-analyses"), 64),
            commands: Allowance::new(msg!("service-commands"), 1024),
            port_connections: Allowance::new(msg!("service-connections"), 512),
            watches: Allowance::new(msg!("service-watches"), 32),
        }
    }
}
