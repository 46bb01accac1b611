//! Other systems' protocols. Each adapter translates, so profiles, limits and audit apply unchanged.

mod dify;
mod e2b;
mod fastgpt;
mod images;
mod opensandbox;

use std::sync::Arc;

use axum::{Extension, Router};
use fumehood_http::App;
use serde::Deserialize;

/// `[compat.NAME]`
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct CompatSettings {
    dify: dify::Settings,
    e2b: e2b::Settings,
    fastgpt: fastgpt::Settings,
    opensandbox: opensandbox::Settings,
}

impl CompatSettings {
    /// Each setting that names a profile, and its value.
    pub fn profiles(&self) -> Vec<(&'static str, &str)> {
        vec![
            ("compat.dify.profile", &self.dify.profile),
            ("compat.e2b.profile", &self.e2b.profile),
            ("compat.fastgpt.profile", &self.fastgpt.profile),
            ("compat.opensandbox.profile", &self.opensandbox.profile),
        ]
    }
}

/// How a handler takes the settings.
type Compat = Extension<Arc<CompatSettings>>;

pub fn routes(settings: CompatSettings) -> Router<App> {
    Router::new()
        .merge(dify::routes())
        .merge(e2b::routes())
        .merge(fastgpt::routes())
        .merge(opensandbox::routes())
        .route_layer(Extension(Arc::new(settings)))
}
