//! The profiles that a caller may use, in plain words.

use std::sync::Arc;

use fumehood_policy::{DEFAULT_PROFILE, Profile, ProfileReport};

use crate::{Caller, Error, Service};

impl Service {
    pub(crate) fn profile_for(
        &self,
        caller: &Caller,
        name: Option<&str>,
    ) -> Result<&Arc<Profile>, Error> {
        caller.require_profile(name.unwrap_or(DEFAULT_PROFILE))?;
        Ok(self.profiles.get(name)?)
    }

    /// Any role may ask: an approver and an auditor need to know as well.
    pub fn profile_reports(&self, caller: &Caller) -> Vec<ProfileReport> {
        let usable = self
            .profiles
            .all()
            .filter(|profile| caller.require_profile(&profile.name).is_ok());
        usable
            .map(|profile| profile.report(&self.settings.retention.kept()))
            .collect()
    }

    pub fn profile_report(&self, caller: &Caller, name: &str) -> Result<ProfileReport, Error> {
        let found = self
            .profile_reports(caller)
            .into_iter()
            .find(|report| report.name == name);
        found.ok_or_else(|| Error::NotFound(format!("this key has no profile named {name:?}")))
    }
}
