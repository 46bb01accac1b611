//! Narrows a session's network while it runs.

use fumehood_policy::network::Filter;
use fumehood_types::{Action, NetworkFilter};

use crate::{Error, InSession};

impl InSession {
    /// Returns the new rules. A change ends the sandbox's open connections, so that none outlasts
    /// the rule that allowed it.
    pub async fn change_network_filter(
        &self,
        change: impl FnOnce(&mut NetworkFilter),
    ) -> Result<NetworkFilter, Error> {
        // Keeps out other changes, and a sandbox that would start with the old rules.
        let sandbox = self.sandbox.lock().await;
        let before = self.info().network_filter.unwrap_or_default();
        let mut rules = before.clone();
        change(&mut rules);
        if rules == before {
            return Ok(rules);
        }
        let filter = Filter::new(&rules)?;
        let mut entry = self.entry(Action::NetworkFilterChanged);
        entry.details.network_filter = Some(rules.clone());
        self.edit(&self.sessions.store, Some(entry), |info| {
            info.network_filter = Some(rules.clone());
        })
        .await?;
        if let Some(link) = sandbox
            .as_ref()
            .and_then(|open| open.environment.network.as_ref())
        {
            link.set_filter(filter);
        }
        Ok(rules)
    }
}
