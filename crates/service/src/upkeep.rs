//! Retention, recovery after a crash, and stopping.

use std::sync::Arc;
use std::time::Duration;

use fumehood_types::Timestamp;

use crate::{Error, Service};

const FASTEST_SWEEP: Duration = Duration::from_secs(1);
const SLOWEST_SWEEP: Duration = Duration::from_secs(10);

/// What fails, as on a full disk, is tried again by the next sweep.
fn warn_if_failed(step: Result<(), Error>) {
    if let Err(error) = step {
        tracing::warn!(%error, "clean-up failed");
    }
}

impl Service {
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
            while service.rest(pause).await {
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

    pub(crate) async fn sweep(&self) {
        warn_if_failed(self.settle_runs().await);
        warn_if_failed(self.settle_analyses().await);
        warn_if_failed(self.apply_retention().await);
        warn_if_failed(self.remove_orphaned_folders().await);
        self.store.restore_reserve().await;
    }

    /// Marks as interrupted each run that nobody is executing any longer.
    async fn settle_runs(&self) -> Result<(), Error> {
        let (unfinished, resumable) = (
            self.store.unfinished_runs().await?,
            self.settle_approvals().await?,
        );
        for run in unfinished {
            if !resumable.contains(&run.id)
                && self.is_abandoned(&run.instance, || {
                    self.live_runs.lock().contains_key(&run.id)
                })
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
        Ok(self
            .store
            .purge_unsettled_files(|instance, id| {
                self.is_abandoned(instance, || self.staging.lock().contains(id))
            })
            .await?)
    }

    pub(crate) fn is_abandoned(
        &self,
        instance: &str,
        is_in_our_hands: impl FnOnce() -> bool,
    ) -> bool {
        if instance == self.host.instance() {
            !is_in_our_hands()
        } else {
            !self.host.is_running(instance)
        }
    }

    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// Refuses new runs, and lets those under way finish until `impatience` completes. The rest,
    /// and all that are still queued, are recorded as interrupted.
    pub async fn drain(&self, impatience: impl Future<Output = ()>) {
        self.draining.cancel();
        self.tasks.close();
        tokio::select! {
            () = self.tasks.wait() => {}
            () = impatience => self.interrupting.cancel(),
        }
        self.tasks.wait().await;
    }

    /// Comes after [`Service::drain`], once nothing more will be read.
    pub async fn close(&self) {
        self.interrupting.cancel();
        self.sessions.lock().clear();
        self.engine.stop();
        self.store.close().await;
    }
}
