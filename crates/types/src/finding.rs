//! What a review of code objects to.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub rule: String,
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
    pub message: String,
    /// What to do instead.
    pub fix: String,
}
