//! The table of the sessions that this instance holds, and what the cluster may do with them.

use std::collections::HashMap;
use std::sync::Arc;

use fumehood_store::Recipe;
use fumehood_types::{Owner, SessionId, SessionInfo};
use futures_util::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};

use super::{LiveSession, Sessions};
use crate::Error;
use crate::cluster::{HeldSession, HeldSessions, Loss, Party, SessionFiles};
use crate::scope::end_all;

type ById = HashMap<SessionId, Arc<LiveSession>>;

#[derive(Default)]
pub(crate) struct Table(Mutex<ById>);

impl Table {
    pub(super) fn lock(&self) -> MutexGuard<'_, ById> {
        self.0.lock()
    }
}

impl Sessions {
    /// Fails with [`Error::Elsewhere`] if another replica holds it.
    pub(crate) async fn held_session(
        &self,
        id: &SessionId,
    ) -> Result<Option<Arc<LiveSession>>, Error> {
        let here = || self.table.lock().get(id).cloned();
        match here() {
            None if self.cluster.fetch_session(self, id).await? => {
                here().map(Some).ok_or(Error::Elsewhere(None))
            }
            found => Ok(found),
        }
    }

    pub(crate) fn count(&self) -> usize {
        self.table.lock().len()
    }

    pub(super) fn sessions_where(
        &self,
        wanted: impl Fn(&LiveSession) -> bool,
    ) -> Vec<Arc<LiveSession>> {
        let all = self.table.lock();
        all.values().filter(|it| wanted(it)).cloned().collect()
    }
}

impl HeldSessions for Sessions {
    fn all(&self) -> Vec<Arc<dyn HeldSession>> {
        let all = self.table.lock();
        all.values().map(|it| Arc::clone(it) as _).collect()
    }

    fn holds(&self, id: &SessionId) -> bool {
        self.table.lock().contains_key(id)
    }

    fn user_of(&self, owner: &Owner, volume: &str) -> Option<SessionId> {
        let uses_it = |info: &SessionInfo| {
            info.owner == *owner && info.named_volumes().any(|it| it == volume)
        };
        let all = self.table.lock();
        let user = all.values().find(|it| uses_it(&it.info.lock()));
        user.map(|session| session.id.clone())
    }

    fn take_in(&self, info: SessionInfo, recipe: Recipe, loss: Loss) {
        let session = Arc::new(LiveSession::new(info, recipe, Some(loss)));
        self.table.lock().insert(session.id.clone(), session);
    }

    fn give_up(&self, even_if_busy: bool) -> Vec<Party> {
        let mut held = self.table.lock();
        let mut groups = HashMap::<_, Vec<_>>::new();
        for session in held.values() {
            let has_volumes = session.info.lock().named_volumes().next().is_some();
            let alone = (!has_volumes).then(|| session.id.clone());
            let group = groups.entry((session.owner.clone(), alone)).or_default();
            group.push(Arc::clone(session));
        }
        groups.retain(|_, sessions| even_if_busy || !sessions.iter().any(|it| it.is_in_use()));
        for session in groups.values().flatten() {
            session.leave();
            held.remove(&session.id);
        }
        let parties = groups.into_iter().map(|((owner, alone), sessions)| Party {
            sessions: sessions.into_iter().map(|it| it as _).collect(),
            volumes_of: alone.is_none().then_some(owner),
        });
        parties.collect()
    }
}

impl HeldSession for LiveSession {
    fn info(&self) -> SessionInfo {
        self.info.lock().clone()
    }

    fn files(&self) -> &SessionFiles {
        &self.files
    }

    fn is_in_use(&self) -> bool {
        self.use_count.lock().0 > 0
    }

    fn has_ended(&self) -> bool {
        self.shared.ended.is_cancelled()
    }

    fn stop(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            end_all(&self.runs()).await;
            self.close_sandbox().await
        })
    }

    fn close_sandbox(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let mut slot = self.sandbox.lock().await;
            if let Some(open) = slot.take() {
                open.sandbox.close().await?;
            }
            Ok(())
        })
    }
}
