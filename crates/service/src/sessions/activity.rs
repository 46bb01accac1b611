//! The sessions that are running: a whole tenant's for an administrator, and otherwise one owner's.

use std::sync::Arc;

use fumehood_types::{Role, SessionId, SessionInfo, SessionUsage, msg};
use serde::Serialize;
use utoipa::ToSchema;

use super::{LiveSession, Sessions};
use crate::disk::blocking;
use crate::{Caller, Error, InSession};

#[derive(Debug, Serialize, ToSchema)]
pub struct ActiveSession {
    #[serde(flatten)]
    pub info: SessionInfo,
    /// Null while its sandbox has not started, as after a restart, and if another replica holds it.
    #[schema(required)]
    pub usage: Option<SessionUsage>,
    pub runs_under_way: usize,
}

impl Sessions {
    /// Those of this process and of other replicas, newest first. Looking keeps none of them alive.
    pub async fn active(
        &self,
        caller: &Caller,
        user: Option<&str>,
    ) -> Result<Vec<ActiveSession>, Error> {
        let view = caller.view(user)?;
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
    pub async fn stop(
        self: &Arc<Self>,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<(), Error> {
        let view = caller.view(user)?;
        let held = match SessionId::parse(id) {
            Some(id) => self.held_session(&id).await?,
            None => None,
        };
        let session = held
            .filter(|session| view.shows(&session.owner))
            .ok_or_else(|| Error::NotFound(msg!("session-not-live", id)))?;
        if !caller.roles.contains(&Role::Administer) {
            caller.require_profile(&session.info().profile)?;
        }
        InSession::enter(self, caller, session).delete().await
    }
}
