//! `/files`: downloads and uploads.

use std::collections::BTreeMap;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use bytes::Bytes;
use fumehood_http::download::{Placement, respond};
use fumehood_http::form::{Form, file_name, malformed};
use fumehood_http::{App, body_chunks, header_text};
use fumehood_service::{Error, WorkspaceAccess, check_attributes};
use futures_util::{Stream, StreamExt, TryStreamExt};
use multer::SizeLimit;
use serde_json::{Value, json};

use super::access::{Parameters, Sandbox, check_user};
use super::entries::{METADATA_PREFIX, name_of};
use super::failure::Failure;
use super::gunzip::gunzip;
use super::signature::FileQuery;

const MAX_FILES: usize = 1000;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/files", get(download).post(upload))
}

async fn admit(
    app: &App,
    parts: &mut Parts,
    operation: &str,
) -> Result<(WorkspaceAccess, FileQuery), Failure> {
    let Parameters(query) = Parameters::<FileQuery>::from_request_parts(parts, app).await?;
    let sandbox = if query.signature.is_some() {
        let session = query.signer(app, operation).await?;
        let sandbox = Sandbox::new(session, parts);
        sandbox.awake().await?
    } else {
        Sandbox::from_request_parts(parts, app).await?
    };
    check_user(query.username.as_deref())?;
    Ok((sandbox.session.files().await?, query))
}

/// A signed URL is meant for a browser on any page, and owes nothing to a cookie.
fn finish(query: &FileQuery, reply: impl IntoResponse) -> Response {
    let is_signed = query.signature.is_some();
    let any_page = is_signed.then_some((header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"));
    (AppendHeaders(any_page), reply).into_response()
}

fn no_path() -> Failure {
    Failure::invalid("the query must give the file's path")
}

async fn download(State(app): State<App>, request: Request) -> Result<Response, Failure> {
    let (mut parts, _) = request.into_parts();
    let (files, query) = admit(&app, &mut parts, "read").await?;
    let file = files
        .read(query.path.as_deref().ok_or_else(no_path)?)
        .await?;
    Ok(finish(&query, respond(file, Placement::Attachment)))
}

async fn upload(State(app): State<App>, request: Request) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    let (files, query) = admit(&app, &mut parts, "write").await?;
    let upload = Upload {
        files,
        metadata: metadata(&parts.headers)?,
    };
    let kind = header_text(&parts.headers, "content-type").unwrap_or_default();
    let encoding =
        header_text(&parts.headers, "content-encoding").filter(|name| *name != "identity");
    let path = query.path.as_deref();
    let written = match (
        multer::parse_boundary(kind).ok(),
        encoding.map(|name| name == "gzip"),
    ) {
        (Some(boundary), None) => {
            let request = Request::from_parts(parts, body);
            upload.write_form(request, boundary, path).await?
        }
        (None, is_packed @ (None | Some(true))) => {
            let chunks = body_chunks(body).boxed();
            let content = if is_packed.is_some() {
                gunzip(chunks)
            } else {
                chunks
            };
            vec![upload.write(path.ok_or_else(no_path)?, content).await?]
        }
        _ => {
            return Err(Failure::unsupported(
                "that encoding. Only a raw body may have one, gzip",
            ));
        }
    };
    Ok(finish(&query, Json(written)))
}

fn metadata(headers: &HeaderMap) -> Result<BTreeMap<String, String>, Error> {
    let pairs = headers.iter().filter_map(|(name, value)| {
        let name = name.as_str().strip_prefix("x-metadata-")?.to_owned();
        Some((name, String::from_utf8_lossy(value.as_bytes()).into_owned()))
    });
    let metadata = pairs.collect();
    check_attributes(&metadata).map(|()| metadata)
}

struct Upload {
    files: WorkspaceAccess,
    /// For each of its files.
    metadata: BTreeMap<String, String>,
}

impl Upload {
    async fn write(
        &self,
        path: &str,
        content: impl Stream<Item = Result<Bytes, Error>>,
    ) -> Result<Value, Error> {
        let path = self.files.write(path, content).await?.path;
        let mut written = json!({"name": name_of(&path), "path": path, "type": "file"});
        // Older clients fail on a field that they do not know.
        if !self.metadata.is_empty() {
            written["metadata"] = json!(self.metadata);
            let metadata = self.metadata.clone();
            self.files
                .set_attributes(&path, METADATA_PREFIX, metadata)
                .await?;
        }
        Ok(written)
    }

    /// Each part's file name is its whole path, unless the query gives one.
    async fn write_form(
        &self,
        request: Request,
        boundary: String,
        path: Option<&str>,
    ) -> Result<Vec<Value>, Failure> {
        let mut form = Form::new(request, boundary, SizeLimit::new());
        let mut written = Vec::new();
        while let Some(part) = form.parts.next_field().await.map_err(malformed)? {
            if part.name() != Some("file") {
                continue;
            }
            if written.len() >= path.map_or(MAX_FILES, |_| 1) {
                return Err(Failure::invalid(format!(
                    "an upload holds at most {MAX_FILES} files, or one if the query gives a path"
                )));
            }
            let path = path.map_or_else(|| file_name(&part), str::to_owned);
            let content = form.content(part).map_err(malformed);
            written.push(self.write(&path, content).await?);
        }
        if written.is_empty() {
            return Err(Failure::invalid("the form has no part named `file`"));
        }
        Ok(written)
    }
}
