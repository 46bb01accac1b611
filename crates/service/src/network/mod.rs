//! Connects a sandbox to the proxy.

mod certificates;
mod desk;
pub(crate) mod variables;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::Arc;

pub(crate) use certificates::Certificates;
use fumehood_egress::{Door, Gateway, Trust, read_secret};
use fumehood_engine::{Fittings, Slot};
use fumehood_policy::network::{Filter, Host, Origin};
use fumehood_policy::{NetworkRules, Profile};
use fumehood_types::Warning;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::desk::Desk;
use crate::scope::Scope;
use crate::{Error, OwnAddresses, Peer, Service};

/// Not on 127.0.0.1, where the code may want this port for itself.
pub(crate) const PROXY: SocketAddr =
    SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::new(127, 0, 0, 127), 3128));

/// One sandbox's way out. Dropping it closes that.
pub(crate) struct NetworkLink {
    doors: Doors,
    env: BTreeMap<String, String>,
}

#[derive(Clone)]
struct Doors {
    gateway: Arc<Gateway>,
    desk: Arc<Desk>,
    listeners: TaskTracker,
    stop: CancellationToken,
}

/// One run's, command's or start-up script's use of a link.
pub(crate) struct NetworkUse {
    doors: Doors,
    number: u64,
}

/// A missing secret stops only the requests that need it, since other commands share the settings.
pub(crate) async fn check_network(profile: &Profile) -> Result<(), Error> {
    if let Some(path) = &profile.network.route.ca_file {
        let invalid = |error| Error::Invalid(format!("in profile {:?}: {error}", profile.name));
        Trust::read_ca_file(path).map_err(invalid)?;
    }
    for (secret, host) in profile.network.secrets() {
        if let Err(cause) = read_secret(&secret.source).await {
            let (profile, secret) = (&profile.name, &secret.name);
            let host = fumehood_types::Message::from(host);
            tracing::warn!(profile, secret, "requests to {host} will fail: {cause}");
        }
    }
    Ok(())
}

impl OwnAddresses {
    /// Replicas are alike, so each is taken to serve on this one's port.
    pub(crate) fn hosts_and_ports(&self, peers: &[Peer]) -> Vec<(Host, u16)> {
        let of_peers = peers.iter().flat_map(|peer| {
            let ports = self.listening.iter().map(SocketAddr::port);
            let ports = ports.chain([peer.address.port()]);
            ports.map(|port| SocketAddr::new(peer.address.ip(), port))
        });
        let listening = self.listening.iter().copied().chain(of_peers);
        let listening = listening.map(|address| (Host::Address(address.ip()), address.port()));
        let public = self.public_url.as_deref().and_then(Origin::of_url);
        let public = public.map(|origin| (origin.host, origin.port));
        listening.chain(public).collect()
    }
}

impl Service {
    /// Called once for each sandbox, before any code. `allow_network` is that of the session,
    /// or of a run that has a sandbox of its own. `None` where the profile has no network.
    pub(crate) async fn connect_network(
        self: &Arc<Self>,
        scope: &Scope,
        fittings: &Fittings,
        allow_network: Option<bool>,
    ) -> Result<Option<NetworkLink>, Error> {
        let mut rules = scope.profile.network.clone();
        // A session keeps the service's port, for any later run that asks.
        if allow_network != Some(true) && scope.session_id.is_none() {
            rules.service = None;
        }
        if allow_network == Some(false) || !rules.has_proxy() && rules.service.is_none() {
            return Ok(None);
        }
        let desk = Desk::new(self, scope, allow_network);
        self.link_network(rules, desk, fittings).await.map(Some)
    }

    async fn link_network(
        &self,
        rules: NetworkRules,
        desk: Desk,
        fittings: &Fittings,
    ) -> Result<NetworkLink, Error> {
        let ca_file = rules.route.ca_file.as_deref();
        let trusted = self.certificates.trusting(&self.host, ca_file).await?;
        let mut env = BTreeMap::new();
        let mut listeners = Vec::new();
        if rules.has_proxy() {
            listeners.push((fittings.listen(PROXY).await?, Door::Proxy));
            env.extend(variables::for_proxy(&desk.scope.profile.env));
        }
        if !rules.rules().is_empty() {
            fittings.attach(Slot::Network, &trusted.folder).await?;
            env.extend(variables::for_certificates());
        }
        if let Some(service) = &rules.service {
            let address = (Ipv4Addr::LOCALHOST, service.inside.port).into();
            listeners.push((fittings.listen(address).await?, Door::Service));
        }
        let desk = Arc::new(desk);
        let doors = Doors {
            gateway: Arc::new(Gateway::new(
                rules,
                trusted.trust,
                Arc::<Desk>::clone(&desk),
            )),
            desk,
            listeners: TaskTracker::new(),
            stop: CancellationToken::new(),
        };
        doors.desk.set_doors(&doors.gateway);
        for (listener, door) in listeners {
            let listening = Arc::clone(&doors.gateway).listen(listener, door, doors.stop.clone());
            doors.listeners.spawn(listening);
        }
        doors.listeners.close();
        Ok(NetworkLink { doors, env })
    }
}

impl NetworkLink {
    pub fn env(&self) -> BTreeMap<String, String> {
        self.env.clone()
    }

    pub fn set_filter(&self, filter: Filter) {
        self.doors.gateway.set_filter(filter);
    }

    /// In a session several uses can overlap, and background processes go on between them.
    /// `allow_network` is the run's own, or else the session's.
    pub fn begin(&self, scope: &Scope, allow_network: Option<bool>) -> NetworkUse {
        let doors = self.doors.clone();
        let number = doors.desk.enter(scope, allow_network);
        doors.gateway.renew_limits();
        doors.desk.set_doors(&doors.gateway);
        NetworkUse { doors, number }
    }
}

impl Drop for NetworkLink {
    fn drop(&mut self) {
        self.doors.stop.cancel();
    }
}

impl NetworkUse {
    /// Returns once its requests are audited, with what the result must say of them.
    pub async fn finish(self) -> Vec<Warning> {
        let Doors { desk, .. } = &self.doors;
        // A session's tunnels stay open for its next run, and are audited when they end.
        if desk.scope.session_id.is_none() {
            self.doors.stop.cancel();
            self.doors.listeners.wait().await;
        }
        let warnings = self.leave();
        desk.written().await;
        warnings
    }

    fn leave(&self) -> Vec<Warning> {
        let warnings = self.doors.desk.leave(self.number);
        self.doors.desk.set_doors(&self.doors.gateway);
        warnings
    }
}

impl Drop for NetworkUse {
    fn drop(&mut self) {
        self.leave();
    }
}
