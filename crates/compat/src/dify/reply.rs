//! Dify's envelope.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use fumehood_http::Problem;
use fumehood_service::Error;
use serde_json::{Value, json};

pub(super) fn success(data: Value) -> Response {
    envelope(0, "success", data).into_response()
}

fn envelope(code: i32, message: &str, data: Value) -> Json<Value> {
    let mut body = json!({"code": code, "message": message});
    body["data"] = data;
    Json(body)
}

pub(super) struct Failure {
    status: StatusCode,
    /// Negated, it is the envelope's `code`.
    cause: StatusCode,
    message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            cause: status,
            message: message.into(),
        }
    }

    /// Dify shows the message only of a reply with status 200.
    pub fn with_status_ok(self) -> Self {
        Self {
            status: StatusCode::OK,
            ..self
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let status = problem.status();
        let detail = problem.detail;
        match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
            }
            StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED => Self::new(status, detail),
            _ => Self::new(status, detail).with_status_ok(),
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
        if self.status == StatusCode::UNAUTHORIZED {
            return self.status.into_response();
        }
        let code = -i32::from(self.cause.as_u16());
        (self.status, envelope(code, &self.message, Value::Null)).into_response()
    }
}
