//! An HTTP connection to the host of a request.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use fumehood_policy::network::{Origin, Permit, Range};
use fumehood_types::msg;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{HeaderValue, PROXY_AUTHORIZATION};
use hyper::http::request::Parts;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::body::Metered;
use crate::dial::{self, Purpose};
use crate::exchange::Exchange;
use crate::stop::Stop;

const MAX_HEAD_BYTES: usize = 128 * 1024;
/// Less than servers keep an idle connection, so that no request meets one that is closing.
const REUSE_WITHIN: Duration = Duration::from_secs(1);

pub(crate) struct Link {
    origin: Origin,
    /// What its address was judged by.
    private_ranges: Vec<Range>,
    pub dialled: Option<IpAddr>,
    /// Set if an upstream proxy reads the requests.
    relay: Option<Relay>,
    sender: SendRequest<Metered>,
    answered: Instant,
    _driver: AbortOnDropHandle<hyper::Result<()>>,
}

pub(crate) struct Relay {
    pub authorization: Option<HeaderValue>,
}

impl Link {
    pub async fn open(permit: &Permit<'_>, exchange: &Exchange) -> Result<Self, Stop> {
        let origin = &permit.origin;
        let purpose = match permit.service {
            Some(_) => Purpose::Service,
            None => Purpose::Request,
        };
        let mut dialled = dial::dial(origin, &permit.private_ranges, purpose, exchange).await?;
        if origin.is_tls {
            let secured = exchange.gateway.trust.secure(&origin.host, dialled.stream);
            let failed = |error| Stop::failed(msg!("network-tls-with-host"), error);
            dialled.stream = secured.await.map_err(failed)?;
        }
        let (sender, driver) = http1::Builder::new()
            .preserve_header_case(true)
            .title_case_headers(true)
            .max_buf_size(MAX_HEAD_BYTES)
            .handshake(TokioIo::new(dialled.stream))
            .await
            .map_err(|error| Stop::failed(msg!("network-reach-host"), error))?;
        Ok(Self {
            origin: origin.clone(),
            private_ranges: permit.private_ranges.clone(),
            dialled: dialled.address,
            relay: dialled.relay,
            sender,
            answered: Instant::now(),
            _driver: AbortOnDropHandle::new(tokio::spawn(driver)),
        })
    }

    pub async fn is_ready_for(&mut self, permit: &Permit<'_>) -> bool {
        self.origin == permit.origin
            && self.private_ranges == permit.private_ranges
            && self.answered.elapsed() < REUSE_WITHIN
            && matches!(timeout(REUSE_WITHIN, self.sender.ready()).await, Ok(Ok(())))
    }

    /// Gives a request its target, in the form that the other end expects.
    pub fn address(&self, head: &mut Parts, path: &str) -> Result<(), Stop> {
        let mut target = match &self.relay {
            Some(_) => format!("{}{path}", self.origin),
            None => path.to_owned(),
        };
        if let Some(query) = head.uri.query() {
            target.extend(["?", query]);
        }
        let invalid = |_| Stop::Malformed(msg!("network-invalid-url"));
        head.uri = target.parse().map_err(invalid)?;
        if let Some(Relay {
            authorization: Some(value),
        }) = &self.relay
        {
            head.headers.insert(PROXY_AUTHORIZATION, value.clone());
        }
        Ok(())
    }

    /// A proxy may repeat a request's headers, in an error page or in answer to TRACE.
    pub fn relay_credentials(&self) -> Option<String> {
        let header = self.relay.as_ref()?.authorization.as_ref()?.to_str().ok()?;
        Some(header.split_once(' ')?.1.to_owned())
    }

    pub async fn send(&mut self, request: Request<Metered>) -> Result<Response<Incoming>, Stop> {
        let response = self.sender.send_request(request).await;
        self.answered = Instant::now();
        response.map_err(|error| {
            Stop::failed(
                msg!("network-get-response"),
                error.source().unwrap_or(&error),
            )
        })
    }
}
