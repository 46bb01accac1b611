//! The multipart form of an upload, read in constant memory.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Request;
use axum::http::header;
use bytes::Bytes;
use fumehood_service::{Caller, Error, Received, Service, UploadOptions};
use fumehood_types::{Message, msg};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use multer::{Constraints, Field, Multipart, SizeLimit};

use crate::download::Binary;
use crate::problem::Problem;

/// The parser buffers whatever is not a file's content, so that has a bound of its own.
const MAX_OVERHEAD_BYTES: usize = 4 * 1024 * 1024;
const MAX_TEXT_BYTES: u64 = 4096;
const EXPECTED: Message = msg!("api-form-expected");

#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub(crate) struct UploadForm {
    file: Binary,
    /// Replaces the file name of the `file` part.
    name: Option<String>,
    user: Option<String>,
    conversation: Option<String>,
}

pub(crate) async fn read_upload(
    service: &Service,
    caller: &Caller,
    request: Request,
) -> Result<(Received, UploadOptions), Problem> {
    let content_type = request
        .headers()
        .get(header::CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    let boundary = content_type
        .and_then(|text| multer::parse_boundary(text).ok())
        .ok_or_else(|| Problem::invalid(EXPECTED))?;
    let overhead = Arc::new(AtomicUsize::new(0));
    let limits = SizeLimit::new()
        .per_field(MAX_TEXT_BYTES)
        .for_field("file", u64::MAX);
    let mut form = Multipart::with_constraints(
        metered(request, Arc::clone(&overhead)),
        boundary,
        Constraints::new().size_limit(limits),
    );

    let (mut file, mut name, mut user, mut conversation) = (None, None, None, None);
    while let Some(part) = form.next_field().await.map_err(malformed)? {
        let slot = match part.name() {
            Some("file") if file.is_none() => {
                let name = file_name(&part);
                let content = part
                    .inspect_ok(|chunk| _ = overhead.fetch_sub(chunk.len(), Ordering::Relaxed))
                    .map_err(malformed);
                file = Some((service.files.receive(caller, content).await?, name));
                continue;
            }
            Some("name") if name.is_none() => &mut name,
            Some("user") if user.is_none() => &mut user,
            Some("conversation") if conversation.is_none() => &mut conversation,
            other => {
                return Err(Problem::invalid(msg!(
                    "api-form-part",
                    name = other.unwrap_or_default(),
                    expected = EXPECTED
                )));
            }
        };
        let text = String::from_utf8(part.bytes().await.map_err(malformed)?.into());
        *slot = Some(text.map_err(|_| Problem::invalid(msg!("api-form-not-utf8")))?);
    }
    let (received, file_name) = file.ok_or_else(|| Problem::invalid(EXPECTED))?;
    Ok((
        received,
        UploadOptions {
            name: name.unwrap_or(file_name),
            user,
            conversation,
        },
    ))
}

/// Adds each chunk to `overhead`; the reader takes off what turns out to be content.
pub(crate) fn metered(
    request: Request,
    overhead: Arc<AtomicUsize>,
) -> impl Stream<Item = io::Result<Bytes>> + Send {
    let chunks = super::body::chunks(request.into_body()).map(move |chunk| {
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
pub(crate) fn file_name(part: &Field<'_>) -> String {
    let disposition = part
        .headers()
        .get(header::CONTENT_DISPOSITION)
        .and_then(|value| value.to_str().ok());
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
pub(crate) fn malformed(error: multer::Error) -> Error {
    let cause =
        std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
    Error::Invalid(msg!("api-form-unreadable", cause, expected = EXPECTED))
}
