//! How an instance leaves. A replica that drains saves its sessions, and leaves them to the others.

use std::sync::{Arc, Weak};
use std::time::Duration;

use fumehood_types::Owner;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::{Cluster, HeldSession, HeldSessions};
use crate::Error;

const LOOK_EVERY: Duration = Duration::from_millis(50);
const SAVES_AT_ONCE: usize = 8;
/// Another replica may have just been told that a session or a run is here. Its request must be
/// answered or turned back, since one that is cut off cannot be sent again.
const LINGER: Duration = Duration::from_secs(1);
const CLOSING_TIMEOUT: Duration = Duration::from_secs(2);

/// Sessions that move together: one alone, or all of an owner's that use volumes.
pub(crate) struct Party {
    pub sessions: Vec<Arc<dyn HeldSession>>,
    pub volumes_of: Option<Owner>,
}

impl Cluster {
    /// Each goes once nobody is using it, and the rest once `settled` is cancelled.
    pub(crate) async fn hand_over_sessions(
        &self,
        held: &dyn HeldSessions,
        settled: &CancellationToken,
    ) {
        while self.is_replica() && self.require_lease().is_ok() {
            let is_last_round = settled.is_cancelled();
            let turn = self.moves.lock().await;
            let parties = held.give_up(is_last_round);
            drop(turn);
            let all = stream::iter(parties).for_each_concurrent(SAVES_AT_ONCE, |party| async {
                // Its sessions then resume from their last saves, and say so.
                if let Err(error) = self.hand_over(party).await {
                    tracing::error!(%error, "could not hand a session over");
                }
            });
            all.await;
            if is_last_round {
                return self.linger_unless_alone().await;
            }
            let _ = timeout(LOOK_EVERY, settled.cancelled()).await;
        }
    }

    /// Commands and transfers are no tasks of the service, but keep their sessions in use.
    pub(crate) async fn until_sessions_are_idle(&self, held: &dyn HeldSessions) {
        while self.is_replica() && held.all().iter().any(|session| session.is_in_use()) {
            sleep(LOOK_EVERY).await;
        }
    }

    async fn hand_over(&self, party: Party) -> Result<(), Error> {
        for session in &party.sessions {
            session.stop().await?;
        }
        for session in &party.sessions {
            self.save(&**session).await?;
        }
        let mut ids = Vec::new();
        for session in &party.sessions {
            let id = session.info().id;
            // So that nothing here can save over what the next holder writes.
            for copy in session.files().copies() {
                if copy.saved.subject == id.as_str() {
                    copy.discard().await?;
                }
            }
            ids.push(id);
        }
        let ours = self.instance();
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

    async fn linger_unless_alone(&self) {
        let end = Instant::now() + LINGER;
        if self.require_lease().is_ok()
            && !matches!(timeout_at(end, self.is_only_replica()).await, Ok(Ok(true)))
        {
            sleep_until(end).await;
        }
    }

    pub(crate) fn stop_sandboxes_if_lease_is_lost(&self, held: Weak<dyn HeldSessions>) {
        let lost = self.shutdown.lost.clone();
        tokio::spawn(async move {
            lost.cancelled().await;
            if let Some(held) = held.upgrade() {
                close_sandboxes(&*held).await;
            }
        });
    }

    /// `stop_engine` must end every sandbox, before others are told that they may take over.
    pub(crate) async fn leave(&self, held: &dyn HeldSessions, stop_engine: impl FnOnce()) {
        let Some(own) = &self.membership else {
            self.sync_due_sessions(held).await;
            held.give_up(true);
            stop_engine();
            return self.store.close().await;
        };
        let _ = timeout(CLOSING_TIMEOUT, close_sandboxes(held)).await;
        stop_engine();
        own.leave().await;
        let _ = timeout(CLOSING_TIMEOUT, self.store.close()).await;
    }
}

/// Leaves their records as they are, for whoever holds them now.
async fn close_sandboxes(held: &dyn HeldSessions) {
    let parties = held.give_up(true);
    let sessions = parties.iter().flat_map(|party| &party.sessions);
    let closings: Vec<_> = sessions.map(|session| session.close_sandbox()).collect();
    join_all(closings).await;
}
