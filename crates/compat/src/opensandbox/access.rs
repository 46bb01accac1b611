//! Who is asking, and for which sandbox.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use fumehood_http::{App, Problem, header_text};
use fumehood_service::{Caller, Error, InSession, Pass, WorkspaceAccess};
use fumehood_types::{SessionInfo, Timestamp, msg};
use serde::de::DeserializeOwned;

use super::PROTOCOL;

const KEY_HEADER: &str = "open-sandbox-api-key";
pub(super) const TOKEN_HEADER: &str = "X-EXECD-ACCESS-TOKEN";

/// What is kept with a session.
pub(super) const IMAGE: &str = "image";
pub(super) const ENTRYPOINT: &str = "entrypoint";
pub(super) const ENTRYPOINT_PROCESS: &str = "entrypoint_process";
pub(super) const HAS_TIMEOUT: &str = "has_timeout";
pub(super) const RENEW_SECONDS: &str = "renew_seconds";

pub(super) fn note<T: DeserializeOwned>(info: &SessionInfo, name: &str) -> Option<T> {
    T::deserialize(info.adapter.as_ref()?.notes.get(name)?).ok()
}

fn header<'a>(parts: &'a Parts, name: &str) -> Option<&'a str> {
    header_text(&parts.headers, name).filter(|value| !value.is_empty())
}

/// The path is `/v1/sandboxes/ID…`.
fn alias(parts: &Parts) -> &str {
    parts.uri.path().split('/').nth(3).unwrap_or_default()
}

/// Of a path `/v1/sandboxes/ID/proxy/PORT…`.
fn port(parts: &Parts) -> Option<u16> {
    parts.uri.path().split('/').nth(5)?.parse().ok()
}

pub(super) struct Key(pub Caller);

impl FromRequestParts<App> for Key {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let caller = match header(parts, KEY_HEADER) {
            Some(secret) => app.access.authenticate(secret).await,
            None => Err(Error::Unauthorized),
        };
        caller.map(Self).map_err(|error| match error {
            Error::Unauthorized => Problem::new(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                format!("{error}. Send it as OPEN-SANDBOX-API-KEY"),
            ),
            other => other.into(),
        })
    }
}

/// The sandbox in the path, for a key of its tenant.
pub(super) struct Owned(pub InSession);

impl FromRequestParts<App> for Owned {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let Key(caller) = Key::from_request_parts(parts, app).await?;
        let session = app
            .sessions
            .aliased_session(&caller, PROTOCOL, alias(parts));
        Ok(Self(session.await?))
    }
}

/// The same, or for the token of the port in the path, which is all that some clients send.
pub(super) struct Admitted(pub InSession);

impl FromRequestParts<App> for Admitted {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let token = header(parts, TOKEN_HEADER).filter(|_| header(parts, KEY_HEADER).is_none());
        let session = if let Some((token, port)) = token.zip(port(parts)) {
            let session = app
                .sessions
                .session_by_pass(PROTOCOL, Pass::Port(port), token);
            let session = session.await?;
            if app.sessions.pass(Pass::Alias, &session.info().id) != alias(parts) {
                return Err(Error::Forbidden(msg!("adapter-foreign-token")).into());
            }
            session
        } else {
            Owned::from_request_parts(parts, app).await?.0
        };
        renew_on_access(&session).await?;
        Ok(Self(session))
    }
}

/// Waits until a tenth of the span has passed, so that not every request writes a record.
async fn renew_on_access(session: &InSession) -> Result<(), Error> {
    let info = session.info();
    if let Some(seconds) = note::<u32>(&info, RENEW_SECONDS) {
        let span = std::time::Duration::from_secs(seconds.into());
        if info.expires_at < Timestamp::now().plus(span.mul_f64(0.9)) {
            session.extend(span.as_secs_f64()).await?;
        }
    }
    Ok(())
}

pub(super) struct Files(pub WorkspaceAccess);

impl FromRequestParts<App> for Files {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let Admitted(session) = Admitted::from_request_parts(parts, app).await?;
        Ok(Self(session.files().await?))
    }
}
