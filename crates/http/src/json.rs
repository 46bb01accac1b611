//! A JSON body, with errors that name the field at fault.

use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use fumehood_types::msg;
use fumehood_types::text::utf8;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;

use crate::{Problem, body_chunks, header_text};

pub const MAX_BODY_BYTES: usize = 8 * 1024 * 1024;

/// Any content type is accepted: `curl -d` sends the wrong one, and no form can send a key or the console's header.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let body = read_body(request).await?;
        parse_json(if body.is_empty() { b"{}" } else { &body }).map(Self)
    }
}

/// At most 8 MiB.
pub async fn read_body(request: Request) -> Result<Vec<u8>, Problem> {
    let too_large = || {
        let detail = msg!("api-body-too-large");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    };
    let declared = header_text(request.headers(), header::CONTENT_LENGTH);
    let declared = declared.and_then(|text| text.parse::<usize>().ok());
    if declared.is_some_and(|length| length > MAX_BODY_BYTES) {
        return Err(too_large());
    }
    let mut body = Vec::new();
    let mut chunks = std::pin::pin!(body_chunks(request.into_body()));
    while let Some(chunk) = chunks.next().await {
        body.extend_from_slice(&chunk?);
        if body.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
    }
    Ok(body)
}

pub fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    let body = utf8(body).ok_or_else(|| Problem::invalid(msg!("api-body-not-utf8")))?;
    // Serde would take an array as the fields in order.
    if !body.trim_ascii_start().starts_with('{') {
        return Err(Problem::invalid(msg!("api-not-an-object")));
    }
    let malformed = |error: &serde_json::Error| Problem::invalid(msg!("api-invalid-json", error));
    let mut reader = serde_json::Deserializer::from_str(&body);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        if error.inner().is_data() {
            Problem::invalid(error.to_string())
        } else {
            malformed(error.inner())
        }
    })?;
    reader.end().map_err(|error| malformed(&error))?;
    Ok(value)
}
