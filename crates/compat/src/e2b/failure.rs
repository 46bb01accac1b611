//! Errors in E2B's forms.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use fumehood_http::Problem;
use fumehood_service::Error;
use serde_json::{Value, json};

/// Carries a status and a message. It answers in the form of the REST routes.
#[derive(Debug)]
pub(super) struct Failure(Problem);

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<fumehood_types::Message>) -> Self {
        Self(Problem::new(status, "", message))
    }

    pub fn invalid(message: impl Into<fumehood_types::Message>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn unauthorized(message: &str) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, message)
    }

    pub fn already_exists(message: String) -> Self {
        Self(Problem::new(StatusCode::CONFLICT, "exists", message))
    }

    pub fn unsupported(what: &str) -> Self {
        let message = format!("Fumehood does not support {what}");
        Self::new(StatusCode::NOT_IMPLEMENTED, message)
    }

    /// Clients look for this status, and for the words "sandbox was not found".
    pub fn gone(why: &str) -> Self {
        let message = format!("The sandbox was not found: {why}");
        Self::new(StatusCode::BAD_GATEWAY, message)
    }

    /// Without those words a client asks `/health`, and then says what became of the sandbox.
    pub fn cut_short() -> Self {
        Self::new(StatusCode::BAD_GATEWAY, "the sandbox stopped meanwhile")
    }

    pub fn status(&self) -> StatusCode {
        self.0.status()
    }

    pub fn message(&self) -> &str {
        &self.0.detail
    }

    /// In the form of the Connect protocol.
    pub fn for_rpc(&self) -> Value {
        let code = match self.0.status {
            400 | 413 | 415 | 422 => "invalid_argument",
            401 => "unauthenticated",
            403 => "permission_denied",
            404 => "not_found",
            409 if self.0.code == "exists" => "already_exists",
            409 => "failed_precondition",
            429 | 507 => "resource_exhausted",
            501 => "unimplemented",
            502 | 503 => "unavailable",
            504 => "deadline_exceeded",
            _ => "internal",
        };
        json!({"code": code, "message": self.message()})
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Unauthorized => Self::new(StatusCode::UNAUTHORIZED, error.to_string()),
            Error::OverQuota(message) => Self::new(StatusCode::INSUFFICIENT_STORAGE, message),
            Error::Expired(message) => Self::new(StatusCode::NOT_FOUND, message),
            _ => Self(error.into()),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let body = json!({"code": self.0.status, "message": self.message()});
        (self.status(), Json(body)).into_response()
    }
}
