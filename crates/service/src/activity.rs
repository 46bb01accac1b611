//! What has run and what is running: a whole tenant's for an administrator, and otherwise one owner's.

use std::sync::Arc;

use fumehood_store::{AuditFilter, Paging};
use fumehood_types::{AuditEntry, Owner, Page, Role, SessionId, SessionInfo, SessionUsage};
use serde::Serialize;
use utoipa::ToSchema;

use crate::audit::check_search;
use crate::disk::blocking;
use crate::sessions::LiveSession;
use crate::{Caller, Error, Service};

#[derive(Debug, Serialize, ToSchema)]
pub struct ActiveSession {
    #[serde(flatten)]
    pub info: SessionInfo,
    /// Null while its sandbox has not started, as after a restart, and if another replica holds it.
    #[schema(required)]
    pub usage: Option<SessionUsage>,
    pub runs_under_way: usize,
}

/// Whose activity a caller sees.
struct View {
    owner: Owner,
    is_whole_tenant: bool,
}

impl View {
    fn of(caller: &Caller, user: Option<&str>) -> Result<Self, Error> {
        let is_administrator = caller.roles.contains(&Role::Administer);
        let role = if is_administrator {
            Role::Administer
        } else {
            Role::Run
        };
        let user = caller.oversee(role, user)?;
        Ok(Self {
            is_whole_tenant: is_administrator && user.is_none(),
            owner: Owner {
                tenant: caller.tenant.clone(),
                user,
            },
        })
    }

    fn shows(&self, owner: &Owner) -> bool {
        owner.tenant == self.owner.tenant && (self.is_whole_tenant || owner.user == self.owner.user)
    }
}

impl Service {
    /// The audit entry of each run, which has its code.
    pub async fn run_entries(
        &self,
        caller: &Caller,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>, Error> {
        let view = View::of(caller, filter.user.as_deref())?;
        check_search(filter)?;
        let filter = AuditFilter {
            tenant: Some(view.owner.tenant),
            without_user: !view.is_whole_tenant && view.owner.user.is_none(),
            user: view.owner.user,
            action: Some(fumehood_types::Action::Run),
            ..filter.clone()
        };
        Ok(self.store.audit_entries(&filter, paging).await?)
    }

    /// Those of this process and of other replicas, newest first. Looking keeps none of them alive.
    pub async fn active_sessions(
        &self,
        caller: &Caller,
        user: Option<&str>,
    ) -> Result<Vec<ActiveSession>, Error> {
        let view = View::of(caller, user)?;
        let (tenant, owner) = (&view.owner.tenant, Some(&view.owner));
        let all = self
            .live_sessions(tenant, owner.filter(|_| !view.is_whole_tenant))
            .await?;
        let runs = self.store.sessions_of_unfinished_runs(tenant).await?;
        let describe = move |(info, here): (SessionInfo, Option<Arc<LiveSession>>)| ActiveSession {
            usage: here.and_then(|session| session.usage()),
            runs_under_way: runs.iter().filter(|id| **id == info.id).count(),
            info,
        };
        Ok(blocking(move || Ok(all.into_iter().map(describe).collect())).await?)
    }

    /// Deletes it, as its owner could.
    pub async fn stop_session(
        self: &Arc<Self>,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<(), Error> {
        let view = View::of(caller, user)?;
        let held = match SessionId::parse(id) {
            Some(id) => self.held_session(&id).await?,
            None => None,
        };
        let session = held
            .filter(|session| view.shows(&session.owner))
            .ok_or_else(|| {
                Error::NotFound(format!(
                    "there is no live session {id:?}. It may have ended, or belong to another user"
                ))
            })?;
        if !caller.roles.contains(&Role::Administer) {
            caller.require_profile(&session.info().profile)?;
        }
        crate::InSession::enter(self, caller, session)
            .delete()
            .await
    }
}
