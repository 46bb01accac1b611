//! The `doctor` report of a running server.

use std::time::Duration;

use fumehood_engine::{Engine, Host};
use fumehood_types::{HostCheck, HostReport, Timestamp};
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::{Caller, Error, Service};

/// The checks start sandboxes outside the queue, so nobody may have them made without pause.
const KEPT_FOR: Duration = Duration::from_mins(1);

pub trait Doctor: Send + Sync {
    fn examine<'a>(
        &'a self,
        host: &'a Host,
        engine: &'a Engine,
        stop: &'a CancellationToken,
    ) -> BoxFuture<'a, Vec<HostCheck>>;
}

impl Service {
    pub async fn host_report(&self, caller: &Caller) -> Result<HostReport, Error> {
        caller.require_administrator()?;
        let mut last = self.host_report.lock().await;
        let oldest = Timestamp::now().minus(KEPT_FOR);
        if let Some(report) = last.as_ref().filter(|report| report.checked_at > oldest) {
            return Ok(report.clone());
        }
        let _under_way = self.tasks.token();
        let checks = self
            .doctor
            .examine(&self.host, &self.engine, &self.draining)
            .await;
        if self.is_draining() {
            return Err(Error::ShuttingDown);
        }
        Ok(last.insert(HostReport::new(checks)).clone())
    }
}
