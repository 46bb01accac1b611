//! What concerns every part: sweeping, taking over from an instance that ended, and stopping.

mod erasure;

use std::sync::Arc;
use std::time::{Duration, Instant};

use fumehood_engine::Engine;
use fumehood_store::Store;
use fumehood_types::Timestamp;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::analyses::Analyses;
use crate::cluster::Cluster;
use crate::files::Files;
use crate::runs::Runs;
use crate::sessions::Sessions;
use crate::shutdown::Shutdown;
use crate::{Error, ServiceSettings};

const FASTEST_SWEEP: Duration = Duration::from_secs(1);
const SLOWEST_SWEEP: Duration = Duration::from_secs(10);
const CHORES_EVERY: Duration = Duration::from_millis(400);
/// A scrub reads the whole database, and something may expire in every sweep.
const SCRUB_DELAY: Duration = Duration::from_hours(1);

pub struct Lifecycle {
    pub(crate) store: Arc<Store>,
    pub(crate) engine: Arc<Engine>,
    pub(crate) settings: Arc<ServiceSettings>,
    pub(crate) shutdown: Arc<Shutdown>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) files: Arc<Files>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) runs: Arc<Runs>,
    pub(crate) analyses: Arc<Analyses>,
    /// Held while erased work is ended, so that none is reported as ended too early.
    pub(crate) erasing: tokio::sync::Mutex<()>,
    pub(crate) next_scrub: parking_lot::Mutex<Option<Instant>>,
}

/// What fails, as on a full disk, is tried again by the next sweep.
fn warn_if_failed(step: Result<(), Error>) {
    if let Err(error) = step {
        tracing::warn!(%error, "clean-up failed");
    }
}

impl Lifecycle {
    /// What every process does, and not only a server.
    pub(crate) async fn start(self: &Arc<Self>) {
        self.sweep().await;
        self.repeat(|own| Box::pin(own.cluster.sync_due_sessions(&*own.sessions)));
        self.repeat(|own| {
            Box::pin(async {
                match own.end_erased_work().await {
                    // The lease's renewal reports a database that is away.
                    Err(Error::Unavailable(_)) => {}
                    ended => warn_if_failed(ended),
                }
            })
        });
        let sessions = Arc::downgrade(&self.sessions);
        self.cluster.stop_sandboxes_if_lease_is_lost(sessions);
    }

    fn repeat(self: &Arc<Self>, chore: for<'a> fn(&'a Self) -> BoxFuture<'a, ()>) {
        let (own, stop) = (Arc::downgrade(self), self.shutdown.interrupting.clone());
        tokio::spawn(stop.run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(CHORES_EVERY).await;
                let Some(own) = own.upgrade() else { return };
                chore(&own).await;
            }
        }));
    }

    /// Takes over the sessions of an earlier server, then sweeps until the service drains.
    pub async fn keep_swept(self: &Arc<Self>) {
        self.adopt().await;
        let (tasks, own) = (&self.shutdown.tasks, Arc::clone(self));
        tasks.spawn(async move {
            let shortest = own.settings.retention.shortest();
            let pause = shortest.clamp(FASTEST_SWEEP, SLOWEST_SWEEP);
            while own.cluster.rest_unless_peers_change(pause).await {
                own.sweep().await;
                own.adopt().await;
            }
        });
        let own = Arc::clone(self);
        tasks.spawn(async move {
            while own.shutdown.rest(FASTEST_SWEEP).await {
                warn_if_failed(own.sessions.expire().await);
                own.sessions.pause_due();
            }
        });
        let own = Arc::clone(self);
        tasks.spawn(async move { own.cluster.keep_saving(&*own.sessions).await });
    }

    /// For a process that lasts but is no server, and so must leave a stopped server's sessions
    /// for the next one.
    pub fn keep_own_swept(self: &Arc<Self>) {
        let own = Arc::clone(self);
        self.shutdown.tasks.spawn(async move {
            loop {
                warn_if_failed(own.sessions.delete_abandoned().await);
                warn_if_failed(own.sessions.expire().await);
                if !own.shutdown.rest(SLOWEST_SWEEP).await {
                    return;
                }
                own.sweep().await;
            }
        });
    }

    fn adopt(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            warn_if_failed(self.cluster.adopt_sessions(&*self.sessions).await);
            warn_if_failed(self.runs.adopt().await);
        })
    }

    fn sweep(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            warn_if_failed(self.runs.settle().await);
            warn_if_failed(self.analyses.settle().await);
            warn_if_failed(self.apply_retention().await);
            warn_if_failed(self.sessions.remove_orphaned_folders().await);
            warn_if_failed(self.cluster.release_volumes(&*self.sessions).await);
            warn_if_failed(self.cluster.purge_copies().await);
            self.store.restore_reserve().await;
        })
    }

    async fn apply_retention(&self) -> Result<(), Error> {
        let (now, kept) = (Timestamp::now(), self.settings.retention.kept());
        let [runs, code, audit] = [kept.results, kept.code, kept.audit].map(|it| now.minus(it));
        let had_expired = self.store.expire(runs, code, audit).await?;
        self.files.purge_unsettled().await?;
        if had_expired {
            self.store.forget_deleted().await?;
            let soon = Instant::now() + SCRUB_DELAY;
            self.next_scrub.lock().get_or_insert(soon);
        }
        let due = self.next_scrub.lock().take_if(|at| *at <= Instant::now());
        if due.is_some() {
            self.store.scrub().await?;
        }
        Ok(())
    }

    /// Refuses new runs, and lets those under way finish until `deadline` completes. The rest,
    /// and all that are still queued, are recorded as interrupted. A replica hands its sessions over.
    pub fn drain<'a>(
        &'a self,
        deadline: impl Future<Output = ()> + Send + 'a,
    ) -> BoxFuture<'a, ()> {
        self.drain_until(Box::pin(deadline))
    }

    fn drain_until<'a>(&'a self, deadline: BoxFuture<'a, ()>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let (tasks, cluster, held) = (&self.shutdown.tasks, &self.cluster, &*self.sessions);
            self.shutdown.draining.cancel();
            tasks.close();
            let settled = CancellationToken::new();
            let settle = async {
                tokio::select! {
                    _ = async { tokio::join!(tasks.wait(), cluster.until_sessions_are_idle(held)) } => {}
                    () = deadline => self.shutdown.interrupting.cancel(),
                }
                tasks.wait().await;
                settled.cancel();
            };
            tokio::join!(settle, cluster.hand_over_sessions(held, &settled));
        })
    }

    /// Comes after [`Self::drain`], once nothing more will be read.
    pub fn close(&self) -> BoxFuture<'_, ()> {
        self.shutdown.interrupting.cancel();
        Box::pin(self.cluster.leave(&*self.sessions, || self.engine.stop()))
    }
}
