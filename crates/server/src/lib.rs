//! The HTTP front door. It translates, and holds no rules.

mod api;
mod compat;
mod connections;
mod console;
mod download;
mod extract;
mod forward;
pub mod mcp;
mod openapi;
mod problem;
mod relay;

use std::sync::Arc;
use std::time::Instant;

use axum::body::HttpBody;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bytes::Bytes;
use fumehood_analyst::Analyst;
use fumehood_service::Service;
use fumehood_service::approvals::while_client_waits;
use fumehood_types::{VIA_HEADER, msg};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use crate::compat::CompatSettings;
pub use crate::console::sign_in_url;
use crate::problem::Problem;

#[derive(Clone)]
struct App {
    service: Arc<Service>,
    analyst: Arc<Analyst>,
    compat: Arc<CompatSettings>,
    /// How browsers reach this server, if not by the `Host` that a client sends.
    public_url: Option<Arc<str>>,
}

impl App {
    /// Where a link that this request asks for begins.
    fn base_url(&self, headers: &HeaderMap) -> String {
        let host = || {
            Some(format!(
                "http://{}",
                headers.get(header::HOST)?.to_str().ok()?
            ))
        };
        let public = self.public_url.as_deref().map(str::to_owned);
        public.or_else(host).unwrap_or_default()
    }
}

pub struct Listeners {
    pub clients: TcpListener,
    /// `None` on a single machine.
    pub replicas: Option<TcpListener>,
}

/// Serves until `stop` is cancelled, and then briefly lets replies under way finish.
pub async fn serve(
    listeners: Listeners,
    service: Arc<Service>,
    analyst: Arc<Analyst>,
    compat: CompatSettings,
    public_url: Option<&str>,
    stop: CancellationToken,
) -> std::io::Result<()> {
    let app = App {
        service,
        analyst,
        compat: Arc::new(compat),
        public_url: public_url.map(|url| url.trim_end_matches('/').into()),
    };
    let (router, document) = api::routes().split_for_parts();
    let document = Bytes::from(openapi::complete(document)?);
    let router = router
        .route(
            "/openapi.json",
            get(async || ([("content-type", "application/json")], document)),
        )
        .route(
            "/mcp",
            mcp::route(listeners.clients.local_addr()?.ip(), &app, &stop),
        )
        .merge(console::routes())
        .merge(compat::routes())
        .fallback(async || Problem::no_route())
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                msg!("api-wrong-method"),
            )
        })
        .layer(middleware::from_fn(console::cookie::keep_private))
        .layer(middleware::from_fn_with_state(app.clone(), see_through))
        .layer(middleware::from_fn(mcp::notice_hang_up))
        .with_state(app.clone());
    let Some(replicas) = listeners.replicas else {
        connections::serve(listeners.clients, None, router, stop).await;
        return Ok(());
    };
    let (relay, tls) = relay::Relay::new(&app.service).await?;
    let router = router.layer(middleware::from_fn_with_state(relay, relay::route));
    let inner = router.clone().layer(axum::Extension(relay::PassedOn));
    tokio::join!(
        connections::serve(listeners.clients, None, router, stop.clone()),
        connections::serve(replicas, Some(tls), inner, stop),
    );
    Ok(())
}

/// Runs each request as a task of its own, so that a client who hangs up cannot stop it halfway
/// through a change, and counts it.
async fn see_through(State(app): State<App>, request: Request, next: Next) -> Response {
    let (started, method) = (Instant::now(), request.method().clone());
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let has_body = !request.body().is_end_stream();
    let left = CancellationToken::new();
    let _waiting = left.clone().drop_guard();
    let answer = async move {
        if request.headers().contains_key(VIA_HEADER) {
            return Problem::new(StatusCode::FORBIDDEN, "forbidden", msg!("api-from-sandbox"))
                .into_response();
        }
        relay::watching_for_detour(next.run(request)).await
    };
    let mut response = tokio::spawn(while_client_waits(left, answer))
        .await
        .unwrap_or_else(|_| {
            Problem::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "internal",
                msg!("api-panicked"),
            )
            .into_response()
        });
    // A refusal may come before the body is read, and then the connection cannot be used again.
    if has_body && !response.status().is_success() {
        response
            .headers_mut()
            .insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    // The replica that answers it counts it.
    if response.extensions().get::<relay::Detour>().is_some() {
        return response;
    }
    // The pattern rather than the path, which may hold a signed link or a user's id.
    let (route, status) = (
        matched.as_ref().map_or("unmatched", MatchedPath::as_str),
        response.status().as_u16(),
    );
    app.service.metrics.count_request(route, status);
    tracing::debug!(%method, route, status, duration_ms = started.elapsed().as_millis(), "request answered");
    response
}
