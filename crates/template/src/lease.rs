//! Keeps a build from being removed while any process uses it. A lease is a shared lock on the
//! build's folder, so it works in a read-only cache and ends however its holder does.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::cache::Cache;

#[derive(Debug)]
pub(crate) struct Lease {
    folder: File,
    identity: (u64, u64),
    /// Where the template's current build is found.
    place: PathBuf,
    dir: PathBuf,
    cache: Cache,
}

impl Lease {
    pub fn take(cache: &Cache, place: &Path) -> io::Result<Option<Self>> {
        loop {
            let opened = place
                .canonicalize()
                .and_then(|dir| Ok((File::open(&dir)?, dir)));
            let (folder, dir) = match opened {
                // Unless it was replaced and swept between those two steps.
                Err(error) if error.kind() == ErrorKind::NotFound && place.exists() => continue,
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                other => other?,
            };
            // Where folders cannot be locked, a sweep cannot lock them either, and leaves them.
            let _ = folder.lock_shared();
            let status = folder.metadata()?;
            let lease = Self {
                identity: (status.dev(), status.ino()),
                folder,
                place: place.to_owned(),
                dir,
                cache: cache.clone(),
            };
            if lease.is_current() {
                return Ok(Some(lease));
            }
        }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Leads to this build even after another has taken its place.
    pub fn leased_folder(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.folder.as_raw_fd()).into()
    }

    pub fn was_deleted(&self) -> bool {
        !(self.dir.exists() && self.place.parent().is_some_and(Path::exists))
    }

    pub fn is_current(&self) -> bool {
        fs::metadata(&self.place).is_ok_and(|status| (status.dev(), status.ino()) == self.identity)
    }
}

impl Drop for Lease {
    /// The last user of a superseded build removes it, on a thread because that takes seconds.
    fn drop(&mut self) {
        // A child that has not yet executed its program shares the descriptor.
        let _ = self.folder.unlock();
        if !self.is_current() {
            let cache = self.cache.clone();
            let _ = std::thread::Builder::new().spawn(move || cache.sweep_if_idle());
        }
    }
}

/// Holds off new leases on `build`, unless there is one already.
pub(crate) fn exclude(build: &Path) -> Option<File> {
    File::open(build).ok().filter(|it| it.try_lock().is_ok())
}
