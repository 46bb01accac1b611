//! Serves stored bytes so that they can never run in this server's origin.

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::{IntoResponse, Response};
use fumehood_service::Download;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
/// An opaque origin with no scripts and no requests. A chart in SVG needs its styles and images.
const POLICY: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:";

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    Attachment,
    /// In the browser's window, if the file is a checked preview.
    InlineIfSafe,
}

pub fn respond(download: Download, placement: Placement) -> Response {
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
        (header::CACHE_CONTROL, "private, no-store".to_owned()),
    ];
    let body = Body::from_stream(download.content);
    (headers, confinement(POLICY), body).into_response()
}

/// The headers that hold a browser to `policy` for bytes from a sandbox.
pub(crate) fn confinement(policy: &'static str) -> [(HeaderName, HeaderValue); 3] {
    [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
    ]
    .map(|(name, value)| (name, HeaderValue::from_static(value)))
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
