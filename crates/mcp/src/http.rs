//! Streamable HTTP at `/mcp`.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, post};
use fumehood_http::{App, JsonBody, KeyOnly, Problem, Query, Relayed};
use fumehood_service::{Caller, Error};
use fumehood_toolkit::{Toolkit, ToolkitOptions};
use fumehood_types::msg;
use futures_util::FutureExt;
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use super::handler::Handler;
use super::origin::OriginCheck;
use super::suspended::Suspended;

const SESSION_HEADER: &str = "mcp-session-id";
const MAX_SESSIONS: usize = 1024;
const MAX_SESSIONS_OF_A_KEY: usize = 128;
/// For a client that has neither a request nor a stream open.
const SESSION_IDLE_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct McpQuery {
    user: Option<String>,
    conversation: Option<String>,
    profile: Option<String>,
    template: Option<String>,
    max_characters: Option<usize>,
}

struct Endpoint {
    origins: OriginCheck,
    config: StreamableHttpServerConfig,
    manager: Arc<LocalSessionManager>,
    /// Each is kept alive by the handler that serves it.
    sessions: Mutex<Vec<Weak<Session>>>,
    by_id: Mutex<HashMap<Vec<u8>, Weak<Session>>>,
    suspended: Arc<Suspended>,
}

/// A protocol session, which belongs to the key and the query that opened it.
pub(super) struct Session {
    toolkit: Arc<Toolkit>,
    query: McpQuery,
}

impl Session {
    fn belongs_to(&self, caller: &Caller) -> bool {
        self.toolkit.caller().key_id() == caller.key_id()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.query.conversation.is_none()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let toolkit = Arc::clone(&self.toolkit);
            // A sandbox that cannot be deleted now expires later.
            runtime.spawn(async move { toolkit.close().await });
        }
    }
}

pub fn route(address: IpAddr, app: &App, stop: &CancellationToken) -> MethodRouter<App> {
    let mut manager = LocalSessionManager::default();
    manager.session_config.keep_alive = Some(SESSION_IDLE_TIMEOUT);
    let endpoint = Arc::new(Endpoint {
        origins: OriginCheck::new(address, app.public_url.as_deref()),
        config: StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(super::MAX_MESSAGE_BYTES)
            .with_cancellation_token(stop.child_token()),
        manager: Arc::new(manager),
        sessions: Mutex::default(),
        by_id: Mutex::default(),
        suspended: Arc::default(),
    });
    let answer = move |State(app): State<App>, request: Request| async move {
        endpoint.answer(&app, request).await
    };
    post(answer.clone()).get(answer.clone()).delete(answer)
}

impl Endpoint {
    async fn answer(&self, app: &App, request: Request) -> Result<Response, Problem> {
        let (mut parts, body) = request.into_parts();
        self.origins.check(&parts.headers)?;
        let KeyOnly(caller) = KeyOnly::from_request_parts(&mut parts, app).await?;
        let Query(query) = Query::<McpQuery>::from_request_parts(&mut parts, app).await?;
        if let Some(instance) = take_instance(&mut parts.headers) {
            app.cluster.defer_to(&instance).await?;
        }
        let known = session_id(&parts.headers)
            .map(|id| self.find(id, &caller, &query))
            .transpose()?;
        let (body, is_handshake) = read(&parts, body).await?;

        let prefers_sessions = query.conversation.is_none();
        let (toolkit, session) = if let Some(session) = known {
            (Arc::clone(&session.toolkit), Some(session))
        } else {
            let toolkit = open_toolkit(app, &caller, query.clone(), is_handshake).await?;
            // A session without a conversation of the client's can begin anywhere.
            if !(is_handshake && prefers_sessions) {
                toolkit
                    .require_home(parts.extensions.get::<Relayed>().is_some())
                    .await?;
            }
            let session = is_handshake.then(|| self.admit(&toolkit, query));
            (toolkit, session.transpose()?)
        };
        let handler = Handler {
            toolkit: std::future::ready(Ok(toolkit)).boxed().shared(),
            suspended: Arc::clone(&self.suspended),
            prefers_sessions,
            session: session.clone(),
        };
        let mut response = StreamableHttpService::new(
            move || Ok(handler.clone()),
            Arc::clone(&self.manager),
            self.config.clone(),
        )
        .handle(Request::from_parts(parts, body))
        .await;
        if let Some((id, session)) = session_id(response.headers()).zip(session) {
            let mut by_id = self.by_id.lock();
            by_id.retain(|_, session| session.strong_count() > 0);
            by_id.insert(id.to_vec(), Arc::downgrade(&session));
        }
        add_instance(response.headers_mut(), app.cluster.instance());
        Ok(response.into_response())
    }

    fn find(&self, id: &[u8], caller: &Caller, query: &McpQuery) -> Result<Arc<Session>, Error> {
        let found = self.by_id.lock().get(id).and_then(Weak::upgrade);
        found
            .filter(|session| session.belongs_to(caller) && session.query == *query)
            .ok_or_else(|| Error::NotFound(msg!("api-no-mcp-session")))
    }

    fn admit(&self, toolkit: &Arc<Toolkit>, query: McpQuery) -> Result<Arc<Session>, Problem> {
        let mut sessions = self.sessions.lock();
        sessions.retain(|session| session.strong_count() > 0);
        let others = sessions.iter().filter_map(Weak::upgrade);
        let of_key = others.filter(|other| other.belongs_to(toolkit.caller()));
        for (scope, count, most) in [
            (msg!("common-key"), of_key.count(), MAX_SESSIONS_OF_A_KEY),
            (msg!("common-server"), sessions.len(), MAX_SESSIONS),
        ] {
            if count >= most {
                let detail = msg!("api-mcp-session-limit", scope, most);
                return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "busy", detail));
            }
        }
        let toolkit = Arc::clone(toolkit);
        let session = Arc::new(Session { toolkit, query });
        sessions.push(Arc::downgrade(&session));
        Ok(session)
    }
}

fn session_id(headers: &HeaderMap) -> Option<&[u8]> {
    Some(headers.get(SESSION_HEADER)?.as_bytes())
}

/// A client's id is `INSTANCE.SESSION`, so that any replica can tell which one has the session.
fn add_instance(headers: &mut HeaderMap, instance: &str) {
    let whole = session_id(headers).map(|id| [instance.as_bytes(), b".", id].concat());
    if let Some(whole) = whole.and_then(|whole| HeaderValue::from_bytes(&whole).ok()) {
        headers.insert(SESSION_HEADER, whole);
    }
}

fn take_instance(headers: &mut HeaderMap) -> Option<String> {
    let (instance, id) = headers
        .get(SESSION_HEADER)?
        .to_str()
        .ok()?
        .split_once('.')?;
    let instance = instance.to_owned();
    let id = id.parse().ok()?;
    headers.insert(SESSION_HEADER, id);
    Some(instance)
}

async fn open_toolkit(
    app: &App,
    caller: &Caller,
    query: McpQuery,
    has_session: bool,
) -> Result<Arc<Toolkit>, Error> {
    // With no session to tell them apart, a key's clients share one conversation.
    let shared = (!has_session).then(|| format!("mcp-{}", caller.key_id()));
    let options = super::toolkit_options(ToolkitOptions {
        user: query.user,
        conversation: query.conversation.or(shared),
        profile: query.profile,
        template: query.template,
        max_characters: query.max_characters,
        ..ToolkitOptions::default()
    });
    Toolkit::new(&app.service, caller, options).await
}

/// The body, within the API's limits on size and silence, and whether it opens a session.
async fn read(parts: &Parts, body: Body) -> Result<(Body, bool), Problem> {
    #[derive(Deserialize)]
    struct Message {
        method: String,
    }
    if parts.method != Method::POST {
        return Ok((Body::empty(), false));
    }
    let request = Request::from_parts(parts.clone(), body);
    let JsonBody(json) = JsonBody::<Box<RawValue>>::from_request(request, &()).await?;
    let is_handshake = serde_json::from_str::<Message>(json.get())
        .is_ok_and(|message| message.method == "initialize");
    Ok((String::from(Box::<str>::from(json)).into(), is_handshake))
}

/// Cancelled when the client hangs up before its response has begun.
#[derive(Clone)]
pub(super) struct HangUp(CancellationToken);

impl HangUp {
    pub fn of(context: &RequestContext<RoleServer>) -> Option<CancellationToken> {
        let parts = context.extensions.get::<Parts>()?;
        Some(parts.extensions.get::<Self>()?.0.clone())
    }
}

/// Goes outside the layer that sees each request through, which would hide a hang-up.
pub async fn notice_hang_up(mut request: Request, next: Next) -> Response {
    if request.uri().path() != "/mcp" {
        return next.run(request).await;
    }
    let token = CancellationToken::new();
    request.extensions_mut().insert(HangUp(token.clone()));
    let guard = token.drop_guard();
    let response = next.run(request).await;
    guard.disarm();
    response
}
