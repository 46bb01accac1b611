//! Everything that parses what a caller or a sandbox made. The parsing is done in a jailed worker.

mod artifacts;
mod candidate;
mod review;
mod schemas;
mod table_job;
mod tables;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use fumehood_engine::{Engine, Host};
use tokio::sync::Semaphore;

pub(crate) use self::artifacts::Collected;
pub use self::review::{CheckRequest, CheckResult};
pub use self::tables::clean_name;
pub(crate) use self::worker::Checker;
pub use self::worker::serve_checks;
use crate::ServiceSettings;
use crate::access::Access;
use crate::allowance::Allowances;
use crate::cluster::Cluster;
use crate::files::Files;
use crate::shutdown::Shutdown;

/// Of each kind. Each has a worker, whose memory a hostile input can fill.
const AT_ONCE: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_mins(1);

pub struct Checks {
    pub(crate) engine: Arc<Engine>,
    pub(crate) host: Arc<Host>,
    pub(crate) settings: Arc<ServiceSettings>,
    pub(crate) shutdown: Arc<Shutdown>,
    pub(crate) allowances: Arc<Allowances>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) access: Arc<Access>,
    pub(crate) files: Arc<Files>,
    pub(crate) turns: Turns,
}

/// These checks come before the queue, so they need bounds of their own.
pub(crate) struct Turns {
    schemas: Semaphore,
    reviews: Semaphore,
    tables: Semaphore,
}

impl Default for Turns {
    fn default() -> Self {
        Self {
            schemas: Semaphore::new(AT_ONCE),
            reviews: Semaphore::new(AT_ONCE),
            tables: Semaphore::new(AT_ONCE),
        }
    }
}
