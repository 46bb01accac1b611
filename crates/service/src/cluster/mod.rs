//! This instance among the others that share its store. Only here does it matter whether that is
//! one machine's folder, or a database and a bucket that replicas share.

mod adoption;
mod cache;
mod handover;
mod import;
mod membership;
mod routing;
mod saving;
mod syncing;
mod volume_claims;
mod working_copy;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use fumehood_engine::Host;
use fumehood_store::{Recipe, SavedFolder, Store};
use fumehood_types::{Message, Owner, SessionId, SessionInfo, Timestamp};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

pub(crate) use self::handover::Party;
pub use self::import::copy_installation;
use self::membership::Membership;
pub(crate) use self::saving::SessionFiles;
use self::working_copy::WorkingCopy;
use crate::shutdown::Shutdown;
use crate::{Error, ServiceSettings};

pub struct Cluster {
    store: Arc<Store>,
    pub(crate) host: Arc<Host>,
    settings: Arc<ServiceSettings>,
    shutdown: Arc<Shutdown>,
    /// `None` on a single machine.
    membership: Option<Arc<Membership>>,
    /// Holds the folders of sessions and volumes. With a bucket, they are only working copies.
    pub(crate) working_dir: PathBuf,
    /// Those of volumes, which sessions share.
    volume_copies: Mutex<HashMap<SavedFolder, Arc<WorkingCopy>>>,
    /// Held while sessions or volumes pass to or from this instance.
    moves: tokio::sync::Mutex<()>,
    cache: cache::Cache,
}

/// The sessions that this instance holds, as far as moving and saving them goes.
pub(crate) trait HeldSessions: Send + Sync {
    fn all(&self) -> Vec<Arc<dyn HeldSession>>;

    fn holds(&self, id: &SessionId) -> bool;

    /// One that has this volume.
    fn user_of(&self, owner: &Owner, volume: &str) -> Option<SessionId>;

    fn take_in(&self, info: SessionInfo, recipe: Recipe, loss: Loss);

    /// Gives up those that nobody is using, or all. They take no more requests.
    fn give_up(&self, even_if_busy: bool) -> Vec<Party>;
}

pub(crate) trait HeldSession: Send + Sync {
    fn info(&self) -> SessionInfo;

    fn files(&self) -> &SessionFiles;

    fn is_in_use(&self) -> bool;

    fn has_ended(&self) -> bool;

    /// Ends its runs, and then its processes.
    fn stop(&self) -> BoxFuture<'_, Result<(), Error>>;

    fn close_sandbox(&self) -> BoxFuture<'_, Result<(), Error>>;
}

/// What a session's next sandbox lacks of its last.
#[derive(Clone)]
pub(crate) enum Loss {
    /// With the reason.
    Variables(Message),
    /// Also whatever changed in its files after this time.
    Since(Timestamp),
}

impl Cluster {
    /// `address` is where other replicas reach this one.
    pub(crate) async fn join(
        store: &Arc<Store>,
        host: &Arc<Host>,
        settings: &Arc<ServiceSettings>,
        shutdown: &Arc<Shutdown>,
        address: Option<SocketAddr>,
    ) -> Result<Arc<Self>, Error> {
        let (membership, working_dir) = if store.is_shared() {
            let span = settings.replica.lease_seconds.0;
            let joined = Membership::join(store, host.instance(), address, span, shutdown);
            (Some(joined.await?), host.scratch().to_owned())
        } else {
            (None, host.data_dir.clone())
        };
        Ok(Arc::new(Self {
            store: Arc::clone(store),
            host: Arc::clone(host),
            settings: Arc::clone(settings),
            shutdown: Arc::clone(shutdown),
            membership,
            working_dir,
            volume_copies: Mutex::default(),
            moves: tokio::sync::Mutex::default(),
            cache: cache::Cache::default(),
        }))
    }

    /// What is left of deleted files in saved workspaces, and in this machine's cache.
    pub(crate) async fn purge_copies(&self) -> Result<(), Error> {
        if self.store.is_shared() {
            self.store.purge_packs().await?;
        }
        self.sweep_cache().await
    }
}
