//! A multipart form, read in constant memory.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Request;
use axum::http::header;
use bytes::Bytes;
use fumehood_service::Error;
use fumehood_types::{Message, msg};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use multer::{Constraints, Field, Multipart, SizeLimit};

use crate::header_text;

/// The parser buffers whatever is not a file's content, so that has a bound of its own.
const MAX_OVERHEAD_BYTES: usize = 4 * 1024 * 1024;
pub const EXPECTED: Message = msg!("api-form-expected");

pub struct Form {
    pub parts: Multipart<'static>,
    /// The bytes that have arrived, less those that turned out to be a file's content.
    overhead: Arc<AtomicUsize>,
}

impl Form {
    pub fn new(request: Request, boundary: String, limit: SizeLimit) -> Self {
        let overhead = Arc::default();
        let chunks = metered(request, Arc::clone(&overhead));
        let constraints = Constraints::new().size_limit(limit);
        let parts = Multipart::with_constraints(chunks, boundary, constraints);
        Self { parts, overhead }
    }

    /// The bytes of a part that is a file.
    pub fn content(&self, part: Field<'static>) -> impl Stream<Item = multer::Result<Bytes>> {
        part.inspect_ok(|chunk| _ = self.overhead.fetch_sub(chunk.len(), Ordering::Relaxed))
    }
}

fn metered(
    request: Request,
    overhead: Arc<AtomicUsize>,
) -> impl Stream<Item = io::Result<Bytes>> + Send {
    let chunks = crate::body::chunks(request.into_body()).map(move |chunk| {
        let chunk = chunk?;
        if overhead.fetch_add(chunk.len(), Ordering::Relaxed) > MAX_OVERHEAD_BYTES {
            return Err(io::Error::other(msg!("api-form-overhead")));
        }
        Ok(chunk)
    });
    // The parser reads ahead for as long as data is ready, and takes an end that it meets that
    // way for a form cut short. A pause after each chunk makes it parse what it has.
    chunks.flat_map(|chunk| {
        let pause = stream::once(tokio::task::yield_now()).filter_map(async |()| None);
        stream::iter([chunk]).chain(pause)
    })
}

/// .NET sends a name that is not ASCII as `filename*`. Browsers escape quotes as `%22`.
pub fn file_name(part: &Field<'_>) -> String {
    let disposition = header_text(part.headers(), header::CONTENT_DISPOSITION);
    let extended = disposition.and_then(|text| {
        text.split(';')
            .find_map(|piece| piece.trim().strip_prefix("filename*=")?.rsplit('\'').next())
    });
    match extended {
        Some(encoded) => percent_encoding::percent_decode_str(encoded)
            .decode_utf8_lossy()
            .into_owned(),
        None => part.file_name().unwrap_or_default().replace("%22", "\""),
    }
}

#[expect(
    clippy::needless_pass_by_value,
    reason = "it is an argument to map_err"
)]
pub fn malformed(error: multer::Error) -> Error {
    let cause =
        std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
    Error::Invalid(msg!("api-form-unreadable", cause, expected = EXPECTED))
}
