//! This instance's lease, and its view of the others'.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use fumehood_store::{Lease, Store};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::shutdown::Shutdown;

const RENEWALS_PER_LEASE: u32 = 5;
const RETRY_EVERY: Duration = Duration::from_millis(200);
const LEAVING_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Membership {
    store: Arc<Store>,
    instance: String,
    pub span: Duration,
    /// Whether other replicas can reach this one.
    pub serves: bool,
    /// Counted from before each renewal was sent, so it comes no later than the database's.
    deadline: Mutex<Instant>,
    /// As of the last renewal, with this instance's own.
    pub leases: watch::Sender<Vec<Lease>>,
    pub lost: CancellationToken,
    left: CancellationToken,
}

impl Membership {
    /// Cancels `shutdown.lost` once the lease may have passed to others.
    pub async fn join(
        store: &Arc<Store>,
        instance: &str,
        address: Option<SocketAddr>,
        span: Duration,
        shutdown: &Shutdown,
    ) -> Result<Arc<Self>, Error> {
        let deadline = Instant::now() + span;
        let address = address.map(|address| address.to_string());
        store.take_lease(instance, address.as_deref(), span).await?;
        let membership = Arc::new(Self {
            store: Arc::clone(store),
            instance: instance.to_owned(),
            span,
            serves: address.is_some(),
            deadline: Mutex::new(deadline),
            leases: watch::Sender::default(),
            lost: shutdown.lost.clone(),
            left: CancellationToken::new(),
        });
        membership.renew(false).await?;
        tokio::spawn(Arc::clone(&membership).keep(shutdown.draining.clone()));
        Ok(membership)
    }

    /// Asks the clock, since after a pause a request may be served before any timer fires.
    pub fn is_held(&self) -> bool {
        !self.lost.is_cancelled() && Instant::now() < *self.deadline.lock()
    }

    async fn keep(self: Arc<Self>, draining: CancellationToken) {
        let run_out = async {
            while self.is_held() {
                let deadline = *self.deadline.lock();
                sleep_until(deadline).await;
            }
        };
        tokio::select! {
            biased;
            () = self.left.cancelled() => return,
            () = run_out => {}
            () = self.keep_renewing(&draining) => {}
        }
        tracing::error!("the lease was not renewed in time, so every sandbox is stopped");
        self.lost.cancel();
    }

    /// Returns if the database has ended the lease.
    async fn keep_renewing(&self, draining: &CancellationToken) {
        let (usual, mut has_told) = (self.span / RENEWALS_PER_LEASE, false);
        let mut pause = usual;
        loop {
            tokio::select! {
                () = sleep(pause) => {}
                () = draining.cancelled(), if !has_told => has_told = true,
            }
            pause = match timeout(2 * usual, self.renew(has_told)).await {
                Ok(Ok(())) => usual,
                Ok(Err(fumehood_store::Error::LeaseLost)) => return,
                Ok(Err(error)) => {
                    tracing::warn!(%error, "could not renew the lease");
                    RETRY_EVERY
                }
                Err(_) => {
                    tracing::warn!("could not renew the lease: the database did not answer");
                    Duration::ZERO
                }
            };
        }
    }

    async fn renew(&self, is_draining: bool) -> Result<(), fumehood_store::Error> {
        let sent = Instant::now();
        let renewal = self
            .store
            .renew_lease(&self.instance, self.span, is_draining);
        renewal.await?;
        *self.deadline.lock() = sent + self.span;
        let leases = self.store.leases_for_renewal().await?;
        self.leases
            .send_if_modified(|known| std::mem::replace(known, leases) != *known);
        Ok(())
    }

    /// Lets the others take over now. If this fails, they do when the lease runs out.
    pub async fn leave(&self) {
        self.left.cancel();
        let _ = timeout(LEAVING_TIMEOUT, self.store.end_lease(&self.instance)).await;
    }
}
