//! How sessions end.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use fumehood_types::{Action, Owner, SessionId, SessionInfo, SessionState, StoredFile, Timestamp};
use futures_util::future::BoxFuture;

use super::LiveSession;
use super::inputs::alias_of;
use crate::disk::remove_folder;
use crate::runs::{end_all, name_in_sandbox};
use crate::{Caller, Error, Service};

pub(crate) const SESSIONS: &str = "sessions";
pub(crate) const VOLUMES: &str = "volumes";
pub(crate) const VOLUME_PACKAGES: &str = "volume-packages";

impl Service {
    pub(crate) fn session_folder(&self, id: &SessionId) -> PathBuf {
        self.working_dir.join(SESSIONS).join(id.as_str())
    }

    /// Ends a session's runs and processes, and leaves its files.
    pub(super) async fn stop_sandbox(&self, session: &LiveSession) -> Result<(), Error> {
        end_all(self.runs_in(&session.id)).await;
        let mut slot = session.sandbox.lock().await;
        if let Some(open) = slot.take() {
            open.sandbox.close().await?;
        }
        Ok(())
    }

    /// Removes all that a session holds, once its record says that it has ended.
    pub(crate) fn dismantle<'a>(
        &'a self,
        session: &'a LiveSession,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            session.ended.cancel();
            self.sessions.lock().remove(&session.id);
            self.stop_sandbox(session).await?;
            let saved = self.put_away_volumes(session).await;
            remove_folder(self.session_folder(&session.id)).await?;
            saved
        })
    }

    /// Leaves their records as they are, for whoever holds them now.
    pub(crate) async fn stop_all_sandboxes(&self) {
        let sessions = std::mem::take(&mut *self.sessions.lock());
        let stops = sessions.into_values().map(async |session| {
            session.leave();
            if let Some(open) = session.sandbox.lock().await.take() {
                let _ = open.sandbox.close().await;
            }
        });
        futures_util::future::join_all(stops).await;
    }

    /// Each is ended by a task of its own, since removing a large workspace takes a while.
    pub(crate) async fn expire_sessions(self: &Arc<Self>) -> Result<(), Error> {
        for session in self.sessions_where(LiveSession::has_run_out) {
            let entry = session.entry_by(&Caller::system(), Action::SessionExpired);
            session
                .edit(self, Some(entry), |info| {
                    (info.state, info.expires_at) = (SessionState::Expired, Timestamp::now());
                })
                .await?;
            self.sessions.lock().remove(&session.id);
            let service = Arc::clone(self);
            // What is left of its folder goes with the next sweep.
            self.tasks
                .spawn(async move { service.dismantle(&session).await });
        }
        Ok(())
    }

    /// A session's link to a deleted file would keep its content readable.
    pub(crate) async fn detach_from_sessions(&self, file: &StoredFile) -> Result<(), Error> {
        for session in self.sessions_where(|session| session.owner == file.owner) {
            let inputs = session.info().inputs;
            let Some(input) = inputs.iter().find(|input| input.id == file.id) else {
                continue;
            };
            let alias = alias_of(input, &inputs);
            fumehood_engine::detach_input(
                &self.session_folder(&session.id),
                alias.into_iter().chain([name_in_sandbox(input)]),
            );
            session
                .edit(self, None, |info| {
                    info.inputs.retain(|input| input.id != file.id);
                })
                .await?;
        }
        Ok(())
    }

    pub(crate) fn sessions_where(
        &self,
        wanted: impl Fn(&LiveSession) -> bool,
    ) -> Vec<Arc<LiveSession>> {
        self.sessions
            .lock()
            .values()
            .filter(|session| wanted(session))
            .cloned()
            .collect()
    }

    /// Fails with [`Error::Elsewhere`] while a session on another replica has the file.
    pub(crate) async fn detach_everywhere(&self, file: &StoredFile) -> Result<(), Error> {
        self.detach_from_sessions(file).await?;
        if self.is_replica() {
            let owner = &file.owner;
            let sessions = self.store.live_sessions(&owner.tenant, Some(owner)).await?;
            let holders: HashSet<_> = sessions
                .into_iter()
                .filter(|(info, _)| info.inputs.iter().any(|input| input.id == file.id))
                .map(|(_, holder)| holder)
                .collect();
            for holder in holders {
                self.defer_to(&holder).await?;
            }
        }
        Ok(())
    }

    /// A tenant's or an owner's, on all replicas, newest first. Those held here come with their state.
    pub(crate) async fn live_sessions(
        &self,
        tenant: &str,
        owner: Option<&Owner>,
    ) -> Result<Vec<(SessionInfo, Option<Arc<LiveSession>>)>, Error> {
        let mut all = Vec::new();
        if self.is_replica() {
            let stored = self.store.live_sessions(tenant, owner).await?.into_iter();
            all.extend(stored.map(|(info, _)| (info, None)));
        }
        let here = self.sessions_where(|session| {
            session.owner.tenant == tenant && owner.is_none_or(|owner| session.owner == *owner)
        });
        let held: HashSet<_> = here.iter().map(|session| session.id.clone()).collect();
        all.retain(|(info, _)| !held.contains(&info.id) && Timestamp::now() < info.expires_at);
        let lasting = here.into_iter().filter(|session| !session.has_run_out());
        all.extend(lasting.map(|session| (session.info(), Some(session))));
        all.sort_by_key(|(info, _)| std::cmp::Reverse(info.created_at));
        Ok(all)
    }

    /// A record comes before its folder and goes before it, so a folder without one is left over.
    pub(crate) async fn remove_orphaned_folders(&self) -> Result<(), Error> {
        let list = |name| {
            std::fs::read_dir(self.working_dir.join(name))
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
        };
        let folders: Vec<_> = [SESSIONS, VOLUMES, VOLUME_PACKAGES]
            .into_iter()
            .flat_map(list)
            .collect();
        if folders.is_empty() {
            return Ok(());
        }
        let mut known: HashSet<_> = self
            .store
            .held_sessions()
            .await?
            .into_iter()
            .map(|(id, _)| id.to_string())
            .collect();
        known.extend(
            self.store
                .volume_ids()
                .await?
                .iter()
                .map(ToString::to_string),
        );
        for folder in folders {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            if (name.starts_with("session_") || name.starts_with("volume_"))
                && !known.contains(&*name)
            {
                remove_folder(folder).await?;
            }
        }
        Ok(())
    }
}
