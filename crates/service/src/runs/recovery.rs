//! What becomes of runs whose instance has ended. One that awaits approval and had not started goes
//! on here; any other was under way, and cannot.

use std::sync::Arc;

use fumehood_store::{Awaited, Held};
use fumehood_types::{Approval, RunId, Status, msg};

use super::{Plan, Runs, Submission};
use crate::Error;
use crate::admission::{Application, Task};

impl Runs {
    /// Marks as interrupted each run that nobody is executing any longer.
    pub(crate) async fn settle(&self) -> Result<(), Error> {
        let mut abandoned = Vec::new();
        for run in self.store.unfinished_runs().await? {
            let is_live = || self.table.get(&run.id).is_some();
            if self.cluster.is_abandoned(&run.instance, is_live).await? {
                abandoned.push(run);
            }
        }
        // After those were found, or a run could have been taken over and started in between.
        let resumable = self.approvals.settle().await?;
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

    /// Comes after sessions are taken over, since a run may be in one.
    pub(crate) async fn adopt(self: &Arc<Self>) -> Result<(), Error> {
        let ours = self.cluster.instance();
        for awaited in self.store.awaited_approvals().await? {
            if let Some(run) = &awaited.resumable_run
                && self
                    .cluster
                    .is_abandoned(&awaited.instance, || true)
                    .await?
                && self.is_ours_to_resume(&awaited).await?
                && let Some(stored) = self.store.adopt_approval(&awaited, ours).await?
                && let Some(approval) = self.store.approval(&awaited.id).await?
            {
                self.resume(run, &approval, &stored).await?;
            }
        }
        Ok(())
    }

    /// A run in a session goes on at the replica that has taken that.
    async fn is_ours_to_resume(&self, awaited: &Awaited) -> Result<bool, Error> {
        let approval = self.store.approval(&awaited.id).await?;
        let Some(session) = approval.and_then(|approval| approval.session_id) else {
            return Ok(true);
        };
        match self.sessions.held_session(&session).await {
            Err(Error::Elsewhere(_)) => Ok(false),
            held => held.map(|_| true),
        }
    }

    async fn resume(
        self: &Arc<Self>,
        run: &RunId,
        approval: &Approval,
        stored: &str,
    ) -> Result<(), Error> {
        let ours = self.cluster.instance();
        let result = self.store.run(run).await?.map(|(_, result)| result);
        let Some(mut result) = result.filter(|result| !result.status.is_finished()) else {
            return (self
                .approvals
                .withdraw(approval, ours, msg!("approval-run-ended")))
            .await;
        };
        match self.plan_again(run, approval, stored).await {
            Ok((plan, application)) => {
                plan.live.update(|planned| *planned = result);
                let live = self.register(&plan);
                let supervising = Arc::clone(self).supervise(plan, application, None, live);
                self.shutdown.tasks.spawn(supervising);
            }
            Err(reason) => {
                let reason = msg!("approval-not-resumed", reason);
                self.approvals
                    .withdraw(approval, ours, reason.clone())
                    .await?;
                result.fail(
                    Status::Cancelled,
                    "Cancelled",
                    msg!("approval-run-not-started", reason),
                );
                self.store.update_run(&result, None).await?;
            }
        }
        Ok(())
    }

    /// Under today's keys, profiles and tools, which may differ from those that were shown.
    async fn plan_again(
        &self,
        run: &RunId,
        approval: &Approval,
        stored: &str,
    ) -> Result<(Plan, Application<Task>), Error> {
        let (key_id, submission): (String, Submission) =
            serde_json::from_str(stored).map_err(std::io::Error::from)?;
        let caller = self.access.caller_with_id(&key_id).await?;
        let user = approval.owner.user.as_deref();
        let session = match &approval.session_id {
            Some(id) => Some(self.sessions.enter(&caller, user, id.as_str()).await?),
            None => None,
        };
        (self.plan(&caller, session, submission, run.clone(), Some(approval))).await
    }
}
