//! Sessions: making, finding and steering them.

mod activity;
mod adapted;
mod contexts;
mod facts;
mod filter;
mod held;
mod inputs;
mod live;
mod packages;
mod placement;
mod places;
mod processes;
mod ready_port;
mod request;
mod startup;
mod upkeep;
mod volumes;
mod workspace;

use std::sync::Arc;

use fumehood_engine::Engine;
use fumehood_store::{Paging, SessionFilter, Store};
use fumehood_types::{
    Action, Owner, Page, SessionId, SessionInfo, SessionState, Timestamp, Warning, WarningCode,
    err, msg,
};
use futures_util::future::BoxFuture;

pub use self::activity::ActiveSession;
pub use self::adapted::{AtEnd, Consumption, Pass};
pub use self::contexts::ContextRequest;
pub use self::live::InSession;
pub(crate) use self::live::{LiveSession, SessionSandbox};
pub use self::processes::{Process, ProcessInfo, ProcessRequest, Pty};
pub use self::request::SessionRequest;
pub(crate) use self::upkeep::TEMPORARY_LABEL;
pub use self::workspace::attributes::check_attributes;
pub use self::workspace::{WorkspaceAccess, WorkspaceEntry};
use crate::access::Access;
use crate::admission::Admission;
use crate::allowance::Allowances;
use crate::audit::Audit;
use crate::cluster::{Cluster, HeldSession};
use crate::execution::Executor;
use crate::files::Files;
use crate::scope::end_all;
use crate::shutdown::Shutdown;
use crate::{Caller, Error, ServiceSettings};

pub struct Sessions {
    pub(crate) store: Arc<Store>,
    pub(crate) engine: Arc<Engine>,
    pub(crate) settings: Arc<ServiceSettings>,
    pub(crate) shutdown: Arc<Shutdown>,
    pub(crate) allowances: Arc<Allowances>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) access: Arc<Access>,
    pub(crate) audit: Arc<Audit>,
    pub(crate) files: Arc<Files>,
    pub(crate) admission: Arc<Admission>,
    pub(crate) executor: Arc<Executor>,
    pub(crate) table: held::Table,
}

impl Sessions {
    pub fn create<'a>(
        self: &'a Arc<Self>,
        caller: &'a Caller,
        request: SessionRequest,
    ) -> BoxFuture<'a, Result<(SessionInfo, Vec<Warning>), Error>> {
        self.create_sole(caller, request, None)
    }

    /// Fails with [`Error::Elsewhere`] if another replica has given the conversation a session with
    /// `sole_label` meanwhile.
    pub(crate) fn create_sole<'a>(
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
            let profile = self
                .access
                .profile_for(caller, request.profile.as_deref())?;
            let packages = request.packages.clone();
            let input_files = request.input_files.clone().unwrap_or_default();
            let (info, recipe, warnings) = request.resolve(owner, caller.is_end_user(), profile)?;
            let inputs = self
                .files
                .find_inputs(&info.owner, info.conversation.as_deref(), &input_files)
                .await?;
            let session = Arc::new(LiveSession::new(info, recipe, None));
            let session = InSession::enter(self, caller, session);
            self.lay_out(&session.info(), profile).await?;
            let scope = session.scope().await?;
            if session.startup_script(&scope).is_some() {
                // So that nobody is asked for approval both here and on the replica that has the volumes.
                drop(
                    self.cluster
                        .hold_volumes_of(&**self, &session.info())
                        .await?,
                );
            }
            // Any use of a session runs its script, so none exists until that is admitted.
            let mut start = session.admit_start(&scope, &inputs).await?;
            start.packages = packages.as_ref();
            self.cluster.require_open(false)?;

            let starting = session.starting.lock().await;
            let turn = self
                .cluster
                .hold_volumes_of(&**self, &session.info())
                .await?;
            self.take_place(&session.session)?;
            drop(turn);
            let started = async {
                let mut entry = session.entry(Action::SessionCreated);
                entry.details.env_names = Some(session.recipe.env.keys().cloned().collect());
                entry.details.network_filter = session.info().network_filter;
                let quota = self.cluster.session_quota(sole_label);
                self.store
                    .add_session(
                        &session.info(),
                        &session.recipe,
                        self.cluster.instance(),
                        quota,
                        &entry,
                    )
                    .await?;
                session.start(start).await?;
                if packages.is_some() {
                    session.save().await?;
                }
                Ok::<_, Error>(())
            };
            let started = started.await;
            drop(starting);
            if let Err(error) = started {
                let _ = session.delete().await;
                self.table.lock().remove(&session.id);
                return Err(error);
            }
            Ok((session.info(), warnings))
        })
    }

    fn take_place(&self, session: &Arc<LiveSession>) -> Result<(), Error> {
        let mut sessions = self.table.lock();
        let (most, owner) = (&self.settings.sessions, &session.owner);
        let of_tenant = || {
            sessions
                .values()
                .filter(|other| other.owner.tenant == owner.tenant)
        };
        let of_user = of_tenant()
            .filter(|other| owner.user.is_some() && other.owner == *owner)
            .count();
        for (whose, count, most) in [
            (msg!("common-user"), of_user, most.user),
            (msg!("common-tenant"), of_tenant().count(), most.tenant),
            (msg!("common-server"), sessions.len(), most.server),
        ] {
            if count >= most {
                return Err(fumehood_store::Error::TooManySessions { whose, most }.into());
            }
        }
        sessions.insert(session.id.clone(), Arc::clone(session));
        Ok(())
    }

    /// The way to everything in a session. While the answer is held, the session is not idle.
    pub async fn enter(
        self: &Arc<Self>,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<InSession, Error> {
        let session = self.find_session(&caller.act_for(user)?, id).await?;
        caller.require_profile(&session.info.lock().profile)?;
        // The application's variables, and the code that it runs later, would be the user's to take.
        if caller.is_end_user() && !session.info.lock().created_by_user {
            return err!(Forbidden, "session-not-own");
        }
        Ok(InSession::enter(self, caller, session))
    }

    /// Looking at a session does not keep it alive.
    pub async fn describe(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<SessionInfo, Error> {
        Ok(self.find_session(&caller.act_for(user)?, id).await?.info())
    }

    async fn find_session(&self, owner: &Owner, id: &str) -> Result<Arc<LiveSession>, Error> {
        let missing = || Error::NotFound(msg!("session-missing", id));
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
            _ => err!(Conflict, "session-held-elsewhere"),
        }
    }

    pub async fn list(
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
    Error::Expired(msg!("session-expired"))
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
                msg!("session-lasts-until", latest),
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
        if is_paused && !self.runs().is_empty() {
            return err!(Conflict, "session-busy");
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
        let start = self.admit_start(&self.scope().await?, &[]).await?;
        end_all(&self.runs()).await;
        let _turn = self.starting.lock().await;
        self.stop().await?;
        *self.lost.lock() = None;
        self.update(Some(Action::SessionReset), |info| {
            info.state = SessionState::Active;
        })
        .await?;
        self.start(start).await?;
        Ok(self.info())
    }

    pub async fn delete(&self) -> Result<(), Error> {
        self.require_staying()?;
        self.sessions
            .store
            .delete_session(&self.id, &self.entry(Action::SessionDeleted))
            .await?;
        self.sessions.dismantle(self).await
    }
}
