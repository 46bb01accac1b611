//! What a front door may ask about a session that it has entered.

use fumehood_types::{ContextInfo, Language, SessionId, SessionState};
use tokio_util::sync::CancellationToken;

use super::Pass;
use crate::{Error, InSession, sha256};

impl InSession {
    pub fn id(&self) -> &SessionId {
        &self.id
    }

    pub fn is_paused(&self) -> bool {
        self.info.lock().state == SessionState::Paused
    }

    /// Cancelled when the session is deleted or expires, before its runs and commands end.
    pub fn ending(&self) -> CancellationToken {
        self.shared.ended.child_token()
    }

    /// Only hashes are compared, so the time taken says nothing about the token.
    pub fn has_token(&self, given: &str) -> bool {
        sha256(given) == sha256(self.sessions.pass(Pass::Token, &self.id))
    }

    /// The context in which a run that names these would execute.
    pub fn context(
        &self,
        id: Option<&str>,
        language: Option<Language>,
    ) -> Result<ContextInfo, Error> {
        self.find_context(id, language)
    }

    pub fn longest_run_seconds(&self) -> Result<f64, Error> {
        Ok(self.profile()?.limits.max_timeout_seconds)
    }
}
