//! Rich output.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::FileId;

/// One thing that the code displayed, in each form that it has.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Display {
    #[serde(flatten)]
    pub forms: Forms,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub image: Option<Image>,
}

/// These come from the code unchecked. Show `html` only in a sandboxed frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Forms {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub html: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub markdown: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub latex: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<Value>,
    /// The first rows and columns of a table, and its full size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<Value>,
    /// A chart's kind, title, axes and series.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chart: Option<Value>,
    /// Whether this is the last expression.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_value: bool,
}

/// The artifact that holds a displayed image.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Image {
    pub id: FileId,
    pub path: String,
    #[serde(rename = "type")]
    pub media_type: String,
}
