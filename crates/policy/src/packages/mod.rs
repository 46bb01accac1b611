//! Which packages may be installed.

use serde::Deserialize;

use crate::Error;

/// `[profiles.NAME.packages]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PackageSettings {}

#[derive(Clone, Debug, Default)]
pub struct PackageRules {}

impl PackageRules {
    pub(crate) fn with(self, _settings: &PackageSettings) -> Result<Self, Error> {
        Ok(self)
    }

    pub fn describe(&self) -> Vec<String> {
        vec!["Nothing can be installed.".to_owned()]
    }
}
