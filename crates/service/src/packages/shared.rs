//! What all of a server's installs share.

use std::collections::HashMap;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use fumehood_types::MIB;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::cache::Cache;
use super::stock::Stock;
use super::toolbox::Toolbox;
use crate::Error;
use crate::settings::{Hours, Span};

type Turn = tokio::sync::Mutex<()>;

/// `[packages]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct InstallSettings {
    concurrency: NonZeroU16,
    cache_mib: u32,
    cache_hours: Hours,
}

impl Default for InstallSettings {
    fn default() -> Self {
        const TWO: NonZeroU16 = NonZeroU16::new(2).expect("not zero");
        Self {
            concurrency: TWO,
            cache_mib: 4096,
            cache_hours: Span(Duration::from_hours(24)),
        }
    }
}

pub(crate) struct Installs {
    pub(super) cache: Cache,
    pub(super) toolbox: OnceCell<Toolbox>,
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
            toolbox: OnceCell::new(),
            places: Semaphore::new(settings.concurrency.get().into()),
            turns: Mutex::default(),
        }
    }

    pub(super) fn turn_at(&self, stock: &Stock) -> Arc<Turn> {
        let mut turns = self.turns.lock();
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns
            .get(&stock.0)
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        turns.insert(stock.0.clone(), Arc::downgrade(&turn));
        turn
    }

    pub(super) async fn wait_for_place(
        &self,
        patience: Duration,
    ) -> Result<SemaphorePermit<'_>, Error> {
        let place = timeout(patience, self.places.acquire())
            .await
            .ok()
            .and_then(Result::ok);
        place.ok_or_else(|| Error::Busy("the server is busy with other installs".into()))
    }
}
