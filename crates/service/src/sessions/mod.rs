//! Sessions: making, finding and steering them.

mod adapted;
mod adoption;
mod contexts;
mod facts;
mod filter;
mod handover;
mod inputs;
mod live;
mod placement;
mod places;
mod processes;
mod ready_port;
mod request;
mod saving;
mod startup;
mod syncing;
mod upkeep;
mod volume_claims;
mod volumes;
mod workspace;

use std::sync::Arc;

use fumehood_store::{Paging, SessionFilter, SessionQuota};
use fumehood_types::{
    Action, Owner, Page, SessionId, SessionInfo, SessionState, Timestamp, Warning, WarningCode,
};
use futures_util::future::BoxFuture;

pub use self::adapted::{AtEnd, Consumption, Pass};
pub use self::contexts::ContextRequest;
pub use self::live::InSession;
pub(crate) use self::live::{LiveSession, Open};
pub use self::processes::{Process, ProcessInfo, ProcessRequest, Pty};
pub use self::request::SessionRequest;
pub(crate) use self::upkeep::{SESSIONS, VOLUME_PACKAGES, VOLUMES};
pub use self::workspace::attributes::check_attributes;
pub use self::workspace::{WorkspaceAccess, WorkspaceEntry};
use crate::{Caller, Error, Service};

impl Service {
    pub fn create_session<'a>(
        self: &'a Arc<Self>,
        caller: &'a Caller,
        request: SessionRequest,
    ) -> BoxFuture<'a, Result<(SessionInfo, Vec<Warning>), Error>> {
        self.create_sole_session(caller, request, None)
    }

    /// Fails with [`Error::Elsewhere`] if another replica has given the conversation a session with
    /// `sole_label` meanwhile.
    pub(crate) fn create_sole_session<'a>(
        self: &'a Arc<Self>,
        caller: &'a Caller,
        mut request: SessionRequest,
        sole_label: Option<&'a str>,
    ) -> BoxFuture<'a, Result<(SessionInfo, Vec<Warning>), Error>> {
        Box::pin(async move {
            if let Some(adapter) = &mut request.adapter {
                adapter.key_id.clone_from(&caller.key_id);
            }
            let owner = caller.act_for(request.user.as_deref())?;
            let profile = self.profile_for(caller, request.profile.as_deref())?;
            let packages = request.packages.clone();
            let input_files = request.input_files.clone().unwrap_or_default();
            let (info, recipe, warnings) = request.resolve(owner, caller.is_end_user(), profile)?;
            let inputs = self
                .find_inputs(&info.owner, info.conversation.as_deref(), &input_files)
                .await?;
            let session = Arc::new(LiveSession::new(info, recipe, None));
            let session = InSession::enter(self, caller, session);
            self.lay_out(&session.info(), profile).await?;
            session.scope().await?;
            if session.recipe.startup.is_some() {
                // So that nobody is asked for approval both here and on the replica that has the volumes.
                drop(self.hold_volumes_of(&session.info()).await?);
            }
            // Any use of a session runs its script, so none exists until that is cleared.
            session.clear_startup_script(&inputs).await?;
            self.require_open(false)?;

            let turn = self.hold_volumes_of(&session.info()).await?;
            self.admit(&session.session)?;
            drop(turn);
            let started = async {
                let mut entry = session.entry(Action::SessionCreated);
                entry.details.env_names = Some(session.recipe.env.keys().cloned().collect());
                entry.details.network_filter = session.info().network_filter;
                let quota = SessionQuota {
                    tenant: self.settings.sessions.tenant,
                    user: self.settings.sessions.user,
                    sole_label: sole_label.filter(|_| self.is_replica()),
                };
                self.store
                    .add_session(
                        &session.info(),
                        &session.recipe,
                        self.host.instance(),
                        quota,
                        &entry,
                    )
                    .await?;
                session.open_first(&inputs, packages.as_ref()).await?;
                if packages.is_some() {
                    self.save(&session).await?;
                }
                Ok::<_, Error>(())
            };
            if let Err(error) = started.await {
                let _ = session.delete().await;
                self.sessions.lock().remove(&session.id);
                return Err(error);
            }
            Ok((session.info(), warnings))
        })
    }

    fn admit(&self, session: &Arc<LiveSession>) -> Result<(), Error> {
        let (mut sessions, most, owner) = (
            self.sessions.lock(),
            &self.settings.sessions,
            &session.owner,
        );
        let of_tenant = || {
            sessions
                .values()
                .filter(|other| other.owner.tenant == owner.tenant)
        };
        let of_user = of_tenant()
            .filter(|other| owner.user.is_some() && other.owner == *owner)
            .count();
        for (whose, count, most) in [
            ("this user", of_user, most.user),
            ("this tenant", of_tenant().count(), most.tenant),
            ("the server", sessions.len(), most.server),
        ] {
            if count >= most {
                return Err(fumehood_store::Error::TooManySessions { whose, most }.into());
            }
        }
        sessions.insert(session.id.clone(), Arc::clone(session));
        Ok(())
    }

    /// The way to everything in a session. While the answer is held, the session is not idle.
    pub async fn session(
        self: &Arc<Self>,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<InSession, Error> {
        let session = self.find_session(&caller.act_for(user)?, id).await?;
        caller.require_profile(&session.info.lock().profile)?;
        // The application's variables, and the code that it runs later, would be the user's to take.
        if caller.is_end_user() && !session.info.lock().created_by_user {
            return Err(Error::Forbidden(
                "the application made this session, and this sign-in is bound to one user. Create a session of your own".into(),
            ));
        }
        Ok(InSession::enter(self, caller, session))
    }

    /// Looking at a session does not keep it alive.
    pub async fn describe_session(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<SessionInfo, Error> {
        Ok(self.find_session(&caller.act_for(user)?, id).await?.info())
    }

    async fn find_session(&self, owner: &Owner, id: &str) -> Result<Arc<LiveSession>, Error> {
        let missing = || {
            Error::NotFound(format!(
                "there is no session {id:?}. It may have been deleted, or belong to another user"
            ))
        };
        let id = SessionId::parse(id).ok_or_else(missing)?;
        if let Some(session) = self.held_session(&id).await? {
            let session = Some(session)
                .filter(|session| session.owner == *owner)
                .ok_or_else(missing)?;
            return if session.has_run_out() {
                Err(expired())
            } else {
                Ok(session)
            };
        }
        match self
            .store
            .session(&id)
            .await?
            .filter(|info| info.owner == *owner)
            .ok_or_else(missing)?
            .state
        {
            SessionState::Expired => Err(expired()),
            _ => Err(Error::Conflict(
                "another Fumehood process holds this session. Use that one, or wait for it to end"
                    .into(),
            )),
        }
    }

    pub async fn list_sessions(
        &self,
        caller: &Caller,
        user: Option<&str>,
        filter: &SessionFilter,
        paging: &Paging,
    ) -> Result<Page<SessionInfo>, Error> {
        Ok(self
            .store
            .sessions(&caller.act_for(user)?, filter, paging)
            .await?)
    }
}

fn expired() -> Error {
    Error::Expired(
        "this session has expired, and its variables and files are gone. Create a new one".into(),
    )
}

impl InSession {
    /// Makes the session last at least this much longer, within its profile's maximum.
    pub async fn extend(&self, seconds: f64) -> Result<(SessionInfo, Vec<Warning>), Error> {
        let rules = &self.profile()?.sessions;
        let wanted = Timestamp::now().plus(rules.grant("lifetime_seconds", seconds)?.0);
        let latest = self.info().created_at.plus(rules.max_lifetime);
        let warning = (wanted > latest).then(|| {
            Warning::new(
                WarningCode::LimitLowered,
                format!("The profile lets this session last only until {latest}."),
            )
        });
        let info = self
            .update(None, |info| {
                info.expires_at = info.expires_at.max(wanted.min(latest));
            })
            .await?;
        Ok((info, warning.into_iter().collect()))
    }

    /// A paused session uses no CPU, keeps its memory, and does not expire for being idle.
    pub async fn set_paused(&self, is_paused: bool) -> Result<SessionInfo, Error> {
        let sandbox = self.sandbox.lock().await;
        if is_paused && !self.service.runs_in(&self.id).is_empty() {
            return Err(Error::Conflict(
                "a run is under way in this session. Wait for it, or cancel it".into(),
            ));
        }
        let info = self
            .update(None, |info| {
                info.state = if is_paused {
                    SessionState::Paused
                } else {
                    SessionState::Active
                };
                if let Some(adapter) = info.adapter.as_mut().filter(|_| is_paused) {
                    adapter.pause_at = None;
                }
            })
            .await?;
        if let Some(open) = sandbox.as_ref() {
            open.sandbox.set_paused(is_paused);
        }
        Ok(info)
    }

    /// Ends every run and process, and starts again with the same files.
    pub async fn reset(&self) -> Result<SessionInfo, Error> {
        // First, so that a refusal costs no variables.
        self.leave_damaged_template().await?;
        self.service.stop_sandbox(self).await?;
        *self.lost.lock() = None;
        self.update(Some(Action::SessionReset), |info| {
            info.state = SessionState::Active;
        })
        .await?;
        self.open().await?;
        Ok(self.info())
    }

    pub async fn delete(&self) -> Result<(), Error> {
        self.require_staying()?;
        self.service
            .store
            .delete_session(&self.id, &self.entry(Action::SessionDeleted))
            .await?;
        self.service.dismantle(self).await
    }
}
