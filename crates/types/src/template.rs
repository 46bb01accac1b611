//! A template, as the API and the command line show it.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::{Startup, Timestamp};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TemplateInfo {
    pub name: String,
    #[schema(required)]
    pub description: Option<String>,
    pub built_in: bool,
    #[schema(required)]
    pub built_at: Option<Timestamp>,
    pub python_version: String,
    /// Whether it has the TypeScript compiler.
    pub typescript: bool,
    /// Whether a root filesystem of its own replaces the host's programs.
    pub rootfs: bool,
    pub packages: TemplatePackages,
    pub preload: Vec<String>,
    pub env_names: Vec<String>,
    /// For sessions that bring none of their own.
    #[schema(required)]
    pub startup: Option<Startup>,
}

/// Versions, by name.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TemplatePackages {
    pub python: BTreeMap<String, String>,
    pub npm: BTreeMap<String, String>,
    pub debian: BTreeMap<String, String>,
}
