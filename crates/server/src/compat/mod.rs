//! Other systems' protocols. Each adapter translates, so profiles, limits and audit apply unchanged.

mod dify;
mod fastgpt;
mod opensandbox;

use axum::Router;
use serde::Deserialize;

use crate::App;

/// `[compat.NAME]`
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CompatSettings {
    dify: dify::Settings,
    fastgpt: fastgpt::Settings,
    opensandbox: opensandbox::Settings,
}

impl CompatSettings {
    /// Each setting that names a profile, and its value.
    pub fn profiles(&self) -> Vec<(&'static str, &str)> {
        vec![
            ("compat.dify.profile", &self.dify.profile),
            ("compat.fastgpt.profile", &self.fastgpt.profile),
            ("compat.opensandbox.profile", &self.opensandbox.profile),
        ]
    }
}

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .merge(dify::routes())
        .merge(fastgpt::routes())
        .merge(opensandbox::routes())
}
