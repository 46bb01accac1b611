//! Finished installs, kept in `cache_dir`. Other instances may be using it too.
//!
//! An entry is whole once it has its name, and loses its name before it is removed. The cache
//! only saves time, so no failure here fails an install.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fumehood_types::random_token;
use serde::{Deserialize, Serialize};

use super::installer::Delivery;
use super::tree::{Size, link_tree, measure};

const FILES: &str = "files";
/// Its modification time is that of the last use.
const LABEL: &str = "label.json";
/// A folder without a label that is this old was left by a crash.
const ABANDONED_AFTER: Duration = Duration::from_hours(1);
/// What even an empty file takes on disk.
const BYTES_PER_FILE: u64 = 4096;

#[derive(Clone)]
pub(super) struct Cache {
    pub folder: PathBuf,
    pub max_bytes: u64,
    pub lifetime: Duration,
}

#[derive(Serialize, Deserialize)]
struct Label {
    delivery: Delivery,
    size: Size,
    made: SystemTime,
}

impl Label {
    fn read(entry: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(entry.join(LABEL)).ok()?).ok()
    }
}

/// Every method blocks.
impl Cache {
    /// Links an entry's files into the new folder `to`.
    pub fn take(&self, key: &str, to: &Path) -> Option<Delivery> {
        let entry = self.folder.join(key);
        let label = Label::read(&entry).filter(|label| self.is_fresh(label))?;
        // The entry may be evicted meanwhile.
        let linked = link_tree(&entry.join(FILES), to, |_| true).and_then(|()| measure(to));
        if linked.ok() != Some(label.size) {
            let _ = fumehood_engine::remove_folder(to);
            return None;
        }
        let _ = File::open(entry.join(LABEL)).and_then(|file| file.set_modified(SystemTime::now()));
        Some(label.delivery)
    }

    pub fn put(&self, key: &str, files: &Path, delivery: &Delivery) {
        let draft = self.unused_name();
        let store = || {
            let label = Label {
                delivery: delivery.clone(),
                size: measure(files)?,
                made: SystemTime::now(),
            };
            if footprint(label.size) > self.max_bytes || self.lifetime.is_zero() {
                return Ok(());
            }
            // A tenant's mirror may hold what other users of this host should not read.
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&draft)?;
            link_tree(files, &draft.join(FILES), |_| true)?;
            fs::write(draft.join(LABEL), serde_json::to_vec(&label)?)?;
            self.discard(&self.folder.join(key));
            fs::rename(&draft, self.folder.join(key))
        };
        let stored: io::Result<()> = store();
        if let Err(error) = stored {
            tracing::warn!(%error, "could not cache an install");
            let _ = fumehood_engine::remove_folder(&draft);
        }
        self.trim();
    }

    /// Removes what has expired, and then the least recently used.
    pub fn trim(&self) {
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let mut kept = Vec::new();
        for entry in fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
        {
            match Label::read(&entry) {
                Some(label) if self.is_fresh(&label) => {
                    kept.push((modified(&entry.join(LABEL)), footprint(label.size), entry));
                }
                None if modified(&entry).and_then(|time| time.elapsed().ok())
                    < Some(ABANDONED_AFTER) => {}
                _ => self.discard(&entry),
            }
        }
        kept.sort();
        let mut total = 0;
        for (_, bytes, entry) in kept.iter().rev() {
            total += bytes;
            if total > self.max_bytes {
                self.discard(entry);
            }
        }
    }

    fn is_fresh(&self, label: &Label) -> bool {
        label.made.elapsed().is_ok_and(|age| age < self.lifetime)
    }

    fn discard(&self, entry: &Path) {
        let doomed = self.unused_name();
        if fs::rename(entry, &doomed).is_ok() {
            let _ = fumehood_engine::remove_folder(&doomed);
        }
    }

    fn unused_name(&self) -> PathBuf {
        self.folder.join(format!("draft-{}", random_token(16)))
    }
}

fn footprint(size: Size) -> u64 {
    size.bytes + size.files * BYTES_PER_FILE
}
