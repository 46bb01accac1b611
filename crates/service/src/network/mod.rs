//! Connects a sandbox to the proxy.

mod certificates;
mod tracker;
pub(crate) mod variables;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::Arc;

use fumehood_egress::{Door, Gateway, Trust, read_secret};
use fumehood_engine::{SandboxHandle, Slot};
use fumehood_policy::network::{Filter, Host, Origin};
use fumehood_policy::{NetworkRules, Profile};
use fumehood_store::Store;
use fumehood_types::{Warning, msg};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::certificates::Certificates;
use self::tracker::Tracker;
use crate::cluster::Cluster;
use crate::scope::Scope;
use crate::shutdown::Shutdown;
use crate::{Error, Peer};

/// Not on 127.0.0.1, where the code may want this port for itself.
pub(crate) const PROXY: SocketAddr =
    SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::new(127, 0, 0, 127), 3128));

pub(crate) struct Network {
    pub store: Arc<Store>,
    pub host: Arc<fumehood_engine::Host>,
    pub shutdown: Arc<Shutdown>,
    pub cluster: Arc<Cluster>,
    pub own_addresses: OwnAddresses,
    pub certificates: Certificates,
}

/// Where Fumehood itself can be reached, which no sandbox may.
#[derive(Clone, Debug, Default)]
pub struct OwnAddresses {
    /// Without a server in this process, where the settings would put one.
    pub listening: Vec<SocketAddr>,
    pub public_url: Option<String>,
    /// Where other replicas reach this one.
    pub for_replicas: Option<SocketAddr>,
}

/// One sandbox's way out. Dropping it closes that.
pub(crate) struct NetworkLink {
    proxy: Proxy,
    env: BTreeMap<String, String>,
}

#[derive(Clone)]
struct Proxy {
    gateway: Arc<Gateway>,
    tracker: Arc<Tracker>,
    listeners: TaskTracker,
    stop: CancellationToken,
}

/// One run's, command's or start-up script's use of a link.
pub(crate) struct NetworkUse {
    proxy: Proxy,
    number: u64,
}

/// A missing secret stops only the requests that need it, since other commands share the settings.
pub(crate) async fn check_network(profile: &Profile) -> Result<(), Error> {
    if let Some(path) = &profile.network.route.ca_file {
        let invalid = |error| Error::Invalid(msg!("setting-in-profile", profile.name, error));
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

impl Network {
    /// Called once for each sandbox, before any code. `allow_network` is that of the session,
    /// or of a run that has a sandbox of its own. `None` where the profile has no network.
    pub async fn connect(
        self: &Arc<Self>,
        scope: &Scope,
        sandbox: &SandboxHandle,
        allow_network: Option<bool>,
    ) -> Result<Option<NetworkLink>, Error> {
        let mut rules = scope.profile.network.clone();
        // A session keeps the service's port, for any later run that asks.
        if allow_network != Some(true) && scope.session.is_none() {
            rules.service = None;
        }
        if allow_network == Some(false) || !rules.has_proxy() && rules.service.is_none() {
            return Ok(None);
        }
        let tracker = Tracker::new(self, scope, allow_network);
        self.link_network(rules, tracker, sandbox).await.map(Some)
    }

    async fn link_network(
        &self,
        rules: NetworkRules,
        tracker: Tracker,
        sandbox: &SandboxHandle,
    ) -> Result<NetworkLink, Error> {
        let ca_file = rules.route.ca_file.as_deref();
        let trusted = self.certificates.trusting(&self.host, ca_file).await?;
        let mut env = BTreeMap::new();
        let mut listeners = Vec::new();
        if rules.has_proxy() {
            listeners.push((sandbox.listen(PROXY).await?, Door::Proxy));
            env.extend(variables::for_proxy(&tracker.scope.profile.env));
        }
        if !rules.rules().is_empty() {
            sandbox.attach(Slot::Network, &trusted.folder).await?;
            env.extend(variables::for_certificates());
        }
        if let Some(service) = &rules.service {
            let address = (Ipv4Addr::LOCALHOST, service.inside.port).into();
            listeners.push((sandbox.listen(address).await?, Door::Service));
        }
        let tracker = Arc::new(tracker);
        let proxy = Proxy {
            gateway: Arc::new(Gateway::new(
                rules,
                trusted.trust,
                Arc::<Tracker>::clone(&tracker),
            )),
            tracker,
            listeners: TaskTracker::new(),
            stop: CancellationToken::new(),
        };
        proxy.tracker.set_doors(&proxy.gateway);
        for (listener, door) in listeners {
            let listening = Arc::clone(&proxy.gateway).listen(listener, door, proxy.stop.clone());
            proxy.listeners.spawn(listening);
        }
        proxy.listeners.close();
        Ok(NetworkLink { proxy, env })
    }
}

impl NetworkLink {
    pub fn env(&self) -> BTreeMap<String, String> {
        self.env.clone()
    }

    pub fn set_filter(&self, filter: Filter) {
        self.proxy.gateway.set_filter(filter);
    }

    /// In a session several uses can overlap, and background processes go on between them.
    /// `allow_network` is the run's own, or else the session's.
    pub fn begin(&self, scope: &Scope, allow_network: Option<bool>) -> NetworkUse {
        let proxy = self.proxy.clone();
        let number = proxy.tracker.enter(scope, allow_network);
        proxy.gateway.renew_limits();
        proxy.tracker.set_doors(&proxy.gateway);
        NetworkUse { proxy, number }
    }
}

impl Drop for NetworkLink {
    fn drop(&mut self) {
        self.proxy.stop.cancel();
    }
}

impl NetworkUse {
    /// Returns once its requests are audited, with what the result must say of them.
    pub async fn finish(self) -> Vec<Warning> {
        let Proxy { tracker, .. } = &self.proxy;
        // A session's tunnels stay open for its next run, and are audited when they end.
        if tracker.scope.session.is_none() {
            self.proxy.stop.cancel();
            self.proxy.listeners.wait().await;
        }
        let warnings = self.leave();
        tracker.written().await;
        warnings
    }

    fn leave(&self) -> Vec<Warning> {
        let warnings = self.proxy.tracker.leave(self.number);
        self.proxy.tracker.set_doors(&self.proxy.gateway);
        warnings
    }
}

impl Drop for NetworkUse {
    fn drop(&mut self) {
        self.leave();
    }
}
