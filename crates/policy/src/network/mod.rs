//! Where a sandbox may connect.

use serde::Deserialize;

use crate::Error;

/// `[profiles.NAME.network]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NetworkSettings {}

#[derive(Clone, Debug, Default)]
pub struct NetworkRules {}

impl NetworkRules {
    pub(crate) fn with(self, _settings: &NetworkSettings) -> Result<Self, Error> {
        Ok(self)
    }

    pub fn describe(&self) -> Vec<String> {
        vec!["There is no network.".to_owned()]
    }

    /// Names each secret and its host, never its value.
    pub fn describe_secrets(&self) -> Vec<String> {
        Vec::new()
    }

    /// What a run can reach, for its approver.
    pub fn describe_reach(&self, _allow_network: Option<bool>) -> Vec<String> {
        Vec::new()
    }
}
