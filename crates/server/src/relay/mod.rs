//! Passes a request to the replica that it belongs to.
//!
//! Each request is first tried here. The service answers `Elsewhere` before it has changed
//! anything, and the request is then sent on as it came, to be authenticated again.

mod replay;
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri, Version, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use fumehood_egress::remove_hop_by_hop;
use fumehood_http::forward::{offer_upgrade, tunnel};
use fumehood_http::{Problem, Relayed, Reroute};
use fumehood_service::{Error, Peer, Service};
use fumehood_types::msg;
use futures_util::{StreamExt, stream};
use hyper::upgrade::OnUpgrade;
use tokio_rustls::TlsAcceptor;

use self::replay::ReplayableBody;

/// On a reply between replicas: nothing was done, so ask again who holds it.
const MISDIRECTED: &str = "fumehood-misdirected";
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);
/// Beyond a lease: the time that a replica may take to drain.
const DRAIN_TIME: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Relay {
    service: Arc<Service>,
    client: tls::Client,
}

impl Relay {
    pub async fn new(service: &Arc<Service>) -> std::io::Result<(Self, TlsAcceptor)> {
        let (client, acceptor) = tls::client_and_acceptor(service).await?;
        let service = Arc::clone(service);
        Ok((Self { service, client }, acceptor))
    }

    /// Losing the lease stops every sandbox, which fails the requests under way in many ways.
    fn blame_lost_lease(&self, response: Response) -> Response {
        match self.service.cluster.require_lease() {
            Err(error) if response.status() >= StatusCode::BAD_REQUEST => {
                ([(header::CONNECTION, "close")], Problem::from(error)).into_response()
            }
            _ => response,
        }
    }

    /// `None` if the peer has done nothing with the request.
    async fn send_to(&self, peer: &Peer, parts: &Parts, body: Body) -> Option<Response> {
        let sent = self.client.request(addressed_to(peer, parts, body)?);
        let mut answer = tokio::select! {
            answer = sent => match answer {
                Ok(answer) => answer,
                Err(error) if error.is_connect() => return None,
                Err(_) => return cut_off(parts),
            },
            () = self.service.cluster.peer_gone(peer) => return cut_off(parts),
        };
        if answer.headers().contains_key(MISDIRECTED) {
            return None;
        }
        let service = Arc::clone(&self.service);
        let peer = peer.clone();
        let gone = async move { service.cluster.peer_gone(&peer).await };
        if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
            let ours = parts.extensions.get::<OnUpgrade>()?.clone();
            let joined = tunnel(ours, hyper::upgrade::on(&mut answer), ());
            tokio::spawn(futures_util::future::select(
                Box::pin(joined),
                Box::pin(gone),
            ));
            return Some(answer.map(|_| Body::empty()));
        }
        answer.headers_mut().remove(header::TRANSFER_ENCODING);
        Some(answer.map(|body| until(Body::new(body), gone)))
    }
}

/// The middleware of a replica's two listeners.
pub(crate) async fn route(State(relay): State<Relay>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let timeout = relay.service.cluster.lease_span().unwrap_or_default() + DRAIN_TIME;
    let (parts, body) = request.into_parts();
    let original = ReplayableBody::new(&parts.headers, body);
    let mut pause = FIRST_PAUSE;
    while let Some(body) = original.play() {
        if let Err(error) = relay.service.cluster.require_lease() {
            return refuse(&parts, error);
        }
        let mut response = next
            .clone()
            .run(Request::from_parts(parts.clone(), body))
            .await;
        let Some(Reroute(peer)) = response.extensions_mut().remove() else {
            return relay.blame_lost_lease(response);
        };
        if parts.extensions.get::<Relayed>().is_some() {
            break;
        }
        if let Some((peer, body)) = peer.zip(original.play())
            && let Some(answer) = relay.send_to(&peer, &parts, body).await
        {
            return answer;
        }
        if started.elapsed() > timeout {
            return response;
        }
        tokio::time::sleep(pause).await;
        pause = LONGEST_PAUSE.min(2 * pause);
    }
    refuse(&parts, Error::Elsewhere(None))
}

/// For a request with which nothing has been done, and whose body may be unread.
fn refuse(parts: &Parts, error: Error) -> Response {
    let is_relayed = parts.extensions.get::<Relayed>().is_some();
    let mark = is_relayed.then_some([(MISDIRECTED, "1")]);
    (mark, [(header::CONNECTION, "close")], Problem::from(error)).into_response()
}

/// A request that only reads is tried again. A port's own server may act on any.
fn cut_off(parts: &Parts) -> Option<Response> {
    let reaches_port = |word| word == "ports" || word == "proxy";
    if parts.method.is_safe() && !parts.uri.path().split('/').any(reaches_port) {
        return None;
    }
    let cause = msg!("api-replica-lost");
    let problem = Problem::from(Error::Unavailable(cause));
    Some(([(header::CONNECTION, "close")], problem).into_response())
}

fn addressed_to(peer: &Peer, parts: &Parts, body: Body) -> Option<Request> {
    let target = Uri::builder()
        .scheme("https")
        .authority(peer.address.to_string());
    let target = target.path_and_query(parts.uri.path_and_query()?.clone());
    let mut request = Request::new(body);
    *request.method_mut() = parts.method.clone();
    *request.version_mut() = Version::HTTP_11;
    *request.uri_mut() = target.build().ok()?;
    let headers = request.headers_mut();
    headers.clone_from(&parts.headers);
    remove_hop_by_hop(headers);
    headers.remove(header::EXPECT);
    offer_upgrade(headers, parts.headers.get(header::UPGRADE).cloned());
    Some(request)
}

/// A body that fails once `end` completes, so that a client is not left waiting on a lost replica.
fn until(body: Body, end: impl Future<Output = ()> + Send + 'static) -> Body {
    if body.is_end_stream() {
        return body;
    }
    let chunks = body.into_data_stream().take_until(Box::pin(end));
    Body::from_stream(stream::unfold(chunks, async |mut chunks| {
        let lost = |()| Err(axum::Error::new("the replica was lost"));
        let next = chunks
            .next()
            .await
            .or_else(|| chunks.take_result().map(lost));
        next.map(|next| (next, chunks))
    }))
}
