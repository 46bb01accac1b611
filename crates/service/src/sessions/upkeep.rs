//! How sessions end, and how they pass from a dead instance to this one.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use fumehood_types::{Action, Owner, SessionId, SessionState, StoredFile, Timestamp, names};

use super::LiveSession;
use crate::runs::{end_all, name_in_sandbox};
use crate::{Caller, Error, Service};

const SESSIONS: &str = "sessions";
pub(super) const VOLUMES: &str = "volumes";
pub(super) const VOLUME_PACKAGES: &str = "volume-packages";

pub(super) async fn remove_folder(folder: PathBuf) -> Result<(), Error> {
    Ok(
        tokio::task::spawn_blocking(move || fumehood_engine::remove_folder(&folder))
            .await
            .map_err(std::io::Error::from)??,
    )
}

impl Service {
    pub(crate) fn session_folder(&self, id: &SessionId) -> PathBuf {
        self.host.data_dir.join(SESSIONS).join(id.as_str())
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
    pub(super) async fn dismantle(&self, session: &LiveSession) -> Result<(), Error> {
        session.ended.cancel();
        self.sessions.lock().remove(&session.id);
        self.stop_sandbox(session).await?;
        remove_folder(self.session_folder(&session.id)).await
    }

    pub(crate) async fn end_sessions_of(&self, owner: &Owner) -> Result<(), Error> {
        for session in self.sessions_where(|session| session.owner == *owner) {
            self.dismantle(&session).await?;
        }
        Ok(())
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
            let is_own_alias = |name: &&str| {
                names::is_usable_as_is(name)
                    && inputs.iter().all(|other| name_in_sandbox(other) != *name)
            };
            let alias = Some(input.name.as_str()).filter(is_own_alias);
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

    pub(super) fn sessions_where(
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

    /// Takes over the sessions of instances that have ended. Each resumes when it is next used.
    pub(crate) async fn adopt_sessions(&self) -> Result<(), Error> {
        let ours = self.host.instance();
        for (id, instance) in self.store.held_sessions().await? {
            if instance != ours
                && !self.host.is_running(&instance)
                && let Some((info, recipe)) = self.store.adopt_session(&id, &instance, ours).await?
            {
                self.sessions.lock().insert(
                    id,
                    Arc::new(LiveSession::new(info, recipe, Some("the server restarted"))),
                );
            }
        }
        Ok(())
    }

    /// A record comes before its folder and goes before it, so a folder without one is left over.
    pub(crate) async fn remove_orphaned_folders(&self) -> Result<(), Error> {
        let list = |name| {
            std::fs::read_dir(self.host.data_dir.join(name))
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
