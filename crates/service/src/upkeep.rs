//! Retention, recovery after a crash, and stopping.

use std::sync::Arc;
use std::time::Duration;

use fumehood_types::Timestamp;

use crate::{Error, Service};

const FASTEST_SWEEP: Duration = Duration::from_secs(1);
const SLOWEST_SWEEP: Duration = Duration::from_secs(10);

impl Service {
    /// Sweeps until the service drains.
    pub fn keep_swept(self: &Arc<Self>) {
        let service = Arc::clone(self);
        self.tasks.spawn(async move {
            let pause = service
                .settings
                .retention
                .shortest()
                .clamp(FASTEST_SWEEP, SLOWEST_SWEEP);
            while tokio::time::timeout(pause, service.draining.cancelled())
                .await
                .is_err()
            {
                service.sweep().await;
            }
        });
    }

    /// What fails, as on a full disk, is tried again by the next sweep.
    pub(crate) async fn sweep(&self) {
        for step in [self.settle_runs().await, self.apply_retention().await] {
            if let Err(error) = step {
                tracing::warn!(%error, "clean-up failed");
            }
        }
    }

    /// Marks as interrupted each run that nobody is executing any longer.
    async fn settle_runs(&self) -> Result<(), Error> {
        for run in self.store.unfinished_runs().await? {
            if self.is_abandoned(&run.instance, || {
                self.live_runs.lock().contains_key(&run.id)
            }) && let Some((_, mut result)) = self.store.run(&run.id).await?
            {
                result.interrupt();
                self.store.update_run(&result, None).await?;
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

    fn is_abandoned(&self, instance: &str, is_in_our_hands: impl FnOnce() -> bool) -> bool {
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
        self.engine.stop();
        self.store.close().await;
    }
}
