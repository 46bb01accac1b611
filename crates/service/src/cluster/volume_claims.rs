//! Among replicas, a volume is on one at a time, with all the sessions that use it.

use std::sync::Arc;

use fumehood_store::Claim;
use fumehood_types::{Owner, SessionInfo, VolumeId, msg};

use super::adoption::Turn;
use super::{Cluster, HeldSessions, WorkingCopy};
use crate::Error;
use crate::folders::volumes_of;

impl Cluster {
    pub(crate) async fn hold_volumes_of(
        &self,
        held: &dyn HeldSessions,
        info: &SessionInfo,
    ) -> Result<Option<Turn<'_>>, Error> {
        if !self.store.is_shared() {
            return Ok(None);
        }
        let ids = volumes_of(&self.store, info).await?;
        match self.hold_volumes(held, &info.owner, &ids).await {
            Err(Error::Elsewhere(Some(_)))
                if !self.shutdown.is_draining()
                    && info
                        .named_volumes()
                        .any(|name| held.user_of(&info.owner, name).is_some()) =>
            {
                Err(scattered())
            }
            other => other,
        }
    }

    /// They stay here while the answer is held, and then while a session uses them.
    pub(crate) async fn hold_volumes(
        &self,
        held: &dyn HeldSessions,
        owner: &Owner,
        ids: &[VolumeId],
    ) -> Result<Option<Turn<'_>>, Error> {
        if ids.is_empty() || !self.store.is_shared() {
            return Ok(None);
        }
        let (turn, ours) = (self.moves.lock().await, self.instance());
        self.require_open(false)?;
        while let Claim::HeldBy(others) = self.store.claim_volumes(owner, ids, ours).await? {
            let mut alive = Vec::new();
            for other in &others {
                alive.extend(self.store.lease_of(other).await?);
            }
            if let [only] = &alive[..] {
                self.defer_to(&only.instance).await?;
            }
            if !alive.is_empty() || !self.is_replica() {
                return Err(scattered());
            }
            for other in others {
                let adopted = self.store.adopt_volumes(owner, &other, ours).await?;
                self.take_in(held, adopted, &other, &turn).await?;
            }
        }
        Ok(Some(turn))
    }

    pub(super) fn copies_of(&self, id: &VolumeId) -> Vec<Arc<WorkingCopy>> {
        let copies = self.volume_copies.lock();
        let own = copies
            .values()
            .filter(|copy| copy.saved.subject == id.as_str());
        own.cloned().collect()
    }

    pub(crate) async fn discard_copies_of(&self, id: &VolumeId) -> Result<(), Error> {
        for copy in self.copies_of(id) {
            copy.discard().await?;
            self.volume_copies.lock().remove(&copy.saved);
        }
        Ok(())
    }

    /// Saves and lets go of those that no session uses.
    pub(crate) async fn release_volumes(&self, held: &dyn HeldSessions) -> Result<(), Error> {
        if !self.store.is_shared() {
            return Ok(());
        }
        let _turn = self.moves.lock().await;
        for (id, owner, name) in self.store.volumes_held_by(self.instance()).await? {
            let copies = self.copies_of(&id);
            // A session that is ending has left the table before its processes have gone.
            let is_shared = |copy: &Arc<WorkingCopy>| Arc::strong_count(copy) > 2;
            if held.user_of(&owner, &name).is_none() && !copies.iter().any(is_shared) {
                self.save_all(&copies).await?;
                // First, since the release may take effect even if it seems to fail.
                self.discard_copies_of(&id).await?;
                self.store.release_volume(&id, self.instance()).await?;
            }
        }
        Ok(())
    }
}

fn scattered() -> Error {
    Error::Conflict(msg!("session-scattered"))
}
