//! Passes HTTP, and upgrades such as WebSocket, to a port in a session. What answers is the
//! sandbox's code: it never sees a credential, and its pages never run in this server's origin.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Uri, Version, header};
use axum::response::Response;
use fumehood_egress::remove_hop_by_hop;
use fumehood_service::{Error, InSession};
use fumehood_types::msg;
use futures_util::future::BoxFuture;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode;

use crate::download::confinement;
use crate::problem::Problem;

/// The query belongs to the code's own server, so the user is named in a header, percent-encoded.
pub const USER_HEADER: &str = "fumehood-user";
const ANSWER_TIMEOUT: Duration = Duration::from_mins(2);
/// Scripts may run, but in an origin of their own.
const POLICY: &str = "sandbox allow-scripts allow-forms allow-downloads";

/// Credentials, including those that a gateway in front of Fumehood may add.
const NOT_SENT: [&str; 8] = [
    "authorization",
    "proxy-authorization",
    "cookie",
    "x-api-key",
    "open-sandbox-api-key",
    "x-execd-access-token",
    "referer",
    USER_HEADER,
];
/// A browser or a reverse proxy would apply any other header to Fumehood's whole origin, or obey it.
const RETURNED: [&str; 18] = [
    "accept-ranges",
    "allow",
    "cache-control",
    "content-disposition",
    "content-encoding",
    "content-language",
    "content-length",
    "content-range",
    "content-type",
    "etag",
    "expires",
    "last-modified",
    "location",
    "retry-after",
    "sec-websocket-accept",
    "sec-websocket-extensions",
    "sec-websocket-protocol",
    "vary",
];

/// What a path of the form `/v1/KIND/ID/WORD/PORT/REST` names.
pub struct Destination {
    pub id: String,
    pub port: u16,
    /// The path up to and with the port.
    prefix: String,
    /// What to ask that port for, still encoded as it came.
    target: Uri,
}

impl Destination {
    pub fn of(uri: &Uri) -> Result<Self, Problem> {
        let parts: Vec<_> = uri.path().splitn(7, '/').collect();
        let query = uri.query().map(|query| format!("?{query}"));
        let read = || {
            let port = parts.get(5)?.parse().ok().filter(|port| *port > 0)?;
            let rest = parts.get(6).unwrap_or(&"");
            Some(Self {
                id: parts[3].to_owned(),
                port,
                prefix: format!("{}/{port}", parts[..5].join("/")),
                target: format!("/{rest}{}", query.unwrap_or_default())
                    .parse()
                    .ok()?,
            })
        };
        read().ok_or_else(|| Problem::invalid(msg!("api-port")))
    }

    /// Boxed, so that its callers do not each compile an HTTP client.
    pub fn forward(
        self,
        session: InSession,
        request: Request,
    ) -> BoxFuture<'static, Result<Response, Problem>> {
        Box::pin(self.exchange(session, request))
    }

    async fn exchange(self, session: InSession, mut request: Request) -> Result<Response, Problem> {
        let port = self.port;
        let (stream, share) = session.connect(port).await?;
        let in_use = Arc::new((session, share));
        let _ = stream.set_nodelay(true);

        let our_upgrade = hyper::upgrade::on(&mut request);
        let protocol = request.headers().get(header::UPGRADE).cloned();
        *request.uri_mut() = self.target;
        *request.version_mut() = Version::HTTP_11;
        let headers = request.headers_mut();
        remove_hop_by_hop(headers);
        for name in NOT_SENT {
            headers.remove(name);
        }
        headers.extend(
            HeaderValue::try_from(format!("localhost:{port}")).map(|host| (header::HOST, host)),
        );
        offer_upgrade(headers, protocol.clone());

        let failed = |reason: &dyn std::fmt::Display| {
            Error::PortFailed(msg!("api-port-failed", port, reason))
        };
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream))
            .await
            .map_err(|error| failed(&error))?;
        let held = Arc::clone(&in_use);
        tokio::spawn(async move { (connection.with_upgrades().await, held) });
        let answer = tokio::time::timeout(ANSWER_TIMEOUT, sender.send_request(request)).await;
        let mut answer = answer
            .map_err(|_| failed(&msg!("api-port-silent")))?
            .map_err(|error| failed(&error))?;

        let mut headers = safe_headers(answer.headers(), &self.prefix);
        if answer.status() == StatusCode::SWITCHING_PROTOCOLS {
            offer_upgrade(
                &mut headers,
                Some(protocol.ok_or_else(|| failed(&msg!("api-port-switched")))?),
            );
            tokio::spawn(tunnel(our_upgrade, hyper::upgrade::on(&mut answer), in_use));
        }
        let status = answer.status();
        let mut response = Response::new(Body::new(answer.into_body()));
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    }
}

pub fn offer_upgrade(headers: &mut HeaderMap, protocol: Option<HeaderValue>) {
    if let Some(protocol) = protocol {
        headers.insert(header::CONNECTION, HeaderValue::from_static("upgrade"));
        headers.insert(header::UPGRADE, protocol);
    }
}

fn safe_headers(given: &HeaderMap, prefix: &str) -> HeaderMap {
    let is_returned = |name: &HeaderName| RETURNED.contains(&name.as_str());
    let mut headers: HeaderMap = given
        .iter()
        .filter(|(name, _)| is_returned(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    // A client would follow a redirect to Fumehood's own routes with its key, so one must stay here.
    if let Some(location) = headers.remove(header::LOCATION) {
        headers.extend(
            location
                .to_str()
                .ok()
                .and_then(|location| within(prefix, location))
                .map(|value| (header::LOCATION, value)),
        );
    }
    headers.extend(confinement(POLICY));
    headers
}

/// `None` for a location that is not a plain path on the same port.
fn within(prefix: &str, location: &str) -> Option<HeaderValue> {
    let own_origin = format!("http://localhost:{}", prefix.rsplit('/').next()?);
    let location = location.strip_prefix(&own_origin).unwrap_or(location);
    let path = percent_decode(location.split(['?', '#']).next()?.as_bytes()).decode_utf8_lossy();
    let is_plain = path.starts_with('/')
        && !path.starts_with("//")
        && !path.contains("..")
        && !path.contains(['\\', '\t']);
    is_plain.then(|| format!("{prefix}{location}").try_into().ok())?
}

/// `_in_use` is held for as long as it lasts.
pub async fn tunnel(ours: OnUpgrade, theirs: OnUpgrade, _in_use: impl Send) {
    if let Ok((ours, theirs)) = tokio::try_join!(ours, theirs) {
        let (mut from_client, mut to_client) = tokio::io::split(TokioIo::new(ours));
        let (mut from_port, mut to_port) = tokio::io::split(TokioIo::new(theirs));
        // Either side's end is the end, so a silent client cannot outlast the session.
        tokio::select! {
            _ = tokio::io::copy(&mut from_client, &mut to_port) => {}
            _ = tokio::io::copy(&mut from_port, &mut to_client) => {}
        }
    }
}
