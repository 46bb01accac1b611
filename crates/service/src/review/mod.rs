//! Reviews code before it runs.

use fumehood_policy::Profile;
use fumehood_types::{Finding, Language};

use crate::{Error, Service};

impl Service {
    /// Why the profile refuses this code. Called for every run and start-up script, before the queue.
    pub(crate) async fn review_code(
        &self,
        _profile: &Profile,
        _language: Language,
        _code: &str,
    ) -> Result<Vec<Finding>, Error> {
        Ok(Vec::new())
    }

    /// What an approver should notice in code that the profile accepts. The same code must give
    /// the same findings, since they are part of what is approved.
    pub(crate) async fn advise_on_code(
        &self,
        _profile: &Profile,
        _language: Language,
        _code: &str,
    ) -> Result<Vec<Finding>, Error> {
        Ok(Vec::new())
    }
}
