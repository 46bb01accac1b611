//! Brings a session's files to the disk of a single machine. Replicas save them in the bucket.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use futures_util::future::{BoxFuture, join_all};

use super::{Cluster, HeldSession, HeldSessions};
use crate::Error;
use crate::disk::blocking;
use crate::folders::folders_of;

#[derive(Default)]
pub(super) struct Synced {
    /// When its last sync began. Held during a sync, so that those who wait can share the next.
    until: tokio::sync::Mutex<Option<SystemTime>>,
    /// Whether code has run since.
    is_due: AtomicBool,
}

impl Synced {
    pub fn make_due(&self) {
        self.is_due.store(true, Ordering::Relaxed);
    }
}

impl Cluster {
    /// Returns once the changes that were made before this call are on the disk.
    pub(super) fn sync_folders<'a>(
        &'a self,
        session: &'a dyn HeldSession,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            if !self.settings.storage.fsync {
                return Ok(());
            }
            let asked = SystemTime::now();
            let mut until = session.files().synced.until.lock().await;
            let (began, info) = (SystemTime::now(), session.info());
            if until.is_some_and(|until| asked < until && until <= began) {
                return Ok(());
            }
            let folders = folders_of(&self.store, &info).await?.into_iter();
            let folders: Vec<_> = folders.map(|it| self.working_dir.join(it.path)).collect();
            let created = Duration::from_micros(info.created_at.micros().unsigned_abs());
            let since = until.unwrap_or(SystemTime::UNIX_EPOCH + created);
            // After the clock was set back, times say nothing.
            let since = if since <= began {
                since
            } else {
                SystemTime::UNIX_EPOCH
            };
            let top = until.is_none().then(|| self.working_dir.clone());
            blocking(move || sync_all(&folders, since, top.as_deref())).await?;
            *until = Some(began);
            Ok(())
        })
    }

    pub(super) async fn sync_if_due(&self, session: &dyn HeldSession) {
        if session.files().synced.is_due.swap(false, Ordering::Relaxed)
            && let Err(error) = self.sync_folders(session).await
            && !matches!(error, Error::NotFound(_))
        {
            tracing::warn!(%error, session = session.info().id.as_str(), "could not sync a workspace");
        }
    }

    /// For what runs and commands wrote, which no reply waits for.
    pub(crate) async fn sync_due_sessions(&self, held: &dyn HeldSessions) {
        let mut due = held.all();
        due.retain(|session| session.files().synced.is_due.load(Ordering::Relaxed));
        let syncs: Vec<_> = due.iter().map(|it| self.sync_if_due(&**it)).collect();
        join_all(syncs).await;
    }
}

/// With `top`, also the folders that lead to each from there.
fn sync_all(folders: &[PathBuf], since: SystemTime, top: Option<&Path>) -> io::Result<()> {
    for folder in folders {
        let is_within = |parent: &&Path| top.is_some_and(|top| parent.starts_with(top));
        let mut parents = folder.ancestors().skip(1).take_while(is_within);
        let synced = fumehood_packs::sync_changes(folder, since)
            .and_then(|()| parents.try_for_each(|parent| File::open(parent)?.sync_all()));
        match synced {
            // Nothing was installed, or the session has ended.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            synced => synced?,
        }
    }
    Ok(())
}
