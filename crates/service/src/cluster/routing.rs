//! Which instance a request belongs to.

use std::time::Duration;

use fumehood_store::{Held, Lease};
use futures_util::future::BoxFuture;

use super::Cluster;
use crate::{Error, Peer, sha256};

impl Cluster {
    pub fn instance(&self) -> &str {
        self.host.instance()
    }

    /// `None` on a single machine.
    pub fn lease_span(&self) -> Option<Duration> {
        Some(self.membership.as_ref()?.span)
    }

    /// Whether requests can be passed to and from this instance.
    pub(super) fn is_replica(&self) -> bool {
        self.membership.as_ref().is_some_and(|own| own.serves)
    }

    /// What is in memory counts for nothing once others may have taken over.
    pub fn require_lease(&self) -> Result<(), Error> {
        match &self.membership {
            Some(own) if !own.is_held() => Err(fumehood_store::Error::LeaseLost.into()),
            _ => Ok(()),
        }
    }

    /// Never returns on a single machine.
    pub async fn lease_lost(&self) {
        match &self.membership {
            Some(own) => own.lost.cancelled().await,
            None => std::future::pending().await,
        }
    }

    /// The secret of this name that all replicas have, which is `candidate` for the first.
    pub async fn shared_secret(&self, name: &str, candidate: &str) -> Result<String, Error> {
        Ok(self.store.secret(name, candidate).await?)
    }

    fn known_leases(&self) -> Vec<Lease> {
        let own = self.membership.as_ref();
        own.map(|own| own.leases.borrow().clone())
            .unwrap_or_default()
    }

    pub(crate) fn peers(&self) -> Vec<Peer> {
        self.known_leases().iter().filter_map(Peer::of).collect()
    }

    /// Asks the database, since another may have joined after the last renewal.
    pub(super) async fn is_only_replica(&self) -> Result<bool, Error> {
        let leases = self.store.leases().await?;
        let mut peers = leases.iter().filter_map(Peer::of);
        Ok(peers.all(|peer| peer.instance == self.instance()))
    }

    /// Once true, it stays true.
    pub(crate) async fn has_ended(&self, instance: &str) -> Result<bool, Error> {
        let Some(own) = &self.membership else {
            return Ok(!self.host.is_running(instance));
        };
        let is_known = own.leases.borrow().iter().any(|it| it.instance == instance);
        // One that is not known may have joined since the last renewal.
        Ok(!is_known && self.store.lease_of(instance).await?.is_none())
    }

    pub(crate) async fn is_abandoned(
        &self,
        instance: &str,
        is_in_our_hands: impl FnOnce() -> bool,
    ) -> Result<bool, Error> {
        if instance == self.host.instance() {
            Ok(!is_in_our_hands())
        } else {
            self.has_ended(instance).await
        }
    }

    /// What a replica has left should not wait for the next sweep.
    pub(crate) async fn rest_unless_peers_change(&self, pause: Duration) -> bool {
        let Some(own) = &self.membership else {
            return self.shutdown.rest(pause).await;
        };
        let mut changes = own.leases.subscribe();
        tokio::select! {
            goes_on = self.shutdown.rest(pause) => goes_on,
            _ = changes.changed() => !self.shutdown.is_draining(),
        }
    }

    /// Returns once nothing more can be expected from it.
    pub async fn peer_gone(&self, peer: &Peer) {
        let Some(own) = &self.membership else { return };
        let mut changes = own.leases.subscribe();
        // The time-out covers one that joins and ends between two renewals.
        loop {
            let _ = tokio::time::timeout(own.span, changes.changed()).await;
            if matches!(self.has_ended(&peer.instance).await, Ok(true)) {
                return;
            }
        }
    }

    /// Fails with [`Error::Elsewhere`] if `instance` is another replica, and alive.
    pub async fn defer_to(&self, instance: &str) -> Result<(), Error> {
        if !self.is_replica() || instance == self.instance() {
            return Ok(());
        }
        let lease = self.store.lease_of(instance).await?;
        let peer = lease.as_ref().and_then(Peer::of);
        peer.map_or(Ok(()), |peer| Err(Error::Elsewhere(Some(peer))))
    }

    pub(crate) async fn defer_to_holder(&self, held: Held, id: &str) -> Result<(), Error> {
        if self.is_replica()
            && let Some(instance) = self.store.holder_of(held, id).await?
        {
            self.defer_to(&instance).await?;
        }
        Ok(())
    }

    /// The replica for something that none holds yet, if that is not this one. All that know the
    /// same replicas choose alike, and few choices change when one comes or goes.
    pub(super) fn home_of(&self, key: &str) -> Option<Peer> {
        self.home_among(self.known_leases(), key)
    }

    /// Fails with [`Error::Elsewhere`] if a conversation belongs to another replica: the one at
    /// which its first calls meet, unless `has_session` finds one.
    pub(crate) async fn require_home(
        &self,
        key: &str,
        was_passed_on: bool,
        has_session: BoxFuture<'_, Result<bool, Error>>,
    ) -> Result<(), Error> {
        if !self.is_replica() {
            return Ok(());
        }
        if has_session.await? {
            return self.require_open(true);
        }
        // A replica may have come or gone since the last renewal, and since the sender chose.
        match self.home_among(self.store.leases().await?, key) {
            Some(peer) if !was_passed_on => Err(Error::Elsewhere(Some(peer))),
            _ => self.require_open(false),
        }
    }

    fn home_among(&self, mut leases: Vec<Lease>, key: &str) -> Option<Peer> {
        let is_leaving =
            |lease: &Lease| lease.instance == self.instance() && self.shutdown.is_draining();
        leases.retain(|lease| !lease.is_draining && !is_leaving(lease));
        let peers = leases.iter().filter_map(Peer::of);
        let home = peers.max_by_key(|peer| sha256(format!("{} {key}", peer.instance)));
        home.filter(|peer| self.is_replica() && peer.instance != self.instance())
    }

    /// Refuses new work while this instance drains, in favour of another replica if there is one.
    /// Work in a session waits for that to move.
    pub(crate) fn require_open(&self, is_in_session: bool) -> Result<(), Error> {
        if !self.shutdown.is_draining() {
            return Ok(());
        }
        Err(match self.home_of(&fumehood_types::random_token(8)) {
            Some(peer) => Error::Elsewhere((!is_in_session).then_some(peer)),
            None => Error::ShuttingDown,
        })
    }
}
