//! Errors as RFC 9457 problem documents.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use fumehood_service::Error;
use fumehood_types::{Message, MessageRef, msg};
use serde::Serialize;
use utoipa::ToSchema;

/// An error may quote what the client sent, which can be megabytes.
const MAX_DETAIL_BYTES: usize = 2000;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Problem {
    title: &'static str,
    pub status: u16,
    /// Stable, for programs.
    pub code: &'static str,
    /// The cause and the fix, for people.
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    detail_ref: Option<Box<MessageRef>>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<Message>) -> Self {
        let shorten = |text: &str| text[..text.floor_char_boundary(MAX_DETAIL_BYTES)].to_owned();
        let (detail, detail_ref) = detail.into().edited(shorten).into_fields();
        Self {
            title: status.canonical_reason().unwrap_or("Error"),
            status: status.as_u16(),
            code,
            detail,
            detail_ref: detail_ref.map(Box::new),
        }
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    pub fn no_route() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", msg!("api-no-route"))
    }

    pub fn method_not_allowed() -> Self {
        Self::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            msg!("api-wrong-method"),
        )
    }

    pub fn invalid(detail: impl Into<Message>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", detail)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, code) = match &error {
            Error::Invalid(_) | Error::Call(_) => (StatusCode::BAD_REQUEST, "invalid_request"),
            Error::Unauthorized | Error::SignedOut => (StatusCode::UNAUTHORIZED, "unauthorized"),
            Error::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Error::Held(_) => (StatusCode::FORBIDDEN, "held_for_review"),
            Error::Denied(_) => (StatusCode::FORBIDDEN, "approval_denied"),
            Error::Undecided => (StatusCode::FORBIDDEN, "approval_expired"),
            Error::PackageRefused(_) => (StatusCode::FORBIDDEN, "package_refused"),
            Error::InstallFailed(_) => (StatusCode::UNPROCESSABLE_ENTITY, "install_failed"),
            Error::NoModel(_) => (StatusCode::CONFLICT, "no_model"),
            Error::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Error::Conflict(_) | Error::Cancelled | Error::Erased => {
                (StatusCode::CONFLICT, "conflict")
            }
            Error::Expired(_) => (StatusCode::GONE, "session_expired"),
            Error::StartupFailed(_) => (StatusCode::UNPROCESSABLE_ENTITY, "startup_failed"),
            Error::PortFailed(_) => (StatusCode::BAD_GATEWAY, "port_unreachable"),
            Error::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Error::OverQuota(_) => (StatusCode::PAYLOAD_TOO_LARGE, "quota_exceeded"),
            Error::TypeRefused(_) => (StatusCode::UNSUPPORTED_MEDIA_TYPE, "type_refused"),
            Error::Table(refusal) => (StatusCode::UNPROCESSABLE_ENTITY, refusal.fault.code()),
            Error::KeyReused => (StatusCode::UNPROCESSABLE_ENTITY, "idempotency_key_reused"),
            Error::Busy(_) => (StatusCode::TOO_MANY_REQUESTS, "busy"),
            Error::ShuttingDown => (StatusCode::SERVICE_UNAVAILABLE, "shutting_down"),
            Error::Elsewhere(peer) => {
                crate::reroute::note_reroute(peer.as_ref());
                (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
            }
            Error::Unavailable(_) => {
                tracing::warn!(%error, "a request failed");
                (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
            }
            Error::DiskFull => (StatusCode::INSUFFICIENT_STORAGE, "disk_full"),
            Error::Internal(_) => {
                tracing::error!(%error, "a request failed");
                (StatusCode::INTERNAL_SERVER_ERROR, "internal")
            }
        };
        if matches!(error, Error::Unauthorized) {
            return Self::new(status, code, msg!("api-send-bearer", error));
        }
        Self::new(status, code, &error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = self.status();
        let mut response = (
            status,
            [(header::CONTENT_TYPE, "application/problem+json")],
            // For an adapter to put in its own form.
            axum::Extension(self.clone()),
            axum::Json(self),
        )
            .into_response();
        let (name, value) = match status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                (header::RETRY_AFTER, "1")
            }
            _ => return response,
        };
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
        response
    }
}
