//! Puts the parts together.

use std::collections::BTreeMap;
use std::sync::Arc;

use fumehood_engine::{Engine, Host};
use fumehood_policy::Profiles;
use fumehood_store::Store;

use crate::access::Access;
use crate::admission::Admission;
use crate::allowance::Allowances;
use crate::analyses::Analyses;
use crate::approvals::Approvals;
use crate::audit::Audit;
use crate::catalog::Catalog;
use crate::checks::Checks;
use crate::cluster::Cluster;
use crate::conversations::Conversations;
use crate::execution::{Executor, check_host_mounts};
use crate::files::Files;
use crate::health::Health;
use crate::lifecycle::Lifecycle;
use crate::network::{Network, check_network};
use crate::packages::{Installs, Packages};
use crate::queue::Queue;
use crate::runs::Runs;
use crate::sessions::Sessions;
use crate::shutdown::Shutdown;
use crate::tools::Tools;
use crate::{Doctor, Error, Metrics, OwnAddresses, ServiceSettings, ToolSettings};

/// The parts that a front door calls.
pub struct Service {
    pub lifecycle: Arc<Lifecycle>,
    pub health: Health,
    pub analyses: Arc<Analyses>,
    pub runs: Arc<Runs>,
    pub conversations: Conversations,
    pub sessions: Arc<Sessions>,
    pub tools: Arc<Tools>,
    pub checks: Arc<Checks>,
    pub files: Arc<Files>,
    pub approvals: Arc<Approvals>,
    pub catalog: Arc<Catalog>,
    pub access: Arc<Access>,
    pub audit: Arc<Audit>,
    pub cluster: Arc<Cluster>,
    pub metrics: Arc<Metrics>,
    pub shutdown: Arc<Shutdown>,
}

pub struct Parts {
    pub host: Arc<Host>,
    pub engine: Engine,
    pub store: Store,
    pub profiles: Profiles,
    pub settings: ServiceSettings,
    pub tools: BTreeMap<String, ToolSettings>,
    pub admin_key: Option<String>,
    pub run_key: Option<String>,
    pub own_addresses: OwnAddresses,
    pub doctor: Box<dyn Doctor>,
}

impl Service {
    /// Also settles what a crashed instance left unfinished.
    #[expect(clippy::too_many_lines, reason = "it lists what each part is handed")]
    #[expect(clippy::default_trait_access, reason = "a part's state is its own")]
    pub async fn start(parts: Parts) -> Result<Arc<Self>, Error> {
        for profile in parts.profiles.all() {
            check_host_mounts(profile, &parts.host.data_dir)?;
            check_network(profile).await?;
        }
        let host = parts.host;
        let engine = Arc::new(parts.engine);
        let store = Arc::new(parts.store);
        let settings = Arc::new(parts.settings);
        let shutdown = Arc::new(Shutdown::default());
        let metrics = Arc::new(Metrics::default());
        let allowances = Arc::new(Allowances::default());
        let queue = Queue::new(&settings);

        let address = parts.own_addresses.for_replicas;
        let cluster = Cluster::join(&store, &host, &settings, &shutdown, address).await?;
        let audit = Audit::new(&store, &shutdown);
        let (admin_key, run_key) = (parts.admin_key.as_deref(), parts.run_key.as_deref());
        let access = Access::open(&store, &settings, parts.profiles, admin_key, run_key).await?;
        let catalog = Arc::new(Catalog {
            engine: engine.clone(),
            settings: settings.clone(),
            access: access.clone(),
        });
        let approvals = Approvals::new(&store, &shutdown, &allowances, &cluster, &access);
        let files = Arc::new(Files {
            store: store.clone(),
            settings: settings.clone(),
            metrics: metrics.clone(),
            allowances: allowances.clone(),
            cluster: cluster.clone(),
            access: access.clone(),
            approvals: approvals.clone(),
            staging: Default::default(),
        });
        let checks = Arc::new(Checks {
            engine: engine.clone(),
            host: host.clone(),
            settings: settings.clone(),
            shutdown: shutdown.clone(),
            allowances: allowances.clone(),
            cluster: cluster.clone(),
            access: access.clone(),
            files: files.clone(),
            turns: Default::default(),
        });
        let tools = Tools::load(&store, &settings, &access, &checks, parts.tools).await?;
        let admission = Arc::new(Admission {
            store: store.clone(),
            access: access.clone(),
            approvals: approvals.clone(),
            checks: checks.clone(),
        });
        let network = Arc::new(Network {
            store: store.clone(),
            host: host.clone(),
            shutdown: shutdown.clone(),
            cluster: cluster.clone(),
            own_addresses: parts.own_addresses,
            certificates: Default::default(),
        });
        let packages = Arc::new(Packages {
            installs: Installs::new(&settings.packages, &engine.settings.templates.cache_dir),
            store: store.clone(),
            engine: engine.clone(),
            host: host.clone(),
            settings: settings.clone(),
            shutdown: shutdown.clone(),
            admission: admission.clone(),
            network: network.clone(),
        });
        let executor = Arc::new(Executor { network, packages });
        let sessions = Arc::new(Sessions {
            store: store.clone(),
            engine: engine.clone(),
            settings: settings.clone(),
            shutdown: shutdown.clone(),
            allowances: allowances.clone(),
            cluster: cluster.clone(),
            access: access.clone(),
            audit: audit.clone(),
            files: files.clone(),
            admission: admission.clone(),
            executor: executor.clone(),
            table: Default::default(),
        });
        let runs = Arc::new(Runs {
            store: store.clone(),
            engine: engine.clone(),
            settings: settings.clone(),
            shutdown: shutdown.clone(),
            metrics: metrics.clone(),
            queue: queue.clone(),
            cluster: cluster.clone(),
            access: access.clone(),
            audit: audit.clone(),
            catalog: catalog.clone(),
            approvals: approvals.clone(),
            files: files.clone(),
            checks: checks.clone(),
            tools: tools.clone(),
            admission,
            executor,
            sessions: sessions.clone(),
            table: Default::default(),
        });
        let analyses = Arc::new(Analyses {
            store: store.clone(),
            shutdown: shutdown.clone(),
            allowances,
            cluster: cluster.clone(),
            access: access.clone(),
            catalog: catalog.clone(),
            approvals: approvals.clone(),
            files: files.clone(),
            table: Default::default(),
        });
        let health = Health {
            engine: engine.clone(),
            host,
            settings: settings.clone(),
            shutdown: shutdown.clone(),
            metrics: metrics.clone(),
            queue,
            access: access.clone(),
            sessions: sessions.clone(),
            doctor: parts.doctor,
            last_report: Default::default(),
        };
        let lifecycle = Arc::new(Lifecycle {
            store,
            engine,
            settings,
            shutdown: shutdown.clone(),
            cluster: cluster.clone(),
            files: files.clone(),
            sessions: sessions.clone(),
            runs: runs.clone(),
            analyses: analyses.clone(),
            erasing: Default::default(),
            next_scrub: Default::default(),
        });
        lifecycle.start().await;
        Ok(Arc::new(Self {
            lifecycle,
            health,
            analyses,
            runs,
            conversations: Conversations::new(&cluster, &sessions),
            sessions,
            tools,
            checks,
            files,
            approvals,
            catalog,
            access,
            audit,
            cluster,
            metrics,
            shutdown,
        }))
    }
}
