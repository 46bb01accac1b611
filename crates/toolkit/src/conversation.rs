//! The session in which a conversation's calls run.

use fumehood_service::{Conversation, Error, InSession};

use crate::Toolkit;

pub(crate) const REPLACED: &str = "The earlier session expired, so its variables and workspace files are gone. Name input files again.";

impl Toolkit {
    fn as_conversation(&self) -> Option<Conversation<'_>> {
        Some(Conversation {
            caller: &self.caller,
            user: self.user(),
            id: self.conversation()?,
            profile: &self.profile.name,
            template: &self.template.name,
            is_temporary: self.options.is_temporary,
        })
    }

    /// `None` where each run has a sandbox of its own.
    pub(crate) fn lasting_conversation(&self) -> Option<Conversation<'_>> {
        (self.as_conversation()).filter(|_| self.profile.sessions.enabled)
    }

    /// Fails with [`Error::Elsewhere`] if the conversation belongs to another replica.
    pub async fn require_home(&self, was_passed_on: bool) -> Result<(), Error> {
        let Some(own) = self.as_conversation() else {
            return Ok(());
        };
        (self.service.conversations.require_home(own, was_passed_on)).await
    }

    pub(crate) async fn default_session(&self) -> Result<Option<InSession>, Error> {
        let Some(own) = self.lasting_conversation() else {
            return Ok(None);
        };
        let session = self.service.conversations.default_session(own);
        session.await.map(Some)
    }

    /// Cancels the calls under way, and deletes the default session.
    pub async fn close(&self) -> Result<(), Error> {
        self.closed.cancel();
        self.calls.close();
        self.calls.wait().await;
        let Some(own) = self.lasting_conversation() else {
            return Ok(());
        };
        // An erasure since the conversation began would refuse the older caller.
        let mut caller = self.caller.clone();
        caller.renew();
        let caller = &caller;
        let own = Conversation { caller, ..own };
        self.service.conversations.end(own).await
    }
}
