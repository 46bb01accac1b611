//! Retention, recovery after a crash, and stopping.

use std::sync::Arc;
use std::time::Duration;

use fumehood_store::Held;
use fumehood_types::Timestamp;
use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::{Error, Service};

const FASTEST_SWEEP: Duration = Duration::from_secs(1);
const SLOWEST_SWEEP: Duration = Duration::from_secs(10);
/// Another replica may have just been told that a session or a run is here. Its request must be
/// answered or turned back, since one that is cut off cannot be sent again.
const LINGER: Duration = Duration::from_secs(1);
const CHORES_EVERY: Duration = Duration::from_millis(400);
const CLOSING_PATIENCE: Duration = Duration::from_secs(2);

/// What fails, as on a full disk, is tried again by the next sweep.
fn warn_if_failed(step: Result<(), Error>) {
    if let Err(error) = step {
        tracing::warn!(%error, "clean-up failed");
    }
}

impl Service {
    /// What every process does, and not only a server.
    pub(crate) fn start_chores(self: &Arc<Self>) {
        self.repeat(|service| Box::pin(service.sync_due_sessions()));
        self.repeat(|service| {
            Box::pin(async {
                match service.end_erased_work().await {
                    // The lease's renewal reports a database that is away.
                    Err(Error::Unavailable(_)) => {}
                    ended => warn_if_failed(ended),
                }
            })
        });
    }

    fn repeat(self: &Arc<Self>, chore: for<'a> fn(&'a Self) -> BoxFuture<'a, ()>) {
        let (service, stop) = (Arc::downgrade(self), self.interrupting.clone());
        tokio::spawn(stop.run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(CHORES_EVERY).await;
                let Some(service) = service.upgrade() else {
                    return;
                };
                chore(&service).await;
            }
        }));
    }

    /// Takes over the sessions of an earlier server, then sweeps until the service drains.
    pub async fn keep_swept(self: &Arc<Self>) {
        self.adopt().await;
        let service = Arc::clone(self);
        self.tasks.spawn(async move {
            let pause = service
                .settings
                .retention
                .shortest()
                .clamp(FASTEST_SWEEP, SLOWEST_SWEEP);
            while service.rest_unless_peers_change(pause).await {
                service.sweep().await;
                service.adopt().await;
            }
        });
        let service = Arc::clone(self);
        self.tasks.spawn(async move {
            while service.rest(FASTEST_SWEEP).await {
                warn_if_failed(service.expire_sessions().await);
                service.pause_due_sessions();
            }
        });
        if self.is_replica() {
            self.tasks.spawn(Arc::clone(self).keep_saving());
        }
    }

    /// What a replica has left should not wait for the next sweep.
    async fn rest_unless_peers_change(&self, pause: Duration) -> bool {
        let Some(own) = &self.membership else {
            return self.rest(pause).await;
        };
        let mut changes = own.leases.subscribe();
        tokio::select! {
            goes_on = self.rest(pause) => goes_on,
            _ = changes.changed() => !self.is_draining(),
        }
    }

    async fn adopt(self: &Arc<Self>) {
        warn_if_failed(self.adopt_sessions().await);
        warn_if_failed(self.adopt_approvals().await);
    }

    /// Returns false once the service drains.
    pub async fn rest(&self, pause: Duration) -> bool {
        tokio::time::timeout(pause, self.draining.cancelled())
            .await
            .is_err()
    }

    pub(crate) fn sweep(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            warn_if_failed(self.settle_runs().await);
            warn_if_failed(self.settle_analyses().await);
            warn_if_failed(self.apply_retention().await);
            warn_if_failed(self.remove_orphaned_folders().await);
            warn_if_failed(self.release_volumes().await);
            warn_if_failed(self.purge_copies().await);
            self.store.restore_reserve().await;
        })
    }

    /// What is left of deleted files in saved workspaces, and in this machine's cache.
    pub(crate) async fn purge_copies(&self) -> Result<(), Error> {
        if self.store.is_shared() {
            self.store.purge_packs().await?;
        }
        self.sweep_cache().await
    }

    /// Marks as interrupted each run that nobody is executing any longer.
    async fn settle_runs(&self) -> Result<(), Error> {
        let mut abandoned = Vec::new();
        for run in self.store.unfinished_runs().await? {
            let is_live = || self.live_runs.lock().contains_key(&run.id);
            if self.is_abandoned(&run.instance, is_live).await? {
                abandoned.push(run);
            }
        }
        // After those were found, or a run could have been taken over and started in between.
        let resumable = self.settle_approvals().await?;
        for run in abandoned {
            if !resumable.contains(&run.id)
                && self.store.holder_of(Held::Run, run.id.as_str()).await? == Some(run.instance)
                && let Some((_, mut result)) = self.store.run(&run.id).await?
            {
                result.interrupt();
                self.store.update_run(&result, None).await?;
                self.store.interrupt_entries_of(&run.id).await?;
            }
        }
        Ok(())
    }

    async fn apply_retention(&self) -> Result<(), Error> {
        let (now, retention) = (Timestamp::now(), &self.settings.retention);
        let [runs, code, audit] = [
            retention.log_hours,
            retention.code_hours,
            retention.audit_hours,
        ]
        .map(|span| now.minus(span.0));
        let had_expired = self.store.expire(runs, code, audit).await?;
        self.purge_unsettled_files().await?;
        if had_expired {
            self.store.forget_deleted().await?;
        }
        Ok(())
    }

    pub(crate) async fn purge_unsettled_files(&self) -> Result<(), Error> {
        for (id, instance) in self.store.pending_files().await? {
            if self
                .is_abandoned(&instance, || self.staging.lock().contains(&id))
                .await?
            {
                self.store.abandon_file(&id).await?;
            }
        }
        Ok(self.store.purge_removed_files().await?)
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

    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// Refuses new runs, and lets those under way finish until `impatience` completes. The rest,
    /// and all that are still queued, are recorded as interrupted. A replica hands its sessions over.
    pub async fn drain(&self, impatience: impl Future<Output = ()>) {
        self.draining.cancel();
        self.tasks.close();
        let settled = CancellationToken::new();
        let settle = async {
            tokio::select! {
                _ = async { tokio::join!(self.tasks.wait(), self.until_sessions_are_idle()) } => {}
                () = impatience => self.interrupting.cancel(),
            }
            self.tasks.wait().await;
            settled.cancel();
        };
        tokio::join!(settle, self.hand_over_sessions(&settled));
        if self.is_replica() && self.require_lease().is_ok() {
            self.linger_unless_alone().await;
        }
    }

    async fn linger_unless_alone(&self) {
        let end = Instant::now() + LINGER;
        if !matches!(timeout_at(end, self.is_only_replica()).await, Ok(Ok(true))) {
            sleep_until(end).await;
        }
    }

    /// Comes after [`Service::drain`], once nothing more will be read.
    pub async fn close(&self) {
        self.interrupting.cancel();
        let Some(own) = &self.membership else {
            self.sync_due_sessions().await;
            self.sessions.lock().clear();
            self.engine.stop();
            return self.store.close().await;
        };
        let _ = tokio::time::timeout(CLOSING_PATIENCE, self.stop_all_sandboxes()).await;
        self.engine.stop();
        own.leave().await;
        let _ = tokio::time::timeout(CLOSING_PATIENCE, self.store.close()).await;
    }
}
