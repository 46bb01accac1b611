//! Serves stored bytes so that they can never run in this server's origin.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use fumehood_service::Download;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
/// An opaque origin with no scripts and no requests. A chart in SVG needs its styles and images.
const POLICY: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// Bytes of any type.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(crate) struct Binary(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placement {
    Attachment,
    /// In the browser's window, if the file is a checked preview.
    InlineIfSafe,
}

pub(crate) fn respond(download: Download, placement: Placement) -> Response {
    // Browsers refuse to show a PDF under a sandbox policy.
    let is_inline = placement == Placement::InlineIfSafe
        && download.is_previewable
        && download.media_type != "application/pdf";
    // Without it a browser guesses, and shows Chinese text as noise.
    let charset = if is_inline && download.media_type.starts_with("text/") {
        "; charset=utf-8"
    } else {
        ""
    };
    let headers = [
        (
            header::CONTENT_TYPE,
            format!("{}{charset}", download.media_type),
        ),
        (header::CONTENT_LENGTH, download.size_bytes.to_string()),
        (
            header::CONTENT_DISPOSITION,
            disposition(
                if is_inline { "inline" } else { "attachment" },
                &download.name,
            ),
        ),
        (header::CONTENT_SECURITY_POLICY, POLICY.to_owned()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff".to_owned()),
        (header::REFERRER_POLICY, "no-referrer".to_owned()),
        (header::CACHE_CONTROL, "private, no-store".to_owned()),
    ];
    (headers, Body::from_stream(download.content)).into_response()
}

/// RFC 6266: the exact name in UTF-8, after a plain one for old clients.
fn disposition(kind: &str, name: &str) -> String {
    let plain = name.replace(
        |character: char| !character.is_ascii_alphanumeric() && !" .-()".contains(character),
        "_",
    );
    format!(
        "{kind}; filename=\"{plain}\"; filename*=UTF-8''{}",
        utf8_percent_encode(name, ESCAPED)
    )
}
