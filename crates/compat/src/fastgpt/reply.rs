//! FastGPT's two envelopes.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use fumehood_http::Problem;
use fumehood_service::Error;
use serde::Serialize;
use serde_json::json;

pub(super) fn success(data: impl Serialize) -> Response {
    #[derive(Serialize)]
    struct Success<T> {
        success: bool,
        data: T,
    }
    let success = true;
    Json(Success { success, data }).into_response()
}

pub(super) struct Failure {
    status: StatusCode,
    message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
        }
    }

    /// FastGPT shows the message of a reply with status 200 in the node.
    pub fn of_node(message: impl Into<String>) -> Self {
        Self::new(StatusCode::OK, message)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let status = problem.status();
        let detail = problem.detail;
        match status {
            StatusCode::BAD_REQUEST => Self::new(status, format!("Invalid request: {detail}")),
            StatusCode::PAYLOAD_TOO_LARGE => {
                Self::new(status, format!("Request body too large: {detail}"))
            }
            StatusCode::UNAUTHORIZED => Self::new(status, "Unauthorized"),
            _ => Self::of_node(detail),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Problem::from(error).into()
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self { status, message } = self;
        if status == StatusCode::UNAUTHORIZED {
            return (status, [(header::WWW_AUTHENTICATE, "Bearer")], message).into_response();
        }
        (status, Json(json!({"success": false, "message": message}))).into_response()
    }
}
