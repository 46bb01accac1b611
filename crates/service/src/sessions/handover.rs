//! A replica that drains saves its sessions, and leaves them to the others.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use fumehood_types::Owner;
use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::LiveSession;
use crate::{Error, Service};

const LOOK_EVERY: Duration = Duration::from_millis(50);
const SAVES_AT_ONCE: usize = 8;

/// Sessions that move together: one alone, or all of an owner's that use volumes.
struct Party {
    sessions: Vec<Arc<LiveSession>>,
    volumes_of: Option<Owner>,
}

impl Service {
    /// Each goes once nobody is using it, and the rest once `settled` is cancelled.
    pub(crate) async fn hand_over_sessions(&self, settled: &CancellationToken) {
        while self.is_replica() && self.require_lease().is_ok() {
            let is_last_round = settled.is_cancelled();
            let parties = self.take_parties(is_last_round).await;
            let all = stream::iter(parties).for_each_concurrent(SAVES_AT_ONCE, |party| async {
                // Its sessions then resume from their last saves, and say so.
                if let Err(error) = self.hand_over(party).await {
                    tracing::error!(%error, "could not hand a session over");
                }
            });
            all.await;
            if is_last_round {
                return;
            }
            let _ = tokio::time::timeout(LOOK_EVERY, settled.cancelled()).await;
        }
    }

    /// Commands and transfers are no tasks of the service, but keep their sessions in use.
    pub(crate) async fn until_sessions_are_idle(&self) {
        while self.is_replica() && !self.sessions_where(LiveSession::is_in_use).is_empty() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    async fn take_parties(&self, even_if_busy: bool) -> Vec<Party> {
        let _turn = self.moves.lock().await;
        let (mut held, mut groups) = (self.sessions.lock(), HashMap::<_, Vec<_>>::new());
        for session in held.values() {
            let has_volumes = session.info.lock().named_volumes().next().is_some();
            let key = (
                session.owner.clone(),
                (!has_volumes).then(|| session.id.clone()),
            );
            groups.entry(key).or_default().push(Arc::clone(session));
        }
        groups.retain(|_, sessions| even_if_busy || !sessions.iter().any(|it| it.is_in_use()));
        for session in groups.values().flatten() {
            session.leave();
            held.remove(&session.id);
        }
        let party = |((owner, alone), sessions): ((_, Option<_>), _)| Party {
            sessions,
            volumes_of: alone.is_none().then_some(owner),
        };
        groups.into_iter().map(party).collect()
    }

    async fn hand_over(&self, party: Party) -> Result<(), Error> {
        for session in &party.sessions {
            self.stop_sandbox(session).await?;
        }
        for session in &party.sessions {
            self.save(session).await?;
        }
        for session in &party.sessions {
            let copies = session.copies.lock().clone();
            // So that nothing here can save over what the next holder writes.
            for copy in copies
                .iter()
                .filter(|it| it.saved.subject == session.id.as_str())
            {
                copy.discard().await?;
            }
        }
        let (ids, ours): (Vec<_>, _) = (
            party.sessions.iter().map(|it| it.id.clone()).collect(),
            self.instance(),
        );
        let Some(owner) = &party.volumes_of else {
            return Ok(self.store.hand_over(&ids, None, ours).await?);
        };
        let _turn = self.moves.lock().await;
        for (id, whose, _) in self.store.volumes_held_by(ours).await? {
            if whose == *owner {
                self.save_all(&self.copies_of(&id)).await?;
                self.discard_copies_of(&id).await?;
            }
        }
        Ok(self.store.hand_over(&ids, Some(owner), ours).await?)
    }
}
