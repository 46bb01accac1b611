//! Keeps analyses: their records, their owners and their ends. `fumehood-analyst` does the work.

mod recovery;
mod work;

use std::sync::Arc;

use fumehood_store::{Held, Paging};
use fumehood_types::analysis::{Analysis, AnalysisSummary, Exchange};
use fumehood_types::{Action, AnalysisId, Owner, Page};
use tokio_util::sync::CancellationToken;

pub use self::work::AnalysisWork;
use crate::approvals::POLL_EVERY;
use crate::{Caller, Error, Service};

/// An analysis that this instance works on.
pub(crate) struct LiveAnalysis {
    pub owner: Owner,
    cancel: CancellationToken,
    ended: CancellationToken,
}

impl Service {
    pub async fn analysis(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<Analysis, Error> {
        let owner = caller.act_for(user)?;
        let missing = || {
            Error::NotFound(format!(
                "there is no analysis {id:?}. It may have expired, or belong to another user"
            ))
        };
        let found = self
            .store
            .analysis(&AnalysisId::parse(id).ok_or_else(missing)?)
            .await?;
        found
            .filter(|analysis| analysis.owner == owner)
            .ok_or_else(missing)
    }

    /// Waits until it has finished, or `is_enough`.
    pub async fn analysis_when(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
        is_enough: impl Fn(&Analysis) -> bool,
    ) -> Result<Analysis, Error> {
        loop {
            let changed = self.analyses_changed.notified();
            let analysis = self.analysis(caller, user, id).await?;
            if analysis.status.is_finished() || is_enough(&analysis) {
                return Ok(analysis);
            }
            if self.is_draining() && !self.analyses.lock().contains_key(&analysis.id) {
                return Err(Error::ShuttingDown);
            }
            let _ = tokio::time::timeout(4 * POLL_EVERY, changed).await;
        }
    }

    pub async fn analyses(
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
            .transcript(&self.analysis(caller, user, id).await?.id)
            .await?)
    }

    /// Returns once it has ended. One that had finished is unchanged.
    pub async fn cancel_analysis(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<Analysis, Error> {
        let found = self.analysis(caller, user, id).await?;
        self.end_analyses(|id, _| *id == found.id).await;
        let after = self.analysis(caller, user, id).await?;
        if after.status.is_finished() {
            return Ok(after);
        }
        self.defer_to_holder(Held::Analysis, id).await?;
        Err(Error::Conflict(
            "another Fumehood process works on this analysis. Cancel it there".into(),
        ))
    }

    /// With its transcript. Its files and runs are deleted, or expire, on their own.
    pub async fn delete_analysis(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<(), Error> {
        let analysis = self.cancel_analysis(caller, user, id).await?;
        let mut entry = caller.entry(Action::AnalysisDeleted, analysis.owner);
        (entry.conversation, entry.details.analysis_id) =
            (Some(analysis.conversation), Some(analysis.id.clone()));
        Ok(self.store.delete_analysis(&analysis.id, &entry).await?)
    }

    pub(crate) async fn end_analyses(&self, is_meant: impl Fn(&AnalysisId, &LiveAnalysis) -> bool) {
        let meant: Vec<_> = self
            .analyses
            .lock()
            .iter()
            .filter(|(id, live)| is_meant(id, live))
            .map(|(_, live)| Arc::clone(live))
            .collect();
        for live in meant {
            live.cancel.cancel();
            live.ended.cancelled().await;
        }
    }
}
