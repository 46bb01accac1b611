//! A session that this instance holds, and one caller's use of it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Instant;

use fumehood_engine::{Context, Depth, LiveTemplate, Session};
use fumehood_policy::Profile;
use fumehood_store::{Recipe, Store};
use fumehood_types::{
    Action, AuditEntry, Owner, SessionId, SessionInfo, SessionState, Timestamp, Warning, err,
};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Process, Sessions};
use crate::cluster::{Loss, SessionFiles};
use crate::execution::Environment;
use crate::scope::{RunScope, Scope, SessionScope};
use crate::{Caller, Error};

pub struct LiveSession {
    pub(crate) id: SessionId,
    pub(crate) owner: Owner,
    pub(crate) recipe: Recipe,
    pub(super) info: Mutex<SessionInfo>,
    /// Held while `info` is changed and stored.
    editing: tokio::sync::Mutex<()>,
    /// Empty until first needed, as after a restart.
    pub(super) sandbox: tokio::sync::Mutex<Option<Arc<SessionSandbox>>>,
    /// What the next sandbox lacks of the last.
    pub(super) lost: Mutex<Option<Loss>>,
    /// Held from before its start-up script is admitted until its sandbox is there.
    pub(super) starting: tokio::sync::Mutex<()>,
    pub(super) files: SessionFiles,
    runs: Mutex<Vec<Weak<dyn RunScope>>>,
    /// Whether it is on its way to another replica.
    is_leaving: AtomicBool,
    /// How many are using it, and when the last of them stopped.
    pub(super) use_count: Mutex<(usize, Instant)>,
    /// The build that it began with, which it keeps while this instance runs, unless that is damaged.
    template: Mutex<Option<Arc<LiveTemplate>>>,
    pub(super) shared: Arc<SessionScope>,
}

/// A session's sandbox and what runs in it.
pub(crate) struct SessionSandbox {
    pub sandbox: Session,
    pub environment: Environment,
    pub(super) contexts: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Context>>>>,
    pub(super) processes: Mutex<Vec<Process>>,
    pub(super) process_room: Arc<tokio::sync::Semaphore>,
    pub(super) _ready_port: Option<tokio_util::task::AbortOnDropHandle<()>>,
}

impl LiveSession {
    pub(super) fn new(info: SessionInfo, recipe: Recipe, lost: Option<Loss>) -> Self {
        Self {
            shared: Arc::new(SessionScope {
                id: info.id.clone(),
                env: recipe.env.clone(),
                ended: CancellationToken::new(),
                // Nothing is known of what happened before a restart.
                has_unseen_code: AtomicBool::new(lost.is_some()),
            }),
            id: info.id.clone(),
            owner: info.owner.clone(),
            recipe,
            info: Mutex::new(info),
            editing: tokio::sync::Mutex::default(),
            sandbox: tokio::sync::Mutex::default(),
            lost: Mutex::new(lost),
            starting: tokio::sync::Mutex::default(),
            files: SessionFiles::default(),
            runs: Mutex::default(),
            is_leaving: AtomicBool::new(false),
            use_count: Mutex::new((0, Instant::now())),
            template: Mutex::default(),
        }
    }

    pub fn info(&self) -> SessionInfo {
        self.info.lock().clone()
    }

    pub(crate) fn add_run(&self, run: Weak<dyn RunScope>) {
        let mut runs = self.runs.lock();
        runs.retain(|earlier| earlier.strong_count() > 0);
        runs.push(run);
    }

    /// Those under way.
    pub(super) fn runs(&self) -> Vec<Arc<dyn RunScope>> {
        let runs = self.runs.lock();
        let all = runs.iter().filter_map(Weak::upgrade);
        all.filter(|run| run.context_in_use().is_some()).collect()
    }

    /// Blocks. `None` without a sandbox, or while one is being started.
    pub(crate) fn usage(&self) -> Option<fumehood_types::SessionUsage> {
        let open = self.sandbox.try_lock().ok()?.clone()?;
        Some(open.sandbox.usage())
    }

    pub(super) fn leave(&self) {
        self.is_leaving.store(true, Ordering::Relaxed);
    }

    pub(super) fn require_staying(&self) -> Result<(), Error> {
        if self.is_leaving.load(Ordering::Relaxed) {
            return Err(Error::ShuttingDown);
        }
        Ok(())
    }

    pub(crate) fn has_run_out(&self) -> bool {
        let (info, (users, last_used)) = (self.info.lock(), *self.use_count.lock());
        let is_idle = info.state == SessionState::Active
            && users == 0
            && last_used.elapsed().as_secs_f64() > info.idle_timeout_seconds;
        is_idle || info.state == SessionState::Expired || Timestamp::now() >= info.expires_at
    }

    pub(super) fn entry_by(&self, caller: &Caller, action: Action) -> AuditEntry {
        let (mut entry, info) = (caller.entry(action, self.owner.clone()), self.info.lock());
        entry.session_id = Some(self.id.clone());
        entry.conversation.clone_from(&info.conversation);
        entry.details.profile = Some(info.profile.clone());
        entry
    }

    /// Stores a change before anyone sees it.
    pub(super) async fn edit(
        &self,
        store: &Store,
        entry: Option<AuditEntry>,
        change: impl FnOnce(&mut SessionInfo),
    ) -> Result<SessionInfo, Error> {
        let _editing = self.editing.lock().await;
        self.require_staying()?;
        let mut info = self.info();
        if info.state == SessionState::Expired {
            return Err(super::expired());
        }
        change(&mut info);
        store.update_session(&info, entry.as_ref()).await?;
        self.info.lock().clone_from(&info);
        Ok(info)
    }
}

/// A caller who has been found to own a session.
pub struct InSession {
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) caller: Caller,
    pub(super) session: Arc<LiveSession>,
}

impl InSession {
    pub(crate) fn enter(
        sessions: &Arc<Sessions>,
        caller: &Caller,
        session: Arc<LiveSession>,
    ) -> Self {
        session.use_count.lock().0 += 1;
        Self {
            sessions: Arc::clone(sessions),
            caller: caller.clone(),
            session,
        }
    }

    pub(crate) fn profile(&self) -> Result<&Arc<Profile>, Error> {
        let name = self.info.lock().profile.clone();
        Ok(self.sessions.access.profiles.get(Some(&name))?)
    }

    pub(crate) async fn scope(&self) -> Result<Scope, Error> {
        let (
            profile,
            SessionInfo {
                conversation,
                template,
                ..
            },
        ) = (self.profile()?, self.info());
        // The profile may have been tightened since the session began.
        let name = profile.choose_template(Some(&template))?;
        if !profile.sessions.enabled {
            return err!(Forbidden, "session-withdrawn", profile.name);
        }
        Ok(Scope {
            caller: self.caller.clone(),
            owner: self.owner.clone(),
            conversation,
            session: Some(Arc::clone(&self.shared)),
            run: None,
            profile: Arc::clone(profile),
            template: self.template(name).await?,
        })
    }

    async fn template(&self, name: &str) -> Result<Arc<LiveTemplate>, Error> {
        if let Some(kept) = self.template.lock().clone() {
            return Ok(kept);
        }
        let current = self.sessions.engine.template(name).await?;
        Ok(Arc::clone(self.template.lock().get_or_insert(current)))
    }

    /// For a sandbox that is about to start. Fails until the template is rebuilt.
    pub(super) async fn leave_damaged_template(&self) -> Result<(), Error> {
        let kept = self.template.lock().clone();
        if let Some(kept) = kept
            && kept.find_damage(Depth::Quick).await.is_some()
        {
            let current = self.sessions.engine.template(&kept.name).await?;
            *self.template.lock() = Some(current);
        }
        Ok(())
    }

    pub(super) fn entry(&self, action: Action) -> AuditEntry {
        self.entry_by(&self.caller, action)
    }

    pub(super) async fn update(
        &self,
        action: Option<Action>,
        change: impl FnOnce(&mut SessionInfo),
    ) -> Result<SessionInfo, Error> {
        self.edit(
            &self.sessions.store,
            action.map(|action| self.entry(action)),
            change,
        )
        .await
    }

    /// Comes before anything reads its folders.
    pub(super) async fn fetch_folders(&self) -> Result<(), Error> {
        let sessions = &*self.sessions;
        sessions
            .cluster
            .fetch_folders(sessions, &*self.session)
            .await
    }

    /// Comes before a change to its files is acknowledged.
    pub(super) async fn save(&self) -> Result<(), Error> {
        self.sessions.cluster.save(&*self.session).await
    }

    pub(crate) async fn save_or_warn(&self) -> Option<Warning> {
        self.sessions.cluster.save_or_warn(&*self.session).await
    }

    /// Starts the sandbox if need be.
    pub async fn current_usage(&self) -> Result<fumehood_types::SessionUsage, Error> {
        let open = self.open().await?;
        let usage = tokio::task::spawn_blocking(move || open.sandbox.usage());
        Ok(usage.await.map_err(std::io::Error::from)?)
    }

    pub(crate) fn require_active(&self) -> Result<(), Error> {
        self.require_staying()?;
        match self.info.lock().state {
            _ if self.shared.ended.is_cancelled() => err!(NotFound, "session-ended"),
            SessionState::Paused => err!(Conflict, "session-paused"),
            _ => Ok(()),
        }
    }
}

impl Clone for InSession {
    fn clone(&self) -> Self {
        Self::enter(&self.sessions, &self.caller, Arc::clone(&self.session))
    }
}

impl std::ops::Deref for InSession {
    type Target = LiveSession;

    fn deref(&self) -> &LiveSession {
        &self.session
    }
}

impl Drop for InSession {
    fn drop(&mut self) {
        let mut count = self.session.use_count.lock();
        *count = (count.0 - 1, Instant::now());
    }
}
