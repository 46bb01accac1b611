//! What the review of code refuses.

use serde::Deserialize;

use crate::Error;

/// `[profiles.NAME.code]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CodeSettings {}

#[derive(Clone, Debug, Default)]
pub struct CodeRules {}

impl CodeRules {
    pub(crate) fn with(self, _settings: &CodeSettings) -> Result<Self, Error> {
        Ok(self)
    }

    pub fn describe(&self) -> Vec<String> {
        vec!["Code is never refused on sight.".to_owned()]
    }
}
