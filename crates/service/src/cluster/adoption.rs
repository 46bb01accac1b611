//! How sessions pass from an instance that has ended to this one, and where the others are.

use std::collections::HashSet;

use fumehood_store::{Held, NOBODY, Recipe, SessionQuota};
use fumehood_types::{Owner, SessionId, SessionInfo, StoredFile, msg};
use futures_util::future::BoxFuture;

use super::{Cluster, HeldSessions, Loss};
use crate::Error;

/// Proves that nothing else is moving sessions or volumes to or from this instance.
pub(crate) type Turn<'a> = tokio::sync::MutexGuard<'a, ()>;

impl Cluster {
    /// For a session that is not here. A replica takes over one that nobody holds, and points to
    /// the holder of any other. Returns whether it should be here now.
    pub(crate) async fn fetch_session(
        &self,
        held: &dyn HeldSessions,
        id: &SessionId,
    ) -> Result<bool, Error> {
        if !self.is_replica() {
            return Ok(false);
        }
        let Some(holder) = self.store.holder_of(Held::Session, id.as_str()).await? else {
            return Ok(false);
        };
        let is_ours = holder == self.instance();
        self.defer_to(&holder).await?;
        if !is_ours && self.store.lease_of(&holder).await?.is_some() {
            return Ok(false);
        }
        self.require_open(is_ours)?;
        self.adopt_session(held, id, &holder).await.map(|()| true)
    }

    /// Each resumes when it is next used. Replicas share them out.
    pub(crate) async fn adopt_sessions(&self, held: &dyn HeldSessions) -> Result<(), Error> {
        for (id, holder) in self.store.held_sessions().await? {
            // One of ours is missing here if the answer to an adoption was lost.
            let is_orphan = self.is_abandoned(&holder, || !self.is_replica() || held.holds(&id));
            if is_orphan.await? && self.home_of(id.as_str()).is_none() {
                self.adopt_session(held, &id, &holder).await?;
            }
        }
        Ok(())
    }

    /// A session that is being taken over is on record before it is in memory.
    pub(crate) async fn finish_moves(&self) {
        drop(self.moves.lock().await);
    }

    fn adopt_session<'a>(
        &'a self,
        held: &'a dyn HeldSessions,
        id: &'a SessionId,
        from: &'a str,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let turn = self.moves.lock().await;
            if self.shutdown.is_draining() || held.holds(id) {
                return Ok(());
            }
            let may_have_company = self.is_replica() && from != self.instance();
            let adopted = match self.store.session(id).await? {
                Some(info) if may_have_company && info.named_volumes().next().is_some() => {
                    let all = self.store.adopt_volumes(&info.owner, from, self.instance());
                    all.await?
                }
                _ => self.store.adopt_session(id, from, self.instance()).await?,
            };
            self.take_in(held, adopted, from, &turn).await
        })
    }

    pub(super) async fn take_in(
        &self,
        held: &dyn HeldSessions,
        adopted: Vec<(SessionInfo, Recipe)>,
        from: &str,
        _: &Turn<'_>,
    ) -> Result<(), Error> {
        for (mut info, recipe) in adopted {
            let loss = if !self.store.is_shared() {
                Loss::Variables(msg!("session-server-restarted"))
            } else if from == NOBODY {
                Loss::Variables(msg!("session-moved"))
            } else {
                let saved_at = self.last_saved(&info).await?;
                info.restored_from = Some(saved_at);
                self.store.update_session(&info, None).await?;
                Loss::Since(saved_at)
            };
            held.take_in(info, recipe, loss);
        }
        Ok(())
    }

    /// Only among replicas must the database keep a conversation to one session with `sole_label`.
    pub(crate) fn session_quota<'a>(&self, sole_label: Option<&'a str>) -> SessionQuota<'a> {
        SessionQuota {
            tenant: self.settings.sessions.tenant,
            user: self.settings.sessions.user,
            sole_label: sole_label.filter(|_| self.is_replica()),
        }
    }

    /// A tenant's or an owner's that some replica holds, each with its holder.
    pub(crate) async fn sessions_of_replicas(
        &self,
        tenant: &str,
        owner: Option<&Owner>,
    ) -> Result<Vec<(SessionInfo, String)>, Error> {
        if !self.is_replica() {
            return Ok(Vec::new());
        }
        Ok(self.store.live_sessions(tenant, owner).await?)
    }

    /// Among those that some replica holds.
    pub(crate) async fn find_session_id(
        &self,
        fits: impl Fn(&SessionId) -> bool,
    ) -> Result<Option<SessionId>, Error> {
        if !self.is_replica() {
            return Ok(None);
        }
        let all = self.store.held_sessions().await?.into_iter();
        Ok(all.map(|(id, _)| id).find(fits))
    }

    /// Fails with [`Error::Elsewhere`] while a session on another replica has the file.
    pub(crate) async fn defer_to_users_of(&self, file: &StoredFile) -> Result<(), Error> {
        let sessions = self.sessions_of_replicas(&file.owner.tenant, Some(&file.owner));
        let holders: HashSet<_> = (sessions.await?.into_iter())
            .filter(|(info, _)| info.inputs.iter().any(|input| input.id == file.id))
            .map(|(_, holder)| holder)
            .collect();
        for holder in holders {
            self.defer_to(&holder).await?;
        }
        Ok(())
    }
}
