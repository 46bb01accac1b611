//! Deleting a file or erasing a user, with what any process has under way for them.

use std::collections::HashSet;
use std::time::Duration;

use fumehood_store::Erased;
use fumehood_types::{Action, Owner, VolumeId, err};
use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep};

use super::Lifecycle;
use crate::{Caller, Error, check_label};

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// For other processes. A replica also gets the length of its lease.
const TIMEOUT: Duration = Duration::from_secs(10);

impl Lifecycle {
    pub async fn delete_file(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<(), Error> {
        let file = self.files.get(caller, user, id).await?;
        self.sessions.detach(&file).await?;
        self.cluster.defer_to_users_of(&file).await?;
        self.files.delete(caller, &file).await?;
        // A session may have taken it meanwhile.
        self.sessions.detach(&file).await
    }

    /// Ends a user's runs, deletes their files, results, sessions and volumes, and strips their
    /// audit entries.
    pub async fn erase_user(&self, caller: &Caller, user: &str) -> Result<Erased, Error> {
        caller.require_administrator()?;
        check_label("user", Some(user))?;
        let tenant = Owner {
            tenant: caller.tenant.clone(),
            user: None,
        };
        let owner = Owner {
            user: Some(user.to_owned()),
            ..tenant.clone()
        };
        // First, so that whoever waits for one here gets its result.
        self.analyses.end_where(|_, whose| *whose == owner).await;
        self.runs.end_where(|_, whose| *whose == owner).await;
        let entry = caller.entry(Action::UserErased, tenant);
        let erased = self.store.erase_user(&caller.tenant, user, &entry).await?;
        self.end_erased_work().await?;
        self.wait_for_erasure(&caller.tenant, user).await?;
        self.sessions.remove_orphaned_folders().await?;
        self.cluster.purge_copies().await?;
        Ok(erased)
    }

    /// Ends what this instance holds of users whom any process has erased.
    pub(super) fn end_erased_work(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let _alone = self.erasing.lock().await;
            let ids = self.store.erased_work(self.cluster.instance()).await?;
            if ids.is_empty() {
                return Ok(());
            }
            let ids: HashSet<_> = ids.into_iter().collect();
            self.cluster.finish_moves().await;
            self.analyses.end_where(|id, _| ids.contains(id)).await;
            self.runs.end_where(|id, _| ids.contains(id)).await;
            self.sessions.end_where(|id| ids.contains(id)).await?;
            for volume in ids.iter().filter_map(|id| VolumeId::parse(id)) {
                self.cluster.discard_copies_of(&volume).await?;
            }
            self.cluster.sweep_cache().await?;
            for id in &ids {
                self.store.forget_erased_work(id).await?;
            }
            Ok(())
        })
    }

    async fn wait_for_erasure(&self, tenant: &str, user: &str) -> Result<(), Error> {
        let deadline = Instant::now() + TIMEOUT + self.cluster.lease_span().unwrap_or_default();
        for instance in self.store.instances_erasing(tenant, user).await? {
            while !self.cluster.has_ended(&instance).await?
                && (self.store.instances_erasing(tenant, user).await?).contains(&instance)
            {
                if Instant::now() > deadline {
                    return err!(Unavailable, "service-erasure-pending");
                }
                sleep(LOOK_EVERY).await;
            }
        }
        Ok(())
    }
}
