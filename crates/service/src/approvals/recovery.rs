//! What becomes of requests whose instance has ended.

use std::collections::HashSet;

use fumehood_types::{RunId, msg};

use super::{Approvals, deciding};
use crate::Error;

impl Approvals {
    /// Returns the runs that are kept for a server to take over.
    pub(crate) async fn settle(&self) -> Result<HashSet<RunId>, Error> {
        let mut resumable = HashSet::new();
        for awaited in self.store.awaited_approvals().await? {
            if awaited.is_resumable {
                resumable.extend(awaited.resumable_run);
            } else if self
                .cluster
                .is_abandoned(&awaited.instance, || true)
                .await?
                && let Some(approval) = self.store.approval(&awaited.id).await?
            {
                self.withdraw(
                    &approval,
                    &awaited.instance,
                    msg!("approval-server-stopped"),
                )
                .await?;
            }
        }
        deciding::expire_overdue(&self.store).await?;
        Ok(resumable)
    }
}
