//! Writing files: whole, or by replacing text in them.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Request;
use axum::http::header;
use fumehood_http::form::Form;
use fumehood_http::{JsonBody, Problem, header_text, parse_json};
use fumehood_service::{Error, WorkspaceAccess};
use fumehood_types::{err, msg};
use futures_util::{TryStreamExt, stream};
use multer::SizeLimit;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::access::Files;
use super::files::{Permission, check_count};

const MAX_EDITED_BYTES: usize = 16 * 1024 * 1024;
const EXPECTED: &str = "send multipart/form-data with a JSON part `metadata` before each `file`";

#[derive(Deserialize)]
struct Metadata {
    path: String,
    #[serde(flatten)]
    permission: Permission,
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(msg!("api-form-unreadable", cause, expected = EXPECTED))
}

pub(super) async fn upload(Files(files): Files, request: Request) -> Result<(), Problem> {
    let content_type = header_text(request.headers(), header::CONTENT_TYPE);
    let boundary = multer::parse_boundary(content_type.unwrap_or_default()).map_err(malformed)?;
    let mut form = Form::new(request, boundary, SizeLimit::new());
    let mut count = 0;
    while let Some(part) = form.parts.next_field().await.map_err(malformed)? {
        count += 1;
        check_count(count)?;
        if part.name() != Some("metadata") {
            return Err(Problem::invalid(EXPECTED));
        }
        let text = part.bytes().await.map_err(malformed)?;
        let Metadata { path, permission } = parse_json(&text)?;
        let mode = permission.check()?;
        let part = form.parts.next_field().await.map_err(malformed)?;
        let file = part
            .filter(|part| part.name() == Some("file"))
            .ok_or_else(|| Problem::invalid(EXPECTED))?;
        let content = form.content(file).map_err(malformed);
        let written = files.write(&path, content).await?;
        if let Some(mode) = mode.filter(|mode| *mode != written.mode) {
            files.set_mode(&path, mode).await?;
        }
    }
    if count == 0 {
        return Err(Problem::invalid(EXPECTED));
    }
    Ok(())
}

#[derive(Deserialize)]
pub(super) struct Replacement {
    old: String,
    new: String,
}

pub(super) async fn replace(
    Files(files): Files,
    JsonBody(wanted): JsonBody<BTreeMap<String, Replacement>>,
) -> Result<Json<Value>, Problem> {
    check_count(wanted.len())?;
    let mut counts = Map::new();
    for (path, replacement) in wanted {
        let count = replacement.apply(&files, &path).await?;
        counts.insert(path, json!({"replacedCount": count}));
    }
    Ok(Json(counts.into()))
}

impl Replacement {
    async fn apply(&self, files: &WorkspaceAccess, path: &str) -> Result<usize, Error> {
        let Self { old, new } = self;
        let too_large = || Error::TooLarge(msg!("adapter-edit-size", path));
        if old.is_empty() {
            return err!(Invalid, "adapter-nothing-to-replace");
        }
        let file = files.read(path).await?;
        if file.size_bytes > MAX_EDITED_BYTES as u64 {
            return Err(too_large());
        }
        let chunks: Vec<_> = file.content.try_collect().await?;
        let text = String::from_utf8(chunks.concat())
            .map_err(|_| Error::Invalid(msg!("adapter-not-text", path)))?;
        let count = text.matches(old).count();
        if text.len() - count * old.len() + count * new.len() > MAX_EDITED_BYTES {
            return Err(too_large());
        }
        if count > 0 {
            files
                .write(path, stream::iter([Ok(text.replace(old, new).into())]))
                .await?;
        }
        Ok(count)
    }
}
