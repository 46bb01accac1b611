//! Whom a request acts for, and in which sandbox. No message here repeats an id or a token.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_http::{App, JsonBody, Query, Segment, header_text};
use fumehood_service::{Caller, Error, InSession, Pass};
use serde::de::DeserializeOwned;

use super::description::Notes;
use super::failure::Failure;
use super::state::{SandboxState, SandboxStates};
use super::{PROTOCOL, USER, lifecycle};

const ENVD_PORT: &str = "49983";
const INTERPRETER_PORT: &str = "49999";

pub(super) struct ApiKey(pub Caller);

impl FromRequestParts<App> for ApiKey {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let secret = header_text(&parts.headers, "x-api-key")
            .ok_or_else(|| Failure::unauthorized("send the key as `X-API-Key`"))?;
        let mut caller = app.access.authenticate(secret).await;
        // Some clients refuse a key that does not look like E2B's.
        if let (Err(Error::Unauthorized), Some(digits)) = (&caller, secret.strip_prefix("e2b_")) {
            caller = app.access.authenticate(&format!("fh_{digits}")).await;
        }
        Ok(Self(caller?))
    }
}

/// The sandbox that the path names, for the key that the request carries.
pub(super) struct Owned(pub Sandbox);

impl FromRequestParts<App> for Owned {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let ApiKey(caller) = ApiKey::from_request_parts(parts, app).await?;
        let Segment(alias) = Segment::from_request_parts(parts, app).await?;
        let session = app
            .sessions
            .aliased_session(&caller, PROTOCOL, &alias)
            .await?;
        Ok(Self(Sandbox::new(session, parts)))
    }
}

/// As an extractor: the running sandbox whose access token the request carries.
pub(super) struct Sandbox {
    pub session: InSession,
    pub state: Arc<SandboxState>,
}

impl Sandbox {
    pub fn new(session: InSession, parts: &Parts) -> Self {
        let states = parts.extensions.get::<Arc<SandboxStates>>();
        Self {
            state: states.map(|all| all.of(&session)).unwrap_or_default(),
            session,
        }
    }

    async fn find(parts: &Parts, app: &App, takes_id_alone: bool) -> Result<Self, Failure> {
        let given = |names: [&str; 2]| {
            names
                .iter()
                .find_map(|name| header_text(&parts.headers, *name))
        };
        let alias = given(["e2b-sandbox-id", "novita-sandbox-id"]);
        let token = given(["x-access-token", "e2b-traffic-access-token"]);
        let port = given(["e2b-sandbox-port", "novita-sandbox-port"]);
        if port.is_some_and(|port| ![ENVD_PORT, INTERPRETER_PORT].contains(&port)) {
            return Err(Failure::unsupported(
                "reaching a sandbox's ports this way. Use /v1/sessions/{id}/ports",
            ));
        }
        check_user(basic_user(&parts.headers).as_deref())?;
        let refused = || Failure::unauthorized("the sandbox's access token is missing or wrong");
        let (kind, pass) = match (alias, token) {
            (Some(alias), _) => (Pass::Alias, alias),
            (None, Some(token)) => (Pass::Token, token),
            (None, None) => return Err(refused()),
        };
        let session = match app.sessions.session_by_pass(PROTOCOL, kind, pass).await {
            Err(Error::NotFound(_)) => return Err(Failure::gone("it has ended, or never was")),
            found => found?,
        };
        let is_admitted = match token {
            Some(token) => session.has_token(token),
            None => takes_id_alone && !Notes::of(&session.info()).is_private,
        };
        if !is_admitted {
            return Err(refused());
        }
        Self::new(session, parts).awake().await
    }

    /// Refuses a paused sandbox, unless traffic is to resume it.
    pub async fn awake(self) -> Result<Self, Failure> {
        if self.session.is_paused() {
            let notes = Notes::of(&self.session.info());
            if !notes.resumes_itself || notes.drops_memory {
                return Err(Failure::gone("it is paused. Connect to it to resume it"));
            }
            let seconds = notes.timeout.max(lifecycle::DEFAULT_TIMEOUT);
            lifecycle::resume(&self, seconds, false).await?;
        }
        Ok(self)
    }
}

impl FromRequestParts<App> for Sandbox {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        Self::find(parts, app, false).await
    }
}

/// For the calls that E2B's clients make without the token.
pub(super) struct ById(pub Sandbox);

impl FromRequestParts<App> for ById {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        Sandbox::find(parts, app, true).await.map(Self)
    }
}

fn basic_user(headers: &HeaderMap) -> Option<String> {
    let encoded = header_text(headers, header::AUTHORIZATION)?.strip_prefix("Basic ")?;
    let decoded = BASE64_STANDARD.decode(encoded).ok()?;
    Some(String::from_utf8_lossy(&decoded).split(':').next()?.into())
}

pub(super) fn check_user(name: Option<&str>) -> Result<(), Failure> {
    match name {
        None | Some("" | USER) => Ok(()),
        Some(_) => Err(Failure::unsupported(
            "acting as root or another user. A sandbox has only `user`, so leave the option out",
        )),
    }
}

/// A JSON body, with errors in E2B's form.
pub(super) struct Fields<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Fields<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        Ok(Self(JsonBody::<T>::from_request(request, app).await?.0))
    }
}

/// A query, likewise.
pub(super) struct Parameters<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Parameters<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        Ok(Self(Query::<T>::from_request_parts(parts, app).await?.0))
    }
}
