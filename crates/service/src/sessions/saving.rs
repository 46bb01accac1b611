//! Keeps a session's files in the bucket, so that another replica can go on with them. A
//! single machine syncs them instead.

use std::sync::Arc;

use fumehood_types::{SessionInfo, Timestamp, Warning, WarningCode};
use futures_util::future::BoxFuture;

use super::LiveSession;
use crate::replicas::{Folder, WorkingCopy};
use crate::{Error, Service};

impl Service {
    pub(super) async fn folders_of(&self, info: &SessionInfo) -> Result<Vec<Folder>, Error> {
        let volumes = self.volumes_of(info).await?;
        let shared = volumes.iter().flat_map(Folder::of_volume);
        Ok(Folder::of_session(&info.id)
            .into_iter()
            .chain(shared)
            .collect())
    }

    pub(super) async fn last_saved(&self, info: &SessionInfo) -> Result<Timestamp, Error> {
        let mut last = info.created_at;
        for folder in self.folders_of(info).await? {
            let latest = self.store.latest_pack(&folder.saved).await?;
            last = latest.map_or(last, |(_, saved_at)| last.max(saved_at));
        }
        Ok(last)
    }

    /// Comes before anything reads the session's folders.
    pub(crate) fn fetch_folders<'a>(
        &'a self,
        session: &'a LiveSession,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            if !self.store.is_shared() {
                return Ok(());
            }
            let info = session.info();
            if session.copies.lock().is_empty() {
                let folders = self.folders_of(&info).await?;
                let _turn = self.hold_volumes_of(&info).await.map_err(Error::for_here)?;
                let (mut own, mut shared) = (session.copies.lock(), self.volume_copies.lock());
                if own.is_empty() && !session.ended.is_cancelled() {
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
            let copies = session.copies.lock().clone();
            for copy in copies {
                copy.fetch(self, info.limits.workspace_bytes()).await?;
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
    pub(crate) async fn save(&self, session: &LiveSession) -> Result<(), Error> {
        let copies = session.copies.lock().clone();
        let saved = if self.store.is_shared() {
            self.save_all(&copies).await
        } else {
            self.sync_folders(session).await
        };
        match saved {
            Err(_) if session.ended.is_cancelled() => Ok(()),
            saved => saved,
        }
    }

    /// For code that has run, whose result stands either way.
    pub(crate) async fn save_or_warn(&self, session: &LiveSession) -> Option<Warning> {
        if !self.store.is_shared() {
            session.synced.make_due();
            return None;
        }
        let error = self.save(session).await.err()?;
        tracing::warn!(%error, session = session.id.as_str(), "could not save a workspace");
        Some(Warning::new(
            WarningCode::WorkspaceNotSaved,
            format!("Changes to files would not survive the loss of this server, because {error}."),
        ))
    }

    /// For what background processes write.
    pub(crate) async fn keep_saving(self: Arc<Self>) {
        while self.rest(self.settings.replica.save_seconds.0).await {
            for session in self.sessions_where(|_| true) {
                if !self.is_draining() {
                    self.save_or_warn(&session).await;
                }
            }
        }
    }

    /// For a session that has ended, whose volumes last.
    pub(super) async fn put_away_volumes(&self, session: &LiveSession) -> Result<(), Error> {
        if session.info().named_volumes().next().is_some() && !self.store.is_shared() {
            session.synced.make_due();
            self.sync_if_due(session).await;
        }
        let mut copies = std::mem::take(&mut *session.copies.lock());
        copies.retain(|copy| copy.saved.subject != session.id.as_str());
        if copies.is_empty() {
            return Ok(());
        }
        self.save_all(&copies).await?;
        drop(copies);
        self.release_volumes().await
    }
}
