//! Keeps analyses: their records, their owners and their ends. `fumehood-analyst` does the work.

mod recovery;
mod work;

use std::collections::HashMap;
use std::sync::Arc;

use fumehood_store::{Held, Paging, Store};
use fumehood_types::analysis::{Analysis, AnalysisSummary, Exchange};
use fumehood_types::{Action, AnalysisId, Owner, Page, err, msg};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub use self::work::AnalysisWork;
use crate::access::Access;
use crate::allowance::Allowances;
use crate::approvals::{Approvals, POLL_EVERY};
use crate::catalog::Catalog;
use crate::cluster::Cluster;
use crate::files::Files;
use crate::shutdown::Shutdown;
use crate::{Caller, Error};

pub struct Analyses {
    pub(crate) store: Arc<Store>,
    pub(crate) shutdown: Arc<Shutdown>,
    pub(crate) allowances: Arc<Allowances>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) access: Arc<Access>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) files: Arc<Files>,
    pub(crate) table: Table,
}

/// The analyses that this instance works on.
#[derive(Default)]
pub(crate) struct Table {
    live: Mutex<HashMap<AnalysisId, Arc<LiveAnalysis>>>,
    changed: Notify,
}

struct LiveAnalysis {
    owner: Owner,
    cancel: CancellationToken,
    ended: CancellationToken,
}

impl Analyses {
    pub async fn get(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<Analysis, Error> {
        let owner = caller.act_for(user)?;
        let missing = || Error::NotFound(msg!("analyst-missing", id));
        let found = self
            .store
            .analysis(&AnalysisId::parse(id).ok_or_else(missing)?)
            .await?;
        found
            .filter(|analysis| analysis.owner == owner)
            .ok_or_else(missing)
    }

    /// Waits until it has finished, or `is_enough`.
    pub async fn wait_for(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
        is_enough: impl Fn(&Analysis) -> bool,
    ) -> Result<Analysis, Error> {
        loop {
            let changed = self.table.changed.notified();
            let analysis = self.get(caller, user, id).await?;
            if analysis.status.is_finished() || is_enough(&analysis) {
                return Ok(analysis);
            }
            if self.shutdown.is_draining() && !self.table.live.lock().contains_key(&analysis.id) {
                return Err(Error::ShuttingDown);
            }
            let _ = tokio::time::timeout(4 * POLL_EVERY, changed).await;
        }
    }

    pub async fn list(
        &self,
        caller: &Caller,
        user: Option<&str>,
        conversation: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<AnalysisSummary>, Error> {
        Ok(self
            .store
            .analyses(&caller.act_for(user)?, conversation, paging)
            .await?)
    }

    pub async fn transcript(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<Vec<Exchange>, Error> {
        Ok(self
            .store
            .transcript(&self.get(caller, user, id).await?.id)
            .await?)
    }

    /// Returns once it has ended. One that had finished is unchanged.
    pub async fn cancel(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<Analysis, Error> {
        let found = self.get(caller, user, id).await?;
        self.end_where(|id, _| id == found.id.as_str()).await;
        let after = self.get(caller, user, id).await?;
        if after.status.is_finished() {
            return Ok(after);
        }
        self.cluster.defer_to_holder(Held::Analysis, id).await?;
        err!(Conflict, "analyst-held-elsewhere")
    }

    /// With its transcript. Its files and runs are deleted, or expire, on their own.
    pub async fn delete(&self, caller: &Caller, user: Option<&str>, id: &str) -> Result<(), Error> {
        let analysis = self.cancel(caller, user, id).await?;
        let mut entry = caller.entry(Action::AnalysisDeleted, analysis.owner);
        (entry.conversation, entry.details.analysis_id) =
            (Some(analysis.conversation), Some(analysis.id.clone()));
        Ok(self.store.delete_analysis(&analysis.id, &entry).await?)
    }

    pub(crate) async fn end_where(&self, is_meant: impl Fn(&str, &Owner) -> bool) {
        let meant: Vec<_> = self
            .table
            .live
            .lock()
            .iter()
            .filter(|(id, live)| is_meant(id.as_str(), &live.owner))
            .map(|(_, live)| Arc::clone(live))
            .collect();
        for live in meant {
            live.cancel.cancel();
            live.ended.cancelled().await;
        }
    }
}
