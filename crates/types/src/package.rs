//! Packages that are asked for, and those that were installed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PackageRequest {
    /// Such as `tqdm` or `plotly>=6`.
    pub pip: Vec<String>,
    /// Such as `dayjs` or `lodash@^4`.
    pub npm: Vec<String>,
    /// Shown to an approver, and audited.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PackageManager {
    Pip,
    Npm,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct InstalledPackage {
    pub manager: PackageManager,
    pub name: String,
    pub version: String,
    /// A registry's origin, `wheel folder` or `default index`.
    pub source: String,
}
