//! Keeps a session's files in the bucket, so that another replica can go on with them. A
//! single machine syncs them instead.

use std::sync::Arc;

use fumehood_types::{SessionInfo, Timestamp, Warning, WarningCode, msg};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::syncing::Synced;
use super::{Cluster, HeldSession, HeldSessions, WorkingCopy};
use crate::Error;
use crate::folders::folders_of;

/// How far one session's files are safe.
#[derive(Default)]
pub(crate) struct SessionFiles {
    /// Its own folders and its volumes', once a replica has needed them.
    copies: Mutex<Vec<Arc<WorkingCopy>>>,
    pub(super) synced: Synced,
}

impl SessionFiles {
    pub(super) fn copies(&self) -> Vec<Arc<WorkingCopy>> {
        self.copies.lock().clone()
    }
}

impl Cluster {
    pub(super) async fn last_saved(&self, info: &SessionInfo) -> Result<Timestamp, Error> {
        let mut last = info.created_at;
        for folder in folders_of(&self.store, info).await? {
            let latest = self.store.latest_pack(&folder.saved).await?;
            last = latest.map_or(last, |(_, saved_at)| last.max(saved_at));
        }
        Ok(last)
    }

    /// Comes before anything reads the session's folders.
    pub(crate) fn fetch_folders<'a>(
        &'a self,
        held: &'a dyn HeldSessions,
        session: &'a dyn HeldSession,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            if !self.store.is_shared() {
                return Ok(());
            }
            let (info, files) = (session.info(), session.files());
            if files.copies.lock().is_empty() {
                let folders = folders_of(&self.store, &info).await?;
                let turn = self.hold_volumes_of(held, &info).await;
                let _turn = turn.map_err(Error::for_here)?;
                let (mut own, mut shared) = (files.copies.lock(), self.volume_copies.lock());
                if own.is_empty() && !session.has_ended() {
                    own.extend(folders.into_iter().map(|folder| {
                        let key = folder.saved.clone();
                        let copy = WorkingCopy::new(&self.working_dir, folder);
                        if key.subject == info.id.as_str() {
                            copy
                        } else {
                            Arc::clone(shared.entry(key).or_insert(copy))
                        }
                    }));
                }
            }
            for copy in files.copies() {
                let limit = info.limits.workspace_bytes();
                copy.fetch(&self.store, &self.host, limit).await?;
            }
            Ok(())
        })
    }

    pub(super) fn save_all<'a>(
        &'a self,
        copies: &'a [Arc<WorkingCopy>],
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let scratch = self.host.scratch();
            let saves = copies.iter().map(|copy| copy.save(&self.store, scratch));
            let saves = futures_util::future::join_all(saves).await;
            saves.into_iter().try_for_each(|saved| saved.map(drop))
        })
    }

    /// Comes before a change to its files is acknowledged.
    pub(crate) async fn save(&self, session: &dyn HeldSession) -> Result<(), Error> {
        let saved = if self.store.is_shared() {
            self.save_all(&session.files().copies()).await
        } else {
            self.sync_folders(session).await
        };
        match saved {
            Err(_) if session.has_ended() => Ok(()),
            saved => saved,
        }
    }

    /// For code that has run, whose result stands either way.
    pub(crate) async fn save_or_warn(&self, session: &dyn HeldSession) -> Option<Warning> {
        if !self.store.is_shared() {
            session.files().synced.make_due();
            return None;
        }
        let error = self.save(session).await.err()?;
        tracing::warn!(%error, session = session.info().id.as_str(), "could not save a workspace");
        Some(Warning::new(
            WarningCode::WorkspaceNotSaved,
            msg!("session-not-saved", error),
        ))
    }

    /// For what background processes write.
    pub(crate) async fn keep_saving(&self, held: &dyn HeldSessions) {
        let pause = self.settings.replica.save_seconds.0;
        while self.is_replica() && self.shutdown.rest(pause).await {
            for session in held.all() {
                if !self.shutdown.is_draining() {
                    self.save_or_warn(&*session).await;
                }
            }
        }
    }

    /// For a session that has ended, whose volumes last.
    pub(crate) async fn put_away_volumes(
        &self,
        held: &dyn HeldSessions,
        session: &dyn HeldSession,
    ) -> Result<(), Error> {
        let (info, files) = (session.info(), session.files());
        if info.named_volumes().next().is_some() && !self.store.is_shared() {
            files.synced.make_due();
            self.sync_if_due(session).await;
        }
        let mut copies = std::mem::take(&mut *files.copies.lock());
        copies.retain(|copy| copy.saved.subject != info.id.as_str());
        if copies.is_empty() {
            return Ok(());
        }
        self.save_all(&copies).await?;
        drop(copies);
        self.release_volumes(held).await
    }

    /// Whether a file that replaces another in a workspace must reach this machine's disk first.
    pub(crate) fn syncs_workspaces(&self) -> bool {
        self.settings.storage.fsync && !self.store.is_shared()
    }
}
