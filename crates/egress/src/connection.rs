//! One connection from the sandbox, and where each request on it is meant to go.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use fumehood_policy::network::{Host, Origin, Refusal};
use fumehood_types::msg;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{CONNECTION, EXPECT, HOST, HeaderValue};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::body::{Outgoing, text};
use crate::exchange::Exchange;
use crate::link::Link;
use crate::stop::Stop;
use crate::tunnel::Tunnel;
use crate::{Door, Gateway, Stream};

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// Also how long a connection may be idle.
const WAIT_FOR_HEAD: Duration = Duration::from_secs(30);
const LONGEST_DISCARD: Duration = Duration::from_secs(2);

/// What a connection's requests are addressed to.
pub(crate) enum Destination {
    Door(Door),
    /// The host of an earlier CONNECT.
    Connected(Origin),
}

pub(crate) struct Connection {
    pub gateway: Arc<Gateway>,
    pub destination: Destination,
    /// The way to the last request's host, kept for the next.
    pub link: Mutex<Option<Link>>,
    /// Cancelled when a body has taken too long, even if the code is not sending or reading it.
    pub overdue: CancellationToken,
    /// The answer to every request, on a connection that may carry none.
    barred: Option<Refusal>,
    tunnel: Mutex<Option<(OnUpgrade, Tunnel)>>,
}

impl Connection {
    pub async fn serve(
        gateway: Arc<Gateway>,
        stream: Box<dyn Stream>,
        door: Door,
        barred: Option<Refusal>,
    ) {
        let outer = Self::new(Arc::clone(&gateway), Destination::Door(door), barred);
        if let Some((upgrade, tunnel)) = outer.answer_all(stream).await
            && let Ok(upgraded) = upgrade.await
            && let Some((origin, stream)) = tunnel.run(TokioIo::new(upgraded)).await
        {
            let inner = Self::new(gateway, Destination::Connected(origin), None);
            inner.answer_all(stream).await;
        }
    }

    fn new(gateway: Arc<Gateway>, destination: Destination, barred: Option<Refusal>) -> Arc<Self> {
        Arc::new(Self {
            gateway,
            destination,
            link: Mutex::default(),
            overdue: CancellationToken::new(),
            barred,
            tunnel: Mutex::default(),
        })
    }

    /// Returns the tunnel that the connection has become, if any.
    async fn answer_all(self: Arc<Self>, stream: Box<dyn Stream>) -> Option<(OnUpgrade, Tunnel)> {
        let this = Arc::clone(&self);
        let service = service_fn(move |request| {
            let this = Arc::clone(&this);
            async move { Ok::<_, Infallible>(this.answer(request).await) }
        });
        let serving = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(WAIT_FOR_HEAD)
            .max_buf_size(MAX_HEAD_BYTES)
            .keep_alive(self.barred.is_none())
            .preserve_header_case(true)
            .title_case_headers(true)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades();
        // Unboxed, the compiler cannot tell that it is `Send`.
        let serving: Pin<Box<dyn Future<Output = _> + Send>> = Box::pin(serving);
        self.overdue.run_until_cancelled(serving).await?.ok()?;
        self.tunnel.lock().take()
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Outgoing> {
        let exchange = Exchange::begin(&self.gateway, request.method());
        let (head, body) = request.into_parts();
        let holds_body_back = head.headers.contains_key(EXPECT);
        let mut body = Some(body);
        let answered = exchange.attempt(self.route(head, &mut body, &exchange));
        let mut response = answered.await.unwrap_or_else(|stop| stop.response());
        // Left idle in the client's pool, it would keep another connection waiting.
        if self.gateway.is_full() && self.tunnel.lock().is_none() {
            let close = HeaderValue::from_static("close");
            response.headers_mut().insert(CONNECTION, close);
        }
        exchange.note(|entry| entry.status = Some(response.status().as_u16()));
        // Most clients read no answer until they have sent everything.
        if let Some(mut unsent) = body.filter(|_| !holds_body_back) {
            let discard = async { while let Some(Ok(_)) = unsent.frame().await {} };
            timeout(LONGEST_DISCARD, discard).await.ok();
        }
        response
    }

    async fn route(
        &self,
        mut head: Parts,
        body: &mut Option<Incoming>,
        exchange: &Arc<Exchange>,
    ) -> Result<Response<Outgoing>, Stop> {
        let origin = self.origin_of(&head)?;
        let is_connect = head.method == Method::CONNECT;
        exchange.note_target(&origin, (!is_connect).then(|| head.uri.path()));
        if let Some(refusal) = &self.barred {
            return Err(refusal.clone().into());
        }
        if !is_connect {
            return self.forward(&origin, head, body, exchange).await;
        }
        let upgrade = head.extensions.remove::<OnUpgrade>();
        let (Destination::Door(Door::Proxy), Some(upgrade)) = (&self.destination, upgrade) else {
            return Err(Stop::Malformed(msg!("network-no-connect")));
        };
        let tunnel = Tunnel::open(origin, Arc::clone(exchange)).await?;
        *self.tunnel.lock() = Some((upgrade, tunnel));
        Ok(Response::new(text(String::new())))
    }

    /// Only the proxy's door lets a request choose. The `Host` that goes out is always made from this.
    fn origin_of(&self, head: &Parts) -> Result<Origin, Stop> {
        match (&self.destination, &self.gateway.rules.service) {
            (Destination::Connected(origin), _) => Ok(origin.clone()),
            (Destination::Door(Door::Service), Some(service)) => Ok(service.inside.clone()),
            (Destination::Door(Door::Service), None) => {
                Err(Stop::Malformed(msg!("network-no-service")))
            }
            (Destination::Door(Door::Proxy), _) => {
                named_origin(head).ok_or(Stop::Malformed(msg!("network-no-target")))
            }
        }
    }
}

fn named_origin(head: &Parts) -> Option<Origin> {
    let is_tls = match head.uri.scheme_str() {
        None => head.method == Method::CONNECT,
        Some("http") => false,
        Some("https") => true,
        Some(_) => return None,
    };
    let authority = match head.uri.authority() {
        Some(authority) => authority.clone(),
        None => Authority::try_from(head.headers.get(HOST)?.as_bytes()).ok()?,
    };
    // `Authority::port` takes a port that is out of range for none at all.
    let host_and_port = authority.as_str().rsplit('@').next()?;
    let port = match host_and_port.strip_prefix(authority.host())? {
        "" | ":" => Origin::default_port(is_tls),
        port => port.strip_prefix(':')?.parse().ok()?,
    };
    let host = Host::parse(authority.host())?;
    Some(Origin { is_tls, host, port })
}
