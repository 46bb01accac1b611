//! The use cases. Every front door goes through here, so none can skip a rule.
//!
//! A use case that reaches far returns a boxed future. Otherwise each caller would check and
//! compile all that it reaches again.

mod activity;
mod allowance;
mod analyses;
pub mod approvals;
mod artifacts;
mod audit;
mod caller;
mod disk;
mod doctor;
mod erasure;
mod error;
mod files;
pub mod http;
pub mod keys;
mod metrics;
pub mod models;
mod network;
mod offer;
mod outfit;
mod packages;
mod profiles;
mod queue;
mod replicas;
mod review;
mod runs;
mod scope;
mod sessions;
pub mod settings;
mod sign_ins;
mod tables;
mod templates;
mod tools;
mod upkeep;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub use activity::ActiveSession;
pub use allowance::Share;
pub use analyses::AnalysisWork;
pub use approvals::DecisionRequest;
pub use artifacts::serve_checks;
pub use caller::Caller;
pub use doctor::Doctor;
pub use error::Error;
pub use files::{Download, Link, Received, UploadOptions};
pub use fumehood_engine::{Change, ChangeKind, CommandEvent, Follower, Outcome, Signal, Watcher};
use fumehood_engine::{Engine, Host};
pub use fumehood_policy::ProfileReport;
use fumehood_policy::Profiles;
use fumehood_store::Store;
pub use fumehood_store::{
    ApprovalFilter, AuditFilter, BlobKind, Erased, FileFilter, MAX_PAGE_SIZE, Paging, RunFilter,
    RunSummary, SessionFilter,
};
use fumehood_types::{FileId, RunId, SessionId};
pub use metrics::Metrics;
pub use offer::{Offer, Readiness};
use parking_lot::Mutex;
pub use replicas::{Peer, copy_installation};
pub use review::{CheckRequest, CheckResult};
pub use runs::{MAX_CODE_BYTES, RunEvent, RunHandle, RunRequest};
pub use sessions::{
    AtEnd, Consumption, ContextRequest, InSession, Pass, Process, ProcessInfo, ProcessRequest, Pty,
    SessionRequest, WorkspaceAccess, WorkspaceEntry, check_attributes,
};
pub use settings::ServiceSettings;
pub use sign_ins::{Identity, SignInLinkRequest, SignIns};
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use tools::{CallRequest, HostToolInfo, ServedFunction, ToolChoice, ToolRegistration};

use crate::queue::Queue;
use crate::replicas::Membership;
use crate::runs::LiveRun;

const MAX_SCHEMA_CHECKS: usize = 4;

pub struct Service {
    engine: Engine,
    store: Arc<Store>,
    /// `None` on a single machine.
    membership: Option<Arc<replicas::Membership>>,
    /// Holds the folders of sessions and volumes. With a bucket, they are only working copies.
    working_dir: std::path::PathBuf,
    volume_copies: replicas::Copies,
    /// Held while sessions or volumes pass to or from this instance.
    moves: tokio::sync::Mutex<()>,
    /// Held while erased work is ended, so that none is reported as ended too early.
    erasing: tokio::sync::Mutex<()>,
    cache: files::Cache,
    profiles: Profiles,
    settings: ServiceSettings,
    admin_key_sha256: Option<String>,
    run_key_sha256: Option<String>,
    link_secret: String,
    pub metrics: Metrics,
    queue: Arc<Queue>,
    live_runs: Mutex<HashMap<RunId, Arc<LiveRun>>>,
    sessions: Mutex<HashMap<SessionId, Arc<sessions::LiveSession>>>,
    /// Files that this instance has staged and still means to publish.
    staging: Mutex<HashSet<FileId>>,
    allowances: allowance::Allowances,
    schema_checks: Semaphore,
    installs: packages::Installs,
    approvals_changed: Notify,
    analyses: Mutex<HashMap<fumehood_types::AnalysisId, Arc<analyses::LiveAnalysis>>>,
    analyses_changed: Notify,
    tools: tools::Registry,
    conversations: models::Conversations,
    own_addresses: OwnAddresses,
    certificates: network::Certificates,
    doctor: Box<dyn Doctor>,
    host_report: tokio::sync::Mutex<Option<fumehood_types::HostReport>>,
    tasks: TaskTracker,
    /// Cancelled when no more runs may start.
    draining: CancellationToken,
    /// Cancelled when the runs under way must end too.
    interrupting: CancellationToken,
    host: Arc<Host>,
}

pub struct Parts {
    pub host: Arc<Host>,
    pub engine: Engine,
    pub store: Store,
    pub profiles: Profiles,
    pub settings: ServiceSettings,
    pub admin_key: Option<String>,
    pub run_key: Option<String>,
    pub own_addresses: OwnAddresses,
    pub doctor: Box<dyn Doctor>,
}

/// Where Fumehood itself can be reached, which no sandbox may.
#[derive(Clone, Debug, Default)]
pub struct OwnAddresses {
    /// Without a server in this process, where the settings would put one.
    pub listening: Vec<std::net::SocketAddr>,
    pub public_url: Option<String>,
    /// Where other replicas reach this one.
    pub for_replicas: Option<std::net::SocketAddr>,
}

impl Service {
    /// Also settles what a crashed instance left unfinished.
    pub async fn start(parts: Parts) -> Result<Arc<Self>, Error> {
        for profile in parts.profiles.all() {
            runs::check_host_mounts(profile, &parts.host.data_dir)?;
            network::check_network(profile).await?;
        }
        let (store, lost) = (Arc::new(parts.store), CancellationToken::new());
        let (draining, mut membership) = (lost.child_token(), None);
        let mut working_dir = parts.host.data_dir.clone();
        if store.is_shared() {
            let address = parts.own_addresses.for_replicas.map(|it| it.to_string());
            let (own, span) = (
                (parts.host.instance(), address.as_deref()),
                parts.settings.replica.lease_seconds.0,
            );
            membership = Some(Membership::join(&store, own, span, (&lost, &draining)).await?);
            working_dir = parts.host.scratch().to_owned();
        }
        let mut service = Self {
            link_secret: store
                .secret("links", &fumehood_types::random_token(52))
                .await?,
            admin_key_sha256: parts.admin_key.map(sha256),
            run_key_sha256: parts.run_key.map(sha256),
            queue: Queue::new(&parts.settings),
            installs: packages::Installs::new(
                &parts.settings.packages,
                &parts.engine.settings.templates.cache_dir,
            ),
            engine: parts.engine,
            store,
            membership,
            working_dir,
            volume_copies: Mutex::default(),
            moves: tokio::sync::Mutex::default(),
            erasing: tokio::sync::Mutex::default(),
            cache: files::Cache::default(),
            profiles: parts.profiles,
            settings: parts.settings,
            metrics: Metrics::default(),
            live_runs: Mutex::default(),
            sessions: Mutex::default(),
            staging: Mutex::default(),
            allowances: allowance::Allowances::default(),
            schema_checks: Semaphore::new(MAX_SCHEMA_CHECKS),
            approvals_changed: Notify::new(),
            analyses: Mutex::default(),
            analyses_changed: Notify::new(),
            tools: tools::Registry::default(),
            conversations: models::Conversations::default(),
            own_addresses: parts.own_addresses,
            certificates: network::Certificates::default(),
            doctor: parts.doctor,
            host_report: tokio::sync::Mutex::default(),
            tasks: TaskTracker::new(),
            draining,
            interrupting: lost.child_token(),
            host: parts.host,
        };
        service.load_configured_tools().await?;
        service.sweep().await;
        let service = Arc::new(service);
        service.start_chores();
        if service.membership.is_some() {
            let holder = Arc::downgrade(&service);
            tokio::spawn(async move {
                lost.cancelled().await;
                if let Some(service) = holder.upgrade() {
                    service.stop_all_sandboxes().await;
                }
            });
        }
        Ok(service)
    }
}

/// In hexadecimal.
fn sha256(content: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(content))
}
