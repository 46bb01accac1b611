//! `/v1/files`.

use axum::Json;
use axum::body::Body;
use axum::extract::multipart::MultipartRejection;
use axum::extract::{Multipart, Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use fumehood_service::Error;
use futures_util::TryStreamExt;
use tokio_util::io::ReaderStream;

use crate::problem::Problem;
use crate::{App, download};

pub(crate) async fn upload(
    State(app): State<App>,
    form: Result<Multipart, MultipartRejection>,
) -> Result<Response, Problem> {
    let expected = || Problem::invalid("send multipart/form-data with one part named `file`");
    let mut form = form.map_err(|_| expected())?;
    let part = form
        .next_field()
        .await
        .ok()
        .flatten()
        .filter(|part| part.name() == Some("file"))
        .ok_or_else(expected)?;
    let name = part.file_name().unwrap_or_default().to_owned();
    let content =
        part.map_err(|error| Error::Invalid(format!("the upload was cut short: {error}")));
    let file = app.service.upload(&name, content).await?;
    let reply = serde_json::json!({"id": file.id, "name": file.name, "type": file.media_type, "size_bytes": file.size_bytes});
    Ok((StatusCode::CREATED, Json(reply)).into_response())
}

pub(crate) async fn content(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let (file, content) = app.service.download(&id).await?;
    let body = Body::from_stream(ReaderStream::with_capacity(content, 1 << 16));
    Ok(download::attachment(
        &file.name,
        &file.media_type,
        file.size_bytes,
        body,
    ))
}
