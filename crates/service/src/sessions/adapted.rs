//! Sessions that an adapter made: their secret names, and what other protocols ask of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use fumehood_types::{Adapter, SessionId, SessionInfo, SessionUsage, Timestamp, err, msg};
use hmac::Mac;
use serde_json::Value;

use super::request::check_labels;
use super::{LiveSession, Sessions};
use crate::caller::{ADMINISTRATOR, RUNNER};
use crate::{Caller, Error, InSession};

const ID_PREFIX: &str = "session_";
const PROOF_BYTES: usize = 14;
const MAX_NOTE_BYTES: usize = 64 * 1024;

/// Each is the session's own id and a proof: 52 lower-case letters and digits, which fit in a
/// host name. Neither is stored, and neither can be worked out from the other.
#[derive(Clone, Copy)]
pub enum Pass {
    /// The id that the other protocol's clients see.
    Alias,
    /// The access token that they send with it.
    Token,
    /// A token for one of its ports.
    Port(u16),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AtEnd {
    Expire,
    Pause,
}

pub struct Consumption {
    pub usage: SessionUsage,
    pub workspace_bytes: u64,
}

pub(super) fn check_adapter(adapter: &Adapter) -> Result<(), Error> {
    let homes = Adapter::HOMES;
    if adapter
        .home
        .as_deref()
        .is_some_and(|home| !homes.contains(&home))
    {
        return err!(Invalid, "session-home", homes = homes.join(" or "));
    }
    if serde_json::json!(adapter.notes).to_string().len() > MAX_NOTE_BYTES {
        return err!(TooLarge, "session-notes-too-large");
    }
    Ok(())
}

/// It does not repeat the name, which is a secret.
fn missing() -> Error {
    Error::NotFound(msg!("session-no-sandbox"))
}

fn is_of(info: &SessionInfo, protocol: &str) -> bool {
    info.adapter
        .as_ref()
        .is_some_and(|it| it.protocol == protocol)
}

impl Sessions {
    pub fn pass(&self, kind: Pass, id: &SessionId) -> String {
        let proof = self.prover(kind, id).finalize().into_bytes();
        let own = id.as_str().trim_start_matches(ID_PREFIX);
        format!("{own}{}", hex::encode(&proof[..PROOF_BYTES]))
    }

    fn prover(&self, kind: Pass, id: &SessionId) -> hmac::Hmac<sha2::Sha256> {
        // A key from the settings is revoked by changing it, which must end what it was given.
        let keys = [ADMINISTRATOR, RUNNER]
            .map(|id| self.access.configured_hash(id))
            .join(" ");
        self.access.signer(&match kind {
            Pass::Alias => format!("alias {id}"),
            Pass::Token => format!("token {id} {keys}"),
            Pass::Port(port) => format!("port {port} {id} {keys}"),
        })
    }

    fn named_by(&self, kind: Pass, pass: &str) -> Option<SessionId> {
        let (own, proof) = pass.split_at_checked(pass.len().checked_sub(2 * PROOF_BYTES)?)?;
        let id = SessionId::parse(&format!("{ID_PREFIX}{own}"))?;
        let proof = hex::decode(proof).ok()?;
        self.prover(kind, &id).verify_truncated_left(&proof).ok()?;
        Some(id)
    }

    async fn held_in(
        &self,
        protocol: &str,
        id: Option<SessionId>,
    ) -> Result<Arc<LiveSession>, Error> {
        let session = self.held_session(&id.ok_or_else(missing)?).await?;
        let is_live = |it: &Arc<LiveSession>| is_of(&it.info(), protocol) && !it.has_run_out();
        session.filter(is_live).ok_or_else(missing)
    }

    /// For a request with a key, which must be of the session's tenant.
    pub async fn aliased_session(
        self: &Arc<Self>,
        caller: &Caller,
        protocol: &str,
        alias: &str,
    ) -> Result<InSession, Error> {
        let owner = caller.act_for(None)?;
        let session = self
            .held_in(protocol, self.named_by(Pass::Alias, alias))
            .await?;
        if session.owner != owner {
            return Err(missing());
        }
        caller.require_profile(&session.info.lock().profile)?;
        Ok(InSession::enter(self, caller, session))
    }

    /// For the request that made it. If it has moved since, that request must not start over elsewhere.
    pub async fn session_just_made(
        self: &Arc<Self>,
        caller: &Caller,
        protocol: &str,
        id: &SessionId,
    ) -> Result<InSession, Error> {
        let alias = self.pass(Pass::Alias, id);
        let entered = self.aliased_session(caller, protocol, &alias).await;
        entered.map_err(Error::for_here)
    }

    /// For a request without a key.
    pub async fn session_by_pass(
        self: &Arc<Self>,
        protocol: &str,
        kind: Pass,
        pass: &str,
    ) -> Result<InSession, Error> {
        self.enter_as_maker(protocol, self.named_by(kind, pass))
            .await
    }

    /// For a request that only proves, as by a signature, that its sender knew a token.
    pub async fn session_whose_token(
        self: &Arc<Self>,
        protocol: &str,
        fits: impl Fn(&str) -> bool,
    ) -> Result<InSession, Error> {
        let fits = |id: &SessionId| fits(&self.pass(Pass::Token, id));
        let here: Vec<_> = self.table.lock().keys().cloned().collect();
        let mut found = here.into_iter().find(fits);
        if found.is_none() {
            found = self.cluster.find_session_id(fits).await?;
        }
        self.enter_as_maker(protocol, found).await
    }

    /// Acts for the key that made the session, with the rights that it has now.
    async fn enter_as_maker(
        self: &Arc<Self>,
        protocol: &str,
        id: Option<SessionId>,
    ) -> Result<InSession, Error> {
        let session = self.held_in(protocol, id).await?;
        let SessionInfo {
            adapter, profile, ..
        } = session.info();
        let caller = self
            .access
            .caller_with_id(&adapter.ok_or_else(missing)?.key_id)
            .await?;
        caller.act_for(None)?;
        caller.require_profile(&profile)?;
        Ok(InSession::enter(self, &caller, session))
    }

    /// Newest first. An alias gives access, so only sessions that the key may use are listed.
    pub async fn aliased_sessions(
        &self,
        caller: &Caller,
        protocol: &str,
    ) -> Result<Vec<SessionInfo>, Error> {
        let owner = caller.act_for(None)?;
        let all = self.live_sessions(&owner.tenant, Some(&owner)).await?;
        let is_listed = |info: &SessionInfo| {
            is_of(info, protocol) && caller.require_profile(&info.profile).is_ok()
        };
        Ok(all
            .into_iter()
            .map(|(info, _)| info)
            .filter(is_listed)
            .collect())
    }

    /// A session that is busy with a run is paused by a later call.
    pub(crate) fn pause_due(self: &Arc<Self>) {
        let due_at = |session: &LiveSession| session.info.lock().adapter.as_ref()?.pause_at;
        let now = Timestamp::now();
        for session in self.sessions_where(|session| due_at(session).is_some_and(|at| at <= now)) {
            if session.sandbox.try_lock().is_ok() {
                let session = InSession::enter(self, &Caller::system(), session);
                self.shutdown
                    .tasks
                    .spawn(async move { drop(session.set_paused(true).await) });
            }
        }
    }
}

impl InSession {
    /// Whom this use of the session acts for.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Sets its end, sooner or later than before, within its profile's maximum. `None` is that maximum.
    pub async fn set_end(&self, seconds: Option<f64>, at_end: AtEnd) -> Result<SessionInfo, Error> {
        let rules = &self.profile()?.sessions;
        let latest = self.info().created_at.plus(rules.max_lifetime);
        let wanted = seconds
            .map(|seconds| rules.grant("the time-out", seconds))
            .transpose()?;
        let end = wanted.map(|(span, _)| Timestamp::now().plus(span).min(latest));
        let (pause_at, expires_at) = match at_end {
            AtEnd::Expire => (None, end.unwrap_or(latest)),
            AtEnd::Pause => (end, latest),
        };
        self.update(None, |info| {
            info.expires_at = expires_at;
            if let Some(adapter) = &mut info.adapter {
                adapter.pause_at = pause_at;
            }
        })
        .await
    }

    /// `None` removes its label.
    pub async fn change_labels(
        &self,
        changes: BTreeMap<String, Option<String>>,
    ) -> Result<SessionInfo, Error> {
        let mut checked = Ok(());
        let change = |info: &mut SessionInfo| {
            let mut labels = info.labels.clone();
            for (name, value) in changes {
                match value {
                    Some(value) => labels.insert(name, value),
                    None => labels.remove(&name),
                };
            }
            checked = check_labels(&labels).map(|()| info.labels = labels);
        };
        let info = self.update(None, change).await?;
        checked.map(|()| info)
    }

    pub async fn set_note(&self, name: &str, value: Value) -> Result<SessionInfo, Error> {
        let mut changed = self.info().adapter.unwrap_or_default();
        changed.notes.insert(name.to_owned(), value.clone());
        check_adapter(&changed)?;
        self.update(None, |info| {
            if let Some(adapter) = &mut info.adapter {
                adapter.notes.insert(name.to_owned(), value);
            }
        })
        .await
    }

    /// `None` while its sandbox has not started, as after a restart.
    pub async fn consumption(&self) -> Option<Consumption> {
        let open = self.sandbox.lock().await.clone()?;
        let measure = move || Consumption {
            usage: open.sandbox.usage(),
            workspace_bytes: open.sandbox.workspace_bytes(),
        };
        tokio::task::spawn_blocking(measure).await.ok()
    }
}
