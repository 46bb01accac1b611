//! Group commit: all who wait for a file or a folder to reach the disk share the next sync.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fumehood_types::msg;
use tokio::sync::Mutex;

use crate::Error;

const EIO: i32 = 5;

pub(crate) struct GroupSync {
    path: PathBuf,
    requested: AtomicU64,
    /// The last request that a sync has covered. A failure stays, since Linux drops the pages that
    /// it could not write, and reports the next sync as a success.
    covered: Mutex<Result<u64, String>>,
}

impl GroupSync {
    pub fn new(path: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            path,
            requested: AtomicU64::new(0),
            covered: Mutex::new(Ok(0)),
        })
    }

    /// Returns once all that was written before this call is on the disk.
    pub async fn sync(self: &Arc<Self>) -> Result<(), Error> {
        let group = Arc::clone(self);
        let request = self.requested.fetch_add(1, Ordering::SeqCst) + 1;
        // A task of its own, so that a failure is noted even if its caller has gone.
        let synced = tokio::spawn(async move { group.cover(request).await });
        synced.await.map_err(io::Error::from)?
    }

    async fn cover(&self, request: u64) -> Result<(), Error> {
        let mut covered = self.covered.lock().await;
        if covered.as_ref().is_ok_and(|last| *last < request) {
            let newest = self.requested.load(Ordering::SeqCst);
            let path = self.path.clone();
            let synced = tokio::task::spawn_blocking(move || File::open(path)?.sync_all());
            *covered = match synced.await.map_err(io::Error::from)? {
                Ok(()) => Ok(newest),
                // SQLite removes its log only once that is in the database, and synced.
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(newest),
                Err(error) if error.raw_os_error() == Some(EIO) => Err(error.to_string()),
                Err(error) => return Err(error.into()),
            };
        }
        let failed = |cause: &String| {
            Error::unusable(
                msg!("store-data-folder"),
                msg!("store-not-synced", self.path, cause),
                msg!("store-check-disk"),
            )
        };
        covered.as_ref().map(drop).map_err(failed)
    }
}
