//! Erasing a user, with what any process has under way for them.

use std::collections::HashSet;
use std::time::Duration;

use fumehood_store::Erased;
use fumehood_types::{Action, Owner, VolumeId};
use futures_util::future::BoxFuture;
use tokio::time::{Instant, sleep};

use crate::caller::check_label;
use crate::runs::end_all;
use crate::{Caller, Error, Service};

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// For other processes. A replica also gets the length of its lease.
const TIMEOUT: Duration = Duration::from_secs(10);

impl Service {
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
        self.end_analyses(|_, live| live.owner == owner).await;
        end_all(self.live_runs_where(|_, run| run.owner == owner)).await;
        let entry = caller.entry(Action::UserErased, tenant);
        let erased = self.store.erase_user(&caller.tenant, user, &entry).await?;
        self.end_erased_work().await?;
        self.wait_for_erasure(&caller.tenant, user).await?;
        self.remove_orphaned_folders().await?;
        self.purge_copies().await?;
        Ok(erased)
    }

    /// Ends what this instance holds of users whom any process has erased.
    pub(crate) fn end_erased_work(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let _alone = self.erasing.lock().await;
            let ids = self.store.erased_work(self.instance()).await?;
            if ids.is_empty() {
                return Ok(());
            }
            let ids: HashSet<_> = ids.into_iter().collect();
            // A session that is being taken over is on record before it is in memory.
            drop(self.moves.lock().await);
            self.end_analyses(|id, _| ids.contains(id.as_str())).await;
            end_all(self.live_runs_where(|id, _| ids.contains(id.as_str()))).await;
            for session in self.sessions_where(|session| ids.contains(session.id.as_str())) {
                self.dismantle(&session).await?;
            }
            for volume in ids.iter().filter_map(|id| VolumeId::parse(id)) {
                self.discard_copies_of(&volume).await?;
            }
            self.sweep_cache().await?;
            for id in &ids {
                self.store.forget_erased_work(id).await?;
            }
            Ok(())
        })
    }

    async fn wait_for_erasure(&self, tenant: &str, user: &str) -> Result<(), Error> {
        let deadline = Instant::now() + TIMEOUT + self.lease_span().unwrap_or_default();
        for instance in self.store.instances_erasing(tenant, user).await? {
            while !self.has_ended(&instance).await?
                && (self.store.instances_erasing(tenant, user).await?).contains(&instance)
            {
                if Instant::now() > deadline {
                    return Err(Error::Unavailable(
                        "the user's records are erased, but another Fumehood process has not yet ended their work".into(),
                    ));
                }
                sleep(LOOK_EVERY).await;
            }
        }
        Ok(())
    }
}
