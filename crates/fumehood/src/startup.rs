//! Puts the service together for the commands that run code.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use anyhow::Context;
use fumehood_engine::{Enforcement, Engine, EngineSettings, Host, HostSettings};
use fumehood_service::{OwnAddresses, Parts, Service};
use fumehood_store::Store;
use fumehood_template::{Depth, Templates};
use fumehood_types::{Message, msg};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::doctor::ServersDoctor;
use crate::settings::Settings;
use crate::terminal::plain;
use crate::{scope, template};

#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    OneRun,
    /// One job that runs no code, and so need not wait for Node to be found.
    OneInspection,
    Server {
        /// `None` if it listens on none.
        address: Option<SocketAddr>,
        for_replicas: Option<SocketAddr>,
    },
}

/// Cancelled by Ctrl-C, SIGTERM or a closed terminal, so that clean-up still happens.
pub fn stop_on_signal() -> anyhow::Result<CancellationToken> {
    let stop = CancellationToken::new();
    // Under `nohup` SIGHUP is ignored, and a handler would undo that.
    let hangup = rustix::termios::isatty(std::io::stderr()).then(SignalKind::hangup);
    for kind in [SignalKind::interrupt(), SignalKind::terminate()]
        .into_iter()
        .chain(hangup)
    {
        let mut signals = signal(kind)?;
        let stop = stop.clone();
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

/// May restart the process, so it comes before anything reads standard input.
pub fn claim_host(settings: &Settings) -> anyhow::Result<Arc<Host>> {
    let wanted = HostSettings {
        data_dir: settings.data_dir()?,
        uid_for_root: settings.sandbox.host_uid,
        use_cgroups: settings.sandbox.cgroups,
        runsc: settings.sandbox.runsc.clone(),
    };
    fumehood_store::check_format(&wanted.data_dir).map_err(plain)?;
    let host = Host::claim(&wanted).map_err(plain)?;
    if wanted.use_cgroups && host.enforcement().cgroups.is_err() && scope::is_available() {
        drop(host);
        return Err(scope::restart_inside()).context(msg!("cli-no-scope"));
    }
    Ok(Arc::new(host))
}

pub async fn open_store(settings: &Settings) -> anyhow::Result<Store> {
    let (storage, key) = (&settings.storage, &settings.storage.encryption_key);
    match settings.shared_storage()? {
        Some(shared) => Store::open_shared(&shared).await,
        None => Store::open(&settings.data_dir()?, storage.fsync, key.as_deref()).await,
    }
    .map_err(plain)
}

pub async fn start_service(
    host: Arc<Host>,
    settings: &Settings,
    lifetime: Lifetime,
    stop: &CancellationToken,
) -> anyhow::Result<Arc<Service>> {
    let store = open_store(settings).await?;
    let profiles = settings.profiles()?;
    let (is_server, address, for_replicas) = match lifetime {
        Lifetime::Server {
            address,
            for_replicas,
        } => (true, address, for_replicas),
        _ => (false, None, None),
    };
    if is_server && profiles.use_gvisor() {
        host.find_runsc().map_err(plain)?;
    }
    let listening = match address {
        Some(address) => vec![address],
        None => settings
            .listen()
            .to_socket_addrs()
            .into_iter()
            .flatten()
            .collect(),
    };
    // A full check would take longer than most single runs. One that fails makes it then.
    let depth = if is_server { Depth::Full } else { Depth::Quick };
    let template = template::ensure(settings, depth, stop).await?;
    let doctor = ServersDoctor {
        host_uid: settings.sandbox.host_uid,
        uses_gvisor: profiles.use_gvisor(),
        node: match lifetime {
            Lifetime::OneInspection => Err(msg!("cli-node-not-needed")),
            _ => crate::node::find(settings),
        },
    };
    let engine_settings = EngineSettings {
        template,
        templates: Templates {
            depth,
            ..settings.templates()?
        },
        node: doctor.node.clone().ok(),
        pool_size: if is_server {
            settings.sandbox.pool_size
        } else {
            0
        },
        preload: is_server,
        usual_limits: profiles.standard().limits.defaults,
        usual_isolation: profiles.standard().restrictions.isolation,
        empty_folders: fumehood_types::Adapter::FOLDERS,
    };
    let engine = Engine::start(Arc::clone(&host), engine_settings)
        .await
        .map_err(plain)?;
    let parts = Parts {
        host,
        engine,
        store,
        profiles,
        settings: settings.for_service(),
        tools: settings.tools.clone(),
        doctor: Box::new(doctor),
        admin_key: settings.admin_key.clone(),
        run_key: settings.run_key.clone(),
        own_addresses: OwnAddresses {
            listening,
            for_replicas,
            public_url: settings.public_url.clone(),
        },
    };
    Service::start(parts).await.map_err(plain)
}

/// One line for each mechanism that is missing or weaker on this host.
pub fn weaknesses(enforcement: &Enforcement) -> Vec<Message> {
    let mut found = Vec::new();
    match &enforcement.cgroups {
        Err(reason) => found.push(msg!("cli-no-cgroup", reason)),
        Ok(_) if !enforcement.cpu_controller => found.push(msg!("cli-no-cpu-controller")),
        Ok(_) => {}
    }
    if enforcement.landlock_version.is_none() {
        found.push(msg!("cli-no-landlock"));
    }
    found
}
