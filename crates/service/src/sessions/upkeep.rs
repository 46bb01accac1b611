//! How sessions end.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use fumehood_store::{Paging, SessionFilter};
use fumehood_types::{Action, Owner, SessionId, SessionInfo, SessionState, StoredFile, Timestamp};
use futures_util::future::BoxFuture;

use super::inputs::alias_of;
use super::{LiveSession, Sessions};
use crate::cluster::HeldSession;
use crate::disk::remove_folder;
use crate::files::name_in_sandbox;
use crate::folders::{SESSIONS, VOLUME_PACKAGES, VOLUMES};
use crate::{Caller, Error};

/// Marks a session that nobody can come back to once its process has ended.
pub(crate) const TEMPORARY_LABEL: &str = "fumehood.temporary";
const MAX_ABANDONED: u32 = 100;

impl Sessions {
    pub(crate) fn session_folder(&self, id: &SessionId) -> PathBuf {
        self.cluster.working_dir.join(SESSIONS).join(id.as_str())
    }

    /// Removes all that a session holds, once its record says that it has ended.
    pub(super) fn dismantle<'a>(
        &'a self,
        session: &'a LiveSession,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            session.shared.ended.cancel();
            self.table.lock().remove(&session.id);
            session.stop().await?;
            let saved = self.cluster.put_away_volumes(self, session).await;
            remove_folder(self.session_folder(&session.id)).await?;
            saved
        })
    }

    /// For those whose records an erasure has taken.
    pub(crate) async fn end_where(&self, is_meant: impl Fn(&str) -> bool) -> Result<(), Error> {
        for session in self.sessions_where(|session| is_meant(session.id.as_str())) {
            self.dismantle(&session).await?;
        }
        Ok(())
    }

    /// Those of command-line processes that were killed.
    pub(crate) async fn delete_abandoned(&self) -> Result<(), Error> {
        let filter = SessionFilter {
            labels: vec![format!("{TEMPORARY_LABEL}=")],
            ..SessionFilter::default()
        };
        let paging = Paging {
            limit: MAX_ABANDONED,
            cursor: None,
        };
        let temporary = self
            .list(&Caller::command_line(), None, &filter, &paging)
            .await?;
        for (id, instance) in self.store.held_sessions().await? {
            if let Some(info) = temporary.items.iter().find(|info| info.id == id)
                && self.cluster.is_abandoned(&instance, || true).await?
            {
                let mut entry = Caller::system().entry(Action::SessionDeleted, info.owner.clone());
                entry.session_id = Some(id.clone());
                entry.conversation.clone_from(&info.conversation);
                self.store.delete_session(&id, &entry).await?;
            }
        }
        self.remove_orphaned_folders().await
    }

    /// Each is ended by a task of its own, since removing a large workspace takes a while.
    pub(crate) async fn expire(self: &Arc<Self>) -> Result<(), Error> {
        for session in self.sessions_where(LiveSession::has_run_out) {
            let entry = session.entry_by(&Caller::system(), Action::SessionExpired);
            session
                .edit(&self.store, Some(entry), |info| {
                    (info.state, info.expires_at) = (SessionState::Expired, Timestamp::now());
                })
                .await?;
            self.table.lock().remove(&session.id);
            let sessions = Arc::clone(self);
            // What is left of its folder goes with the next sweep.
            self.shutdown
                .tasks
                .spawn(async move { sessions.dismantle(&session).await });
        }
        Ok(())
    }

    /// A session's link to a deleted file would keep its content readable.
    pub(crate) async fn detach(&self, file: &StoredFile) -> Result<(), Error> {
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
                .edit(&self.store, None, |info| {
                    info.inputs.retain(|input| input.id != file.id);
                })
                .await?;
        }
        Ok(())
    }

    /// A tenant's or an owner's, on all replicas, newest first. Those held here come with their state.
    pub(crate) async fn live_sessions(
        &self,
        tenant: &str,
        owner: Option<&Owner>,
    ) -> Result<Vec<(SessionInfo, Option<Arc<LiveSession>>)>, Error> {
        let stored = self.cluster.sessions_of_replicas(tenant, owner).await?;
        let mut all: Vec<_> = stored.into_iter().map(|(info, _)| (info, None)).collect();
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
            std::fs::read_dir(self.cluster.working_dir.join(name))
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
