//! A stored file.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{FileId, Handling, Message, MessageRef, Owner, RunId, Summary, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Upload,
    Artifact,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct StoredFile {
    pub id: FileId,
    pub kind: FileKind,
    pub name: String,
    #[serde(rename = "type")]
    pub media_type: String,
    /// Of the download, as `sha256` is.
    pub size_bytes: u64,
    pub sha256: String,
    /// What the code wrote, and what code is given. Null unless the download differs from it.
    #[schema(required)]
    pub original: Option<Digest>,
    #[serde(flatten)]
    pub owner: Owner,
    #[schema(required)]
    pub conversation: Option<String>,
    /// The run that produced an artifact.
    #[schema(required)]
    pub run_id: Option<RunId>,
    /// An artifact's path in that run's result.
    #[schema(required)]
    pub path: Option<String>,
    /// `review` until the file is released, and `download` from then on.
    pub handling: Handling,
    #[schema(required)]
    pub review_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub review_reason_ref: Option<MessageRef>,
    #[schema(required)]
    pub summary: Option<Summary>,
    pub has_thumbnail: bool,
    pub created_at: Timestamp,
    /// Null once the file is accepted.
    #[schema(required)]
    pub expires_at: Option<Timestamp>,
}

impl StoredFile {
    pub fn original_size_bytes(&self) -> u64 {
        (self.original.as_ref()).map_or(self.size_bytes, |original| original.size_bytes)
    }
}

/// The size and the hash of some bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Digest {
    pub size_bytes: u64,
    pub sha256: String,
}

impl StoredFile {
    pub fn review_reason(&self) -> Option<Message> {
        Some(Message::from_fields(
            self.review_reason.as_ref()?,
            self.review_reason_ref.as_ref(),
        ))
    }
}

/// Newest first.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass as `cursor` for the next page. Null on the last.
    pub next_cursor: Option<String>,
}
