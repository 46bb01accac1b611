//! Stored files as files on this machine, which is how sandboxes and workers read them. They get
//! what was written, never the form that is made safe for a person.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fumehood_store::BlobKind;
use fumehood_types::{FileId, MIB, StoredFile};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::Cluster;
use crate::Error;

const KEPT_UNUSED: Duration = Duration::from_mins(10);

/// What was fetched from the bucket.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<FileId, Cached>>);

struct Cached {
    pin: Pin,
    bytes: u64,
    used_at: Instant,
}

/// Keeps a file here. It is set once the file is whole.
type Pin = Arc<OnceCell<()>>;

impl Cluster {
    /// The content is there while the answer of [`Self::fetch_files`] is held.
    pub(crate) fn content_path(&self, file: &StoredFile) -> PathBuf {
        let stored = self.store.local_path(&file.id, BlobKind::original_of(file));
        stored.unwrap_or_else(|| self.cached_path(&file.id))
    }

    fn cached_path(&self, id: &FileId) -> PathBuf {
        self.host.scratch().join(id.as_str())
    }

    pub(crate) async fn fetch_files(&self, files: &[StoredFile]) -> Result<Vec<Pin>, Error> {
        let mut pins = Vec::new();
        for file in files.iter().filter(|_| self.store.is_shared()) {
            let (pin, path) = (self.pin(file), self.cached_path(&file.id));
            self.trim_cache();
            pin.get_or_try_init(|| {
                self.store
                    .download_blob(&file.id, BlobKind::original_of(file), &path)
            })
            .await?;
            pins.push(pin);
        }
        Ok(pins)
    }

    fn pin(&self, file: &StoredFile) -> Pin {
        let mut cache = self.cache.0.lock();
        let pin = cache
            .remove(&file.id)
            .map(|old| old.pin)
            .unwrap_or_default();
        let cached = Cached {
            pin: Arc::clone(&pin),
            bytes: file.original_size_bytes(),
            used_at: Instant::now(),
        };
        cache.insert(file.id.clone(), cached);
        pin
    }

    /// Keeps the most recently used that fit.
    fn trim_cache(&self) {
        let mut all: Vec<_> = (self.cache.0.lock().iter())
            .map(|(id, cached)| (cached.used_at.elapsed(), cached.bytes, id.clone()))
            .collect();
        all.sort_by_key(|(unused, ..)| *unused);
        let (mut total, most) = (0, self.settings.replica.cache_mib.saturating_mul(MIB));
        for (unused, bytes, id) in all {
            total += bytes;
            if total > most || unused > KEPT_UNUSED {
                self.evict(&id);
            }
        }
    }

    /// Does nothing while it is in use.
    pub(crate) fn evict(&self, id: &FileId) {
        let mut cache = self.cache.0.lock();
        if cache
            .get(id)
            .is_some_and(|it| Arc::strong_count(&it.pin) == 1)
        {
            cache.remove(id);
            let _ = std::fs::remove_file(self.cached_path(id));
        }
    }

    /// Also drops what has expired, or was deleted through another replica.
    pub(crate) async fn sweep_cache(&self) -> Result<(), Error> {
        self.trim_cache();
        let cached: Vec<_> = self.cache.0.lock().keys().cloned().collect();
        for id in cached {
            if self.store.file(&id).await?.is_none() {
                self.evict(&id);
            }
        }
        Ok(())
    }
}
