//! A conversation's default session: found by its label, made once, and replaced when it expires.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use fumehood_store::{Paging, SessionFilter};
use fumehood_types::{Action, ApprovalId, Owner, RunId, SessionId, SessionInfo, SessionState};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use super::Toolkit;
use crate::{Caller, Error, InSession, Service, SessionRequest};

/// Its value is `PROFILE/TEMPLATE`, since a session fixes both.
const DEFAULT_LABEL: &str = "fumehood.default";
/// Marks a session that nobody can come back to once its process has ended.
const TEMPORARY_LABEL: &str = "fumehood.temporary";
const MAX_ABANDONED: u32 = 100;
const SWEEP_EVERY: Duration = Duration::from_secs(10);

pub(super) const REPLACED: &str = "The earlier session expired, so its variables and workspace files are gone. Name input files again.";

type Turn = tokio::sync::Mutex<()>;

#[derive(Default)]
pub(crate) struct Conversations {
    turns: Mutex<HashMap<(Owner, String), Weak<Turn>>>,
    /// Sessions that replaced an expired one, and the run whose reply says so.
    replacements: Mutex<HashMap<SessionId, Option<RunId>>>,
    /// Requests for approval that some call is putting to a person.
    pub(super) claims: Mutex<HashSet<ApprovalId>>,
}

impl Toolkit {
    /// `None` where each run has a sandbox of its own.
    pub(super) fn lasting_conversation(&self) -> Option<&str> {
        self.conversation()
            .filter(|_| self.profile.sessions.enabled)
    }

    /// Fails with [`Error::Elsewhere`] if the conversation belongs to another replica: the one
    /// with its session, or else the one at which first calls meet.
    pub async fn require_home(&self, was_passed_on: bool) -> Result<(), Error> {
        let (service, owner) = (&self.service, &self.owner);
        let Some(conversation) = self.conversation().filter(|_| service.is_replica()) else {
            return Ok(());
        };
        if let Some(info) = self.find_default(None).await? {
            service.held_session(&info.id).await?;
            return service.require_open(true);
        }
        let key = format!("{:?}", (&owner.tenant, &owner.user, conversation));
        // A replica may have come or gone since the sender chose.
        match service.current_home_of(&key).await? {
            Some(peer) if !was_passed_on => Err(Error::Elsewhere(Some(peer))),
            _ => service.require_open(false),
        }
    }

    pub(super) async fn default_session(&self) -> Result<Option<InSession>, Error> {
        let Some(conversation) = self.lasting_conversation() else {
            return Ok(None);
        };
        let _turn = self.take_turn(conversation).await;
        let has_just_expired = match self.find_default(None).await? {
            Some(info) => match self.enter(&info).await {
                Err(Error::Expired(_)) => true,
                Err(Error::NotFound(_)) => false,
                entered => return entered.map(Some),
            },
            None => false,
        };
        let expired = Some(SessionState::Expired);
        let replaces_one = has_just_expired || self.find_default(expired).await?.is_some();

        let mut labels = BTreeMap::from([(DEFAULT_LABEL.to_owned(), self.label_value())]);
        if self.options.is_temporary {
            labels.insert(TEMPORARY_LABEL.to_owned(), String::new());
        }
        let request = SessionRequest {
            profile: Some(self.profile.name.clone()),
            template: self.options.template.clone(),
            labels: Some(labels),
            user: self.options.user.clone(),
            conversation: Some(conversation.to_owned()),
            ..SessionRequest::default()
        };
        let label = self.label();
        let (info, _) = self
            .service
            .create_sole_session(&self.caller, request, Some(&label))
            .await?;
        if replaces_one {
            let mut replacements = self.service.conversations.replacements.lock();
            replacements.retain(|id, _| self.service.sessions.lock().contains_key(id));
            replacements.insert(info.id.clone(), None);
        }
        self.enter(&info).await.map(Some)
    }

    /// True once for a session that replaced an expired one, unless a run's reply has said so.
    pub(super) fn take_news(&self, session: &SessionId) -> bool {
        let mut replacements = self.service.conversations.replacements.lock();
        replacements.get(session) == Some(&None) && replacements.remove(session).is_some()
    }

    /// True for the first run of a replacement, however often its reply is fetched.
    pub(super) fn bears_news(&self, session: &SessionId, run: &RunId) -> bool {
        let mut replacements = self.service.conversations.replacements.lock();
        let teller = replacements.get_mut(session);
        teller.is_some_and(|teller| teller.get_or_insert_with(|| run.clone()) == run)
    }

    /// Cancels the calls under way, and deletes the default session.
    pub async fn close(&self) -> Result<(), Error> {
        self.closed.cancel();
        self.calls.close();
        self.calls.wait().await;
        let Some(conversation) = self.lasting_conversation() else {
            return Ok(());
        };
        let _turn = self.take_turn(conversation).await;
        let Some(info) = self.find_default(None).await? else {
            return Ok(());
        };
        match self.enter(&info).await {
            Err(Error::Expired(_) | Error::NotFound(_)) => Ok(()),
            session => session?.delete().await,
        }
    }

    async fn take_turn(&self, conversation: &str) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.service.conversations.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let slot = turns
                .entry((self.owner.clone(), conversation.to_owned()))
                .or_default();
            let turn = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&turn);
            turn
        };
        turn.lock_owned().await
    }

    fn label(&self) -> String {
        format!("{DEFAULT_LABEL}={}", self.label_value())
    }

    fn label_value(&self) -> String {
        // An end user's own calls and the application's never share a session.
        let maker = if self.caller.is_end_user() {
            "/user"
        } else {
            ""
        };
        format!("{}/{}{maker}", self.profile.name, self.template.name)
    }

    async fn find_default(
        &self,
        state: Option<SessionState>,
    ) -> Result<Option<SessionInfo>, Error> {
        let filter = SessionFilter {
            conversation: self.options.conversation.clone(),
            state,
            labels: vec![self.label()],
        };
        let newest = Paging {
            limit: 1,
            cursor: None,
        };
        let page = self
            .service
            .list_sessions(&self.caller, self.user(), &filter, &newest);
        // Anyone who can make a session can give it this label.
        let is_ours = |info: &SessionInfo| {
            info.profile == self.profile.name
                && info.template == self.template.name
                && info.created_by_user == self.caller.is_end_user()
        };
        Ok(page.await?.items.pop().filter(is_ours))
    }

    async fn enter(&self, info: &SessionInfo) -> Result<InSession, Error> {
        self.service
            .session(&self.caller, self.user(), info.id.as_str())
            .await
    }
}

impl Service {
    /// For a process that lasts but is no server, and so must leave a stopped server's sessions
    /// for the next one.
    pub fn keep_own_swept(self: &Arc<Self>) {
        let service = Arc::clone(self);
        self.tasks.spawn(async move {
            loop {
                for step in [
                    service.delete_abandoned_sessions().await,
                    service.expire_sessions().await,
                ] {
                    if let Err(error) = step {
                        tracing::warn!(%error, "clean-up failed");
                    }
                }
                let pause = tokio::time::sleep(SWEEP_EVERY);
                if service.draining.run_until_cancelled(pause).await.is_none() {
                    return;
                }
                service.sweep().await;
            }
        });
    }

    /// Those of command-line processes that were killed.
    async fn delete_abandoned_sessions(&self) -> Result<(), Error> {
        let filter = SessionFilter {
            labels: vec![format!("{TEMPORARY_LABEL}=")],
            ..SessionFilter::default()
        };
        let paging = Paging {
            limit: MAX_ABANDONED,
            cursor: None,
        };
        let temporary = self
            .list_sessions(&Caller::command_line(), None, &filter, &paging)
            .await?;
        for (id, instance) in self.store.held_sessions().await? {
            if let Some(info) = temporary.items.iter().find(|info| info.id == id)
                && self.is_abandoned(&instance, || true).await?
            {
                let mut entry = Caller::system().entry(Action::SessionDeleted, info.owner.clone());
                entry.session_id = Some(id.clone());
                entry.conversation.clone_from(&info.conversation);
                self.store.delete_session(&id, &entry).await?;
            }
        }
        self.remove_orphaned_folders().await
    }
}
