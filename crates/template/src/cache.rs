//! The cache's `templates` folder: its lock, its leftovers and the rename that publishes.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use tempfile::TempDir;

use crate::error::{Error, InCache};
use crate::folder;
use crate::recipe::Recipe;

const LOCK_FILE: &str = ".lock";
const STAGING_PREFIX: &str = ".build-";
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Cache {
    dir: PathBuf,
}

/// The right to change the cache. The kernel takes it back when its last holder exits.
pub(crate) struct Lock(File);

impl Lock {
    pub fn share(&self) -> io::Result<File> {
        self.0.try_clone()
    }
}

impl Cache {
    pub fn new(cache_dir: &Path) -> Result<Self, Error> {
        let dir = std::path::absolute(cache_dir.join("templates"));
        Ok(Self {
            dir: dir.in_cache("resolve", cache_dir)?,
        })
    }

    pub fn place_of(&self, recipe: &Recipe) -> PathBuf {
        self.dir.join(recipe.folder_name())
    }

    /// Takes the lock, calling `on_wait` first if another process has it.
    pub fn lock(&self, cancel: &AtomicBool, on_wait: impl FnOnce()) -> Result<Lock, Error> {
        folder::create_readable(&self.dir)?;
        let mut on_wait = Some(on_wait);
        while !cancel.load(Ordering::Relaxed) {
            if let Some(lock) = self.try_lock()? {
                return Ok(lock);
            }
            if let Some(announce) = on_wait.take() {
                announce();
            }
            sleep(POLL_INTERVAL);
        }
        Err(Error::Cancelled)
    }

    fn try_lock(&self) -> Result<Option<Lock>, Error> {
        let path = self.dir.join(LOCK_FILE);
        let mut options = File::options();
        options.read(true).append(true).create(true);
        let file = options.open(&path).in_cache("write", &path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).in_cache("lock", &path),
        }
    }

    /// Removes what killed builds left. One that resists costs only space, so is no error.
    pub fn sweep(&self, _: &Lock) {
        for leftover in self.staging_folders() {
            let _ = fs::remove_dir_all(leftover);
        }
    }

    /// Sweeps unless a build is running or the cache is read-only.
    pub fn sweep_if_idle(&self) {
        if self.staging_folders().next().is_some()
            && let Ok(Some(lock)) = self.try_lock()
        {
            self.sweep(&lock);
        }
    }

    fn staging_folders(&self) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        entries
            .filter(|entry| {
                let name = entry.file_name();
                name.to_string_lossy().starts_with(STAGING_PREFIX)
            })
            .map(|entry| entry.path())
    }

    pub fn staging(&self, _: &Lock) -> Result<TempDir, Error> {
        TempDir::with_prefix_in(STAGING_PREFIX, &self.dir).in_cache("write to", &self.dir)
    }

    /// Moves a finished build into place, replacing a stale one, and returns that place.
    pub fn publish(&self, lock: &Lock, built: &Path, recipe: &Recipe) -> Result<PathBuf, Error> {
        // Otherwise a power cut could keep the rename and lose the files.
        let handle = File::open(&self.dir).in_cache("open", &self.dir)?;
        rustix::fs::syncfs(&handle).in_cache("sync", &self.dir)?;

        let place = self.place_of(recipe);
        let bin = self.staging(lock)?;
        match fs::rename(&place, bin.path().join("stale")) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => other.in_cache("replace", &place)?,
        }
        fs::rename(built, &place).in_cache("create", &place)?;
        handle.sync_all().in_cache("sync", &self.dir)?;
        Ok(place)
    }
}
