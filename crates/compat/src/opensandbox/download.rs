//! Reading a file: whole, a range of its bytes, or some of its lines.

use std::num::NonZeroU64;
use std::ops::Range;

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;
use bytes::Bytes;
use fumehood_http::download::{Placement, respond};
use fumehood_http::{Problem, Query};
use fumehood_service::{Download, WorkspaceAccess};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::access::Files;

#[derive(Deserialize)]
pub(super) struct DownloadQuery {
    path: String,
    /// The first line, counted from 1.
    offset: Option<NonZeroU64>,
    limit: Option<NonZeroU64>,
}

pub(super) async fn download(
    Files(files): Files,
    Query(wanted): Query<DownloadQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let path = &wanted.path;
    let is_by_line = wanted.offset.or(wanted.limit).is_some();
    match headers
        .get(header::RANGE)
        .map(|range| range.to_str().unwrap_or_default())
    {
        Some(_) if is_by_line => Err(Problem::invalid("give either Range, or offset and limit")),
        Some(range) => bytes(&files, path, range).await,
        None if is_by_line => {
            let first = wanted.offset.map_or(1, NonZeroU64::get);
            let count = wanted.limit.map_or(u64::MAX, NonZeroU64::get);
            Ok(lines(
                files.read(path).await?,
                first..first.saturating_add(count),
            ))
        }
        None => Ok(respond(files.read(path).await?, Placement::Attachment)),
    }
}

/// `None` unless it is one range that the file has.
fn parse_range(text: &str, size: u64) -> Option<Range<u64>> {
    let range = match text.strip_prefix("bytes=")?.trim().split_once('-')? {
        ("", count) => size.saturating_sub(count.parse().ok()?)..size,
        (first, "") => first.parse().ok()?..size,
        (first, last) => first.parse().ok()?..last.parse::<u64>().ok()?.saturating_add(1).min(size),
    };
    (!range.is_empty()).then_some(range)
}

async fn bytes(files: &WorkspaceAccess, path: &str, text: &str) -> Result<Response, Problem> {
    let mut whole = 0;
    let choose = |size| {
        whole = size;
        parse_range(text, size).unwrap_or_default()
    };
    let part = files.read_part(path, choose).await?;
    let range = parse_range(text, whole).ok_or_else(|| {
        let detail =
            format!("Range must be one range, such as bytes=0-9, within the file's {whole} bytes");
        Problem::new(
            StatusCode::RANGE_NOT_SATISFIABLE,
            "range_not_satisfiable",
            detail,
        )
    })?;
    let mut response = respond(part, Placement::Attachment);
    *response.status_mut() = StatusCode::PARTIAL_CONTENT;
    let shown = HeaderValue::try_from(format!("bytes {}-{}/{whole}", range.start, range.end - 1));
    response
        .headers_mut()
        .extend(shown.map(|shown| (header::CONTENT_RANGE, shown)));
    Ok(response)
}

/// The last line comes without its ending.
fn lines(file: Download, wanted: Range<u64>) -> Response {
    let first = wanted.start;
    let end = wanted.end;
    let chosen = stream::try_unfold(
        (file.content, 1, false),
        move |(mut content, mut line, mut owes_ending)| async move {
            if line >= end {
                return Ok::<_, std::io::Error>(None);
            }
            let Some(chunk) = content.try_next().await? else {
                return Ok(None);
            };
            let mut kept = Vec::new();
            for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                let text = piece.strip_suffix(b"\n");
                if (first..end).contains(&line) {
                    kept.extend(owes_ending.then_some(b'\n'));
                    kept.extend_from_slice(text.unwrap_or(piece));
                    owes_ending = text.is_some();
                }
                line += u64::from(text.is_some());
            }
            Ok(Some((Bytes::from(kept), (content, line, owes_ending))))
        },
    );
    let text = Download {
        media_type: "text/plain; charset=utf-8".into(),
        content: chosen.boxed(),
        ..file
    };
    let mut response = respond(text, Placement::Attachment);
    response.headers_mut().remove(header::CONTENT_LENGTH);
    response
}
