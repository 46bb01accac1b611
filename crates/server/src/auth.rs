//! The API key.

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use sha2::{Digest, Sha256};

use crate::problem::Problem;

/// Hashed, so that the time a comparison takes says nothing about the key.
#[derive(Clone, PartialEq)]
pub(crate) struct Key([u8; 32]);

impl Key {
    pub fn new(text: &str) -> Self {
        Self(Sha256::digest(text).into())
    }
}

pub(crate) async fn require_key(
    State(key): State<Key>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let header = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok());
    match header.and_then(|value| value.split_once(' ')) {
        Some((scheme, sent))
            if scheme.eq_ignore_ascii_case("bearer") && Key::new(sent.trim()) == key =>
        {
            Ok(next.run(request).await)
        }
        _ => Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "send a valid key as `Authorization: Bearer KEY`",
        )),
    }
}
