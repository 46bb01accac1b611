//! The stages in which an instance stops, and the tasks that it waits for.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub struct Shutdown {
    pub(crate) tasks: TaskTracker,
    /// Cancelled when no more runs may start.
    pub(crate) draining: CancellationToken,
    /// Cancelled when the runs under way must end too.
    pub(crate) interrupting: CancellationToken,
    /// Cancels both, once other instances may have taken over.
    pub(crate) lost: CancellationToken,
}

impl Default for Shutdown {
    fn default() -> Self {
        let lost = CancellationToken::new();
        Self {
            tasks: TaskTracker::new(),
            draining: lost.child_token(),
            interrupting: lost.child_token(),
            lost,
        }
    }
}

impl Shutdown {
    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// Returns false once the service drains.
    pub async fn rest(&self, pause: Duration) -> bool {
        tokio::time::timeout(pause, self.draining.cancelled())
            .await
            .is_err()
    }

    /// For a destructor, which may run after the runtime has gone.
    pub(crate) fn clean_up(&self, work: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            self.tasks.spawn_on(work, &runtime);
        }
    }
}
