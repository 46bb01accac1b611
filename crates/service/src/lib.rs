//! The use cases. Every front door goes through here, so none can skip a rule.

mod artifacts;
mod error;
mod files;
mod inputs;
mod request;
mod runs;

use std::sync::Arc;

pub use error::Error;
use fumehood_engine::{Engine, Host};
use fumehood_policy::Profiles;
use fumehood_store::Store;
pub use request::{MAX_CODE_BYTES, RunRequest};
use tokio::sync::Semaphore;

const MAX_CONCURRENT_RUNS: usize = 32;

pub struct Service {
    engine: Engine,
    store: Store,
    profiles: Profiles,
    slots: Semaphore,
    host: Arc<Host>,
}

impl Service {
    pub fn new(host: Arc<Host>, engine: Engine, store: Store, profiles: Profiles) -> Self {
        Self {
            engine,
            store,
            profiles,
            slots: Semaphore::new(MAX_CONCURRENT_RUNS),
            host,
        }
    }
}
