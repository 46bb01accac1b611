//! What becomes of requests whose instance has ended. A run that had not started goes on here;
//! anything else was under way, and cannot.

use std::collections::HashSet;
use std::sync::Arc;

use fumehood_store::Awaited;
use fumehood_types::{Approval, RunId, Status};

use super::subjects::digest;
use super::{Pending, deciding};
use crate::runs::{Order, Plan};
use crate::{Error, Service};

impl Service {
    /// Returns the runs that are kept for a server to take over.
    pub(crate) async fn settle_approvals(&self) -> Result<HashSet<RunId>, Error> {
        let mut resumable = HashSet::new();
        for awaited in self.store.awaited_approvals().await? {
            if awaited.is_resumable {
                resumable.extend(awaited.resumable_run);
            } else if self.is_orphaned(&awaited).await?
                && let Some(approval) = self.store.approval(&awaited.id).await?
            {
                self.withdraw(
                    &approval,
                    &awaited.instance,
                    "the server stopped while its code was running",
                )
                .await?;
            }
        }
        deciding::expire_overdue(&self.store).await?;
        Ok(resumable)
    }

    /// Comes after sessions are taken over, since a run may be in one.
    pub(crate) async fn adopt_approvals(self: &Arc<Self>) -> Result<(), Error> {
        for awaited in self.store.awaited_approvals().await? {
            if let Some(run) = &awaited.resumable_run
                && self.is_orphaned(&awaited).await?
                && self.is_ours_to_resume(&awaited).await?
                && let Some(order) = self
                    .store
                    .adopt_approval(&awaited, self.host.instance())
                    .await?
                && let Some(approval) = self.store.approval(&awaited.id).await?
            {
                self.resume(run, approval, &order).await?;
            }
        }
        Ok(())
    }

    async fn is_orphaned(&self, awaited: &Awaited) -> Result<bool, Error> {
        self.is_abandoned(&awaited.instance, || true).await
    }

    /// A run in a session goes on at the replica that has taken that.
    async fn is_ours_to_resume(&self, awaited: &Awaited) -> Result<bool, Error> {
        let approval = self.store.approval(&awaited.id).await?;
        let Some(session) = approval.and_then(|approval| approval.session_id) else {
            return Ok(true);
        };
        match self.held_session(&session).await {
            Err(Error::Elsewhere(_)) => Ok(false),
            held => held.map(|_| true),
        }
    }

    async fn resume(
        self: &Arc<Self>,
        run: &RunId,
        approval: Approval,
        order: &str,
    ) -> Result<(), Error> {
        let stored = self
            .store
            .run(run)
            .await?
            .map(|(_, result)| result)
            .filter(|result| !result.status.is_finished());
        let Some(mut result) = stored else {
            return self
                .withdraw(&approval, self.host.instance(), "its run has ended")
                .await;
        };
        match self.plan_again(run, &approval, order).await {
            Ok(plan) => {
                let share = self.allowances.approvals.take(&approval.owner.tenant).ok();
                self.go_on_with(plan, result, Pending::new(self, approval, share));
            }
            Err(reason) => {
                let reason = format!("it could not go on after a restart: {reason}");
                self.withdraw(&approval, self.host.instance(), &reason)
                    .await?;
                result.fail(
                    Status::Cancelled,
                    "Cancelled",
                    format!("The run did not start, because {reason}."),
                );
                self.store.update_run(&result, None).await?;
            }
        }
        Ok(())
    }

    /// Under today's keys, profiles and tools, which may differ from those that were shown.
    async fn plan_again(
        self: &Arc<Self>,
        run: &RunId,
        approval: &Approval,
        order: &str,
    ) -> Result<Plan, Error> {
        let (key_id, order): (String, Order) =
            serde_json::from_str(order).map_err(std::io::Error::from)?;
        let (caller, user) = (
            self.caller_with_id(&key_id).await?,
            approval.owner.user.as_deref(),
        );
        let session = match &approval.session_id {
            Some(id) => Some(self.session(&caller, user, id.as_str()).await?),
            None => None,
        };
        let (plan, result) = self.plan(&caller, session, order, run.clone()).await?;
        let subject = self.subject_of_plan(&plan).await?;
        if result.findings.is_empty() && digest(&subject.without_references()) == approval.digest {
            Ok(plan)
        } else {
            Err(Error::Conflict(
                "what it can reach is no longer what was shown".into(),
            ))
        }
    }
}
