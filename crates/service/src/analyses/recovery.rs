//! What becomes of analyses whose instance has ended. One whose plan awaits approval goes on.

use std::sync::Arc;

use fumehood_store::Awaited;
use fumehood_types::analysis::Analysis;
use fumehood_types::msg;

use super::{Analyses, AnalysisWork};
use crate::Error;

impl Analyses {
    pub(crate) async fn settle(&self) -> Result<(), Error> {
        for (mut analysis, awaited) in self.abandoned_analyses().await? {
            if awaited.is_none() {
                analysis.interrupt();
                self.store
                    .update_analysis(&analysis, self.cluster.instance())
                    .await?;
            }
        }
        Ok(())
    }

    /// Takes over those that can go on, each still waiting for its plan's approval.
    pub async fn adopt(self: &Arc<Self>) -> Result<Vec<(AnalysisWork, Analysis)>, Error> {
        let (mut adopted, ours) = (Vec::new(), self.cluster.instance());
        for (analysis, awaited) in self.abandoned_analyses().await? {
            let Some(awaited) = awaited else { continue };
            // Another that is adopting it takes the request before the analysis.
            if awaited.instance == ours || !self.cluster.has_ended(&awaited.instance).await? {
                continue;
            }
            let (Some(key_id), Some(approval)) = (
                self.store.adopt_approval(&awaited, ours).await?,
                self.store.approval(&awaited.id).await?,
            ) else {
                continue;
            };
            let admitted = async {
                let caller = self.access.caller_with_id(&key_id).await?;
                let (user, conversation) = (analysis.owner.user.as_deref(), &analysis.conversation);
                self.admit(&caller, &analysis.id, user, conversation, &analysis.profile)
                    .await
            };
            match admitted.await {
                Ok(mut work) => {
                    work.pending = Some(self.approvals.take_over(approval));
                    work.transcript = self.store.transcript(&analysis.id).await?;
                    work.save(&analysis).await?;
                    adopted.push((work, analysis));
                }
                // The next sweep then ends the analysis.
                Err(reason) => {
                    self.approvals
                        .withdraw(&approval, ours, msg!("approval-not-resumed", reason))
                        .await?;
                }
            }
        }
        Ok(adopted)
    }

    /// Each with its plan's request, if that is still awaited.
    async fn abandoned_analyses(&self) -> Result<Vec<(Analysis, Option<Awaited>)>, Error> {
        let mut abandoned = Vec::new();
        for (id, instance) in self.store.unfinished_analyses().await? {
            if self
                .cluster
                .is_abandoned(&instance, || self.table.live.lock().contains_key(&id))
                .await?
                && let Some(analysis) = self.store.analysis(&id).await?
            {
                let is_its_plan = |awaited: &Awaited| {
                    awaited.is_resumable
                        && awaited.resumable_run.is_none()
                        && analysis.approval_id.as_ref() == Some(&awaited.id)
                };
                let awaited = self
                    .store
                    .awaited_approvals()
                    .await?
                    .into_iter()
                    .find(is_its_plan);
                abandoned.push((analysis, awaited));
            }
        }
        Ok(abandoned)
    }
}
