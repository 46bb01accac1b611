//! Listens, joins the front doors' routes, and passes requests between replicas.

mod connections;
mod console;
pub mod logs;
mod relay;

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::HttpBody;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use fumehood_analyst::Analyst;
use fumehood_compat::CompatSettings;
use fumehood_http::{App, Problem, Relayed, Reroute, mark_if_rerouted};
use fumehood_service::Service;
use fumehood_service::approvals::while_client_waits;
use fumehood_types::{VIA_HEADER, msg};
use futures_util::future::LocalBoxFuture;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub struct Listeners {
    pub clients: TcpListener,
    /// `None` on a single machine.
    pub replicas: Option<TcpListener>,
}

/// Serves until `stop` is cancelled, and then briefly lets replies under way finish.
/// Boxed, so that the binary does not compile the server again.
pub fn serve(
    listeners: Listeners,
    service: Arc<Service>,
    analyst: Arc<Analyst>,
    compat: CompatSettings,
    public_url: Option<&str>,
    stop: CancellationToken,
) -> LocalBoxFuture<'static, std::io::Result<()>> {
    let app = App {
        service,
        public_url: public_url.map(|url| url.trim_end_matches('/').into()),
    };
    Box::pin(async move {
        let address = listeners.clients.local_addr()?.ip();
        let router = fumehood_api::routes(analyst)?
            .route("/mcp", fumehood_mcp::route(address, &app, &stop))
            .merge(console::routes())
            .merge(fumehood_compat::routes(compat));
        listen(listeners, router, app, stop).await
    })
}

async fn listen(
    listeners: Listeners,
    router: Router<App>,
    app: App,
    stop: CancellationToken,
) -> std::io::Result<()> {
    let router = router
        .fallback(async || Problem::no_route())
        .method_not_allowed_fallback(async || Problem::method_not_allowed())
        .layer(middleware::from_fn(fumehood_api::keep_private))
        .layer(middleware::from_fn_with_state(
            app.clone(),
            run_to_completion,
        ))
        .layer(middleware::from_fn(fumehood_mcp::notice_hang_up))
        .with_state(app.clone());
    let Some(replicas) = listeners.replicas else {
        connections::serve(listeners.clients, None, router, stop).await;
        return Ok(());
    };
    let (relay, tls) = relay::Relay::new(&app.service).await?;
    let router = router.layer(middleware::from_fn_with_state(relay, relay::route));
    let inner = router.clone().layer(axum::Extension(Relayed));
    tokio::join!(
        connections::serve(listeners.clients, None, router, stop.clone()),
        connections::serve(replicas, Some(tls), inner, stop),
    );
    Ok(())
}

/// Runs each request as a task of its own, so that a client who hangs up cannot stop it halfway
/// through a change, and counts it.
async fn run_to_completion(State(app): State<App>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let method = request.method().clone();
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let has_body = !request.body().is_end_stream();
    let left = CancellationToken::new();
    let _waiting = left.clone().drop_guard();
    let answer = async move {
        if request.headers().contains_key(VIA_HEADER) {
            return Problem::new(StatusCode::FORBIDDEN, "forbidden", msg!("api-from-sandbox"))
                .into_response();
        }
        mark_if_rerouted(next.run(request)).await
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
    if response.extensions().get::<Reroute>().is_some() {
        return response;
    }
    // The pattern rather than the path, which may hold a signed link or a user's id.
    let route = matched.as_ref().map_or("unmatched", MatchedPath::as_str);
    let status = response.status().as_u16();
    app.metrics.count_request(route, status);
    tracing::debug!(%method, route, status, duration_ms = started.elapsed().as_millis(), "request answered");
    response
}
