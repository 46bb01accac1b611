//! How sessions pass from an instance that has ended to this one.

use std::sync::Arc;

use fumehood_store::{Held, NOBODY, Recipe};
use fumehood_types::{SessionId, SessionInfo};
use futures_util::future::BoxFuture;

use super::LiveSession;
use super::live::Loss;
use crate::{Error, Service};

/// Proves that nothing else is moving sessions or volumes to or from this instance.
pub(super) type Turn<'a> = tokio::sync::MutexGuard<'a, ()>;

impl Service {
    /// A replica takes over a session that nobody holds, and points to the holder of any other.
    pub(crate) async fn held_session(
        &self,
        id: &SessionId,
    ) -> Result<Option<Arc<LiveSession>>, Error> {
        let here = || self.sessions.lock().get(id).cloned();
        if let found @ Some(_) = here() {
            return Ok(found);
        }
        if !self.is_replica() {
            return Ok(None);
        }
        let Some(holder) = self.store.holder_of(Held::Session, id.as_str()).await? else {
            return Ok(None);
        };
        let is_ours = holder == self.instance();
        self.defer_to(&holder).await?;
        if !is_ours && self.store.lease_of(&holder).await?.is_some() {
            return Ok(None);
        }
        self.require_open(is_ours)?;
        self.adopt_session(id, &holder).await?;
        here().map(Some).ok_or(Error::Elsewhere(None))
    }

    /// Each resumes when it is next used. Replicas share them out.
    pub(crate) async fn adopt_sessions(&self) -> Result<(), Error> {
        for (id, holder) in self.store.held_sessions().await? {
            // One of ours is missing here if the answer to an adoption was lost.
            let is_orphan = self.is_abandoned(&holder, || {
                !self.is_replica() || self.sessions.lock().contains_key(&id)
            });
            if is_orphan.await? && self.home_of(id.as_str()).is_none() {
                self.adopt_session(&id, &holder).await?;
            }
        }
        Ok(())
    }

    fn adopt_session<'a>(
        &'a self,
        id: &'a SessionId,
        from: &'a str,
    ) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let turn = self.moves.lock().await;
            if self.is_draining() || self.sessions.lock().contains_key(id) {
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
            self.take_in(adopted, from, &turn).await
        })
    }

    pub(super) async fn take_in(
        &self,
        adopted: Vec<(SessionInfo, Recipe)>,
        from: &str,
        _: &Turn<'_>,
    ) -> Result<(), Error> {
        for (mut info, recipe) in adopted {
            let loss = if !self.store.is_shared() {
                Loss::Variables("the server restarted")
            } else if from == NOBODY {
                Loss::Variables("the session moved to another server")
            } else {
                let saved_at = self.last_saved(&info).await?;
                info.restored_from = Some(saved_at);
                self.store.update_session(&info, None).await?;
                Loss::Since(saved_at)
            };
            let session = Arc::new(LiveSession::new(info, recipe, Some(loss)));
            self.sessions.lock().insert(session.id.clone(), session);
        }
        Ok(())
    }
}
