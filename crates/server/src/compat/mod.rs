//! Other systems' protocols. Each adapter translates, so profiles, limits and audit apply unchanged.

use axum::Router;
use serde::Deserialize;

use crate::App;

/// `[compat.NAME]`
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CompatSettings {}

impl CompatSettings {
    /// Each setting that names a profile, and its value.
    pub fn profiles(&self) -> Vec<(&'static str, &str)> {
        vec![]
    }
}

pub(crate) fn routes() -> Router<App> {
    Router::new()
}
