//! A conversation's default session: found by its label, made once, and replaced when it expires.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use fumehood_store::{Paging, SessionFilter};
use fumehood_types::{Owner, RunId, SessionId, SessionInfo, SessionState};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::cluster::{Cluster, HeldSessions};
use crate::sessions::{Sessions, TEMPORARY_LABEL};
use crate::{Caller, Error, InSession, SessionRequest};

/// Its value is `PROFILE/TEMPLATE`, since a session fixes both.
const DEFAULT_LABEL: &str = "fumehood.default";

type Turn = tokio::sync::Mutex<()>;

pub struct Conversations {
    cluster: Arc<Cluster>,
    sessions: Arc<Sessions>,
    turns: Mutex<HashMap<(Owner, String), Weak<Turn>>>,
    /// Sessions that replaced an expired one, and the run whose reply says so.
    replacements: Mutex<HashMap<SessionId, Option<RunId>>>,
}

#[derive(Clone, Copy)]
pub struct Conversation<'a> {
    pub caller: &'a Caller,
    pub user: Option<&'a str>,
    pub id: &'a str,
    pub profile: &'a str,
    pub template: &'a str,
    /// Whether nobody can come back to it once this process has ended.
    pub is_temporary: bool,
}

impl Conversation<'_> {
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
        format!("{}/{}{maker}", self.profile, self.template)
    }
}

impl Conversations {
    pub(crate) fn new(cluster: &Arc<Cluster>, sessions: &Arc<Sessions>) -> Self {
        Self {
            cluster: Arc::clone(cluster),
            sessions: Arc::clone(sessions),
            turns: Mutex::default(),
            replacements: Mutex::default(),
        }
    }

    /// Fails with [`Error::Elsewhere`] if the conversation belongs to another replica: the one
    /// with its session, or else the one at which first calls meet.
    pub async fn require_home(
        &self,
        conversation: Conversation<'_>,
        was_passed_on: bool,
    ) -> Result<(), Error> {
        let owner = conversation.caller.act_for(conversation.user)?;
        let has_session = Box::pin(async {
            let Some(info) = self.find(conversation, None).await? else {
                return Ok(false);
            };
            self.sessions.held_session(&info.id).await.map(|_| true)
        });
        let key = format!("{:?}", (&owner.tenant, &owner.user, conversation.id));
        let home = self.cluster.require_home(&key, was_passed_on, has_session);
        home.await
    }

    pub fn default_session<'a>(
        &'a self,
        conversation: Conversation<'a>,
    ) -> BoxFuture<'a, Result<InSession, Error>> {
        Box::pin(async move {
            let _turn = self.take_turn(conversation).await?;
            let has_just_expired = match self.find(conversation, None).await? {
                Some(info) => match self.enter(conversation, &info).await {
                    Err(Error::Expired(_)) => true,
                    Err(Error::NotFound(_)) => false,
                    entered => return entered,
                },
                None => false,
            };
            let expired = self.find(conversation, Some(SessionState::Expired));
            let replaces_one = has_just_expired || expired.await?.is_some();

            let mut labels = BTreeMap::from([(DEFAULT_LABEL.into(), conversation.label_value())]);
            if conversation.is_temporary {
                labels.insert(TEMPORARY_LABEL.to_owned(), String::new());
            }
            let request = SessionRequest {
                profile: Some(conversation.profile.to_owned()),
                template: Some(conversation.template.to_owned()),
                labels: Some(labels),
                user: conversation.user.map(str::to_owned),
                conversation: Some(conversation.id.to_owned()),
                ..SessionRequest::default()
            };
            let (caller, label) = (conversation.caller, conversation.label());
            let created = self.sessions.create_sole(caller, request, Some(&label));
            let (info, _) = created.await?;
            if replaces_one {
                let mut replacements = self.replacements.lock();
                replacements.retain(|id, _| self.sessions.holds(id));
                replacements.insert(info.id.clone(), None);
            }
            self.enter(conversation, &info).await
        })
    }

    /// True once for a session that replaced an expired one, unless a run's reply has said so.
    pub fn take_news(&self, session: &SessionId) -> bool {
        let mut replacements = self.replacements.lock();
        replacements.get(session) == Some(&None) && replacements.remove(session).is_some()
    }

    /// True for the first run of a replacement, however often its reply is fetched.
    pub fn bears_news(&self, session: &SessionId, run: &RunId) -> bool {
        let mut replacements = self.replacements.lock();
        let teller = replacements.get_mut(session);
        teller.is_some_and(|teller| teller.get_or_insert_with(|| run.clone()) == run)
    }

    /// Deletes the default session, if there is one.
    pub async fn end(&self, conversation: Conversation<'_>) -> Result<(), Error> {
        let _turn = self.take_turn(conversation).await?;
        let Some(info) = self.find(conversation, None).await? else {
            return Ok(());
        };
        match self.enter(conversation, &info).await {
            Err(Error::Expired(_) | Error::NotFound(_)) => Ok(()),
            session => session?.delete().await,
        }
    }

    async fn take_turn(
        &self,
        conversation: Conversation<'_>,
    ) -> Result<OwnedMutexGuard<()>, Error> {
        let owner = conversation.caller.act_for(conversation.user)?;
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let slot = turns
                .entry((owner, conversation.id.to_owned()))
                .or_default();
            let turn = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&turn);
            turn
        };
        Ok(turn.lock_owned().await)
    }

    async fn find(
        &self,
        conversation: Conversation<'_>,
        state: Option<SessionState>,
    ) -> Result<Option<SessionInfo>, Error> {
        let Conversation { caller, user, .. } = conversation;
        let filter = SessionFilter {
            conversation: Some(conversation.id.to_owned()),
            state,
            labels: vec![conversation.label()],
        };
        let newest = Paging {
            limit: 1,
            cursor: None,
        };
        let mut page = self.sessions.list(caller, user, &filter, &newest).await?;
        // Anyone who can make a session can give it this label.
        Ok(page.items.pop().filter(|info| {
            info.profile == conversation.profile
                && info.template == conversation.template
                && info.created_by_user == caller.is_end_user()
        }))
    }

    async fn enter(
        &self,
        Conversation { caller, user, .. }: Conversation<'_>,
        info: &SessionInfo,
    ) -> Result<InSession, Error> {
        self.sessions.enter(caller, user, info.id.as_str()).await
    }
}
