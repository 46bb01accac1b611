//! What all of a server's installs share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use fumehood_types::{MIB, msg};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

use super::cache::Cache;
use super::folder::PackageFolder;
use super::host_tools::HostTools;
use crate::Error;
use crate::settings::InstallSettings;

type Turn = tokio::sync::Mutex<()>;

pub(crate) struct Installs {
    pub(super) cache: Cache,
    pub(super) host_tools: OnceCell<HostTools>,
    places: Semaphore,
    /// By stock, because an install can outlast the sandbox that it began with.
    turns: Mutex<HashMap<PathBuf, Weak<Turn>>>,
}

impl Installs {
    pub fn new(settings: &InstallSettings, cache_dir: &Path) -> Self {
        Self {
            cache: Cache {
                folder: cache_dir.join("packages"),
                max_bytes: u64::from(settings.cache_mib) * MIB,
                lifetime: settings.cache_hours.0,
            },
            host_tools: OnceCell::new(),
            places: Semaphore::new(settings.concurrency.get().into()),
            turns: Mutex::default(),
        }
    }

    pub(super) fn turn_at(&self, folder: &PackageFolder) -> Arc<Turn> {
        let mut turns = self.turns.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns
            .get(&folder.0)
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        turns.insert(folder.0.clone(), Arc::downgrade(&turn));
        turn
    }

    pub(super) async fn wait_for_place(
        &self,
        timeout: Duration,
    ) -> Result<SemaphorePermit<'_>, Error> {
        let place = tokio::time::timeout(timeout, self.places.acquire())
            .await
            .ok()
            .and_then(Result::ok);
        place.ok_or_else(|| Error::Busy(msg!("packages-busy")))
    }
}
