//! The outcome of a check, and the bounds that keep it under 64 KiB as JSON.

use std::fmt::Display;
use std::io;

use fumehood_types::text::shortened_to_bytes;
use fumehood_types::{Handling, Message, Summary, ToMessage, msg};
use serde::{Deserialize, Serialize};

pub(crate) const MAX_LISTED: usize = 100;
const MAX_NAME_BYTES: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// By real content.
    pub media_type: String,
    pub handling: Handling,
    /// One lower-case clause; present exactly when `handling` is `Review`.
    pub review_reason: Option<Message>,
    pub summary: Option<Summary>,
    /// The replacement was written, and is what a person must be given instead of the original.
    pub replaced: bool,
    /// The thumbnail holds a PNG of at most 256 by 256, or for SVG the sanitised SVG.
    pub has_thumbnail: bool,
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub kind: NoteKind,
    pub message: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    FormulasEscaped,
    FormulasFound,
    SvgSanitized,
}

impl Report {
    pub(crate) fn new(media_type: &str, handling: Handling, summary: Option<Summary>) -> Self {
        Self {
            media_type: media_type.to_owned(),
            handling,
            review_reason: None,
            summary,
            replaced: false,
            has_thumbnail: false,
            notes: Vec::new(),
        }
    }

    pub(crate) fn review(media_type: &str, reason: Message, summary: Option<Summary>) -> Self {
        Self {
            review_reason: Some(reason.edited(|text| clip_to(text, 400))),
            ..Self::new(media_type, Handling::Review, summary)
        }
    }

    pub(crate) fn note(&mut self, kind: NoteKind, message: Message) {
        self.notes.push(Note { kind, message });
    }
}

/// Why a check stopped early.
#[derive(Debug)]
pub(crate) enum Stop {
    Io(io::Error),
    Review(Message),
}

pub(crate) type Checked<T> = Result<T, Stop>;

impl Stop {
    pub(crate) fn damaged(cause: impl Display) -> Self {
        Self::damaged_by(cause.to_string())
    }

    pub(crate) fn damaged_by(cause: impl ToMessage) -> Self {
        Self::Review(msg!("content-damaged", cause))
    }
}

impl From<io::Error> for Stop {
    /// Decoders report bad bytes as I/O errors too, and a bad offset makes a seek fail with EINVAL.
    fn from(error: io::Error) -> Self {
        if error.raw_os_error().is_some() && error.kind() != io::ErrorKind::InvalidInput {
            Self::Io(error)
        } else {
            Self::damaged(error)
        }
    }
}

pub(crate) fn hold<T>(reason: Message) -> Checked<T> {
    Err(Stop::Review(reason))
}

/// A name from a file, made short and printable.
pub(crate) fn clip(name: &str) -> String {
    clip_to(name, MAX_NAME_BYTES)
}

pub(crate) fn clip_to(text: &str, max_bytes: usize) -> String {
    let reorders_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    shortened_to_bytes(text, max_bytes).replace(|c: char| c.is_control() || reorders_text(c), " ")
}
