//! The only place that connects to anything. A name is resolved once, and what was checked is dialled.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use fumehood_policy::network::{Host, Origin, Range, Upstream};
use fumehood_types::{Message, msg};
use http_body_util::Empty;
use hyper::Request;
use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper_util::rt::TokioIo;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::exchange::Exchange;
use crate::link::Relay;
use crate::resolve::resolve;
use crate::stop::Stop;
use crate::{Gateway, Stream, own, secrets};

const MAX_ADDRESSES_TRIED: usize = 4;
const WAIT_FOR_ADDRESS: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Tunnel,
    Request,
    /// The operator chose this target, so it may be private, and is dialled directly.
    Service,
}

pub(crate) struct Dialled {
    pub stream: Box<dyn Stream>,
    /// Unknown if an upstream proxy resolved the name.
    pub address: Option<IpAddr>,
    pub relay: Option<Relay>,
}

pub(crate) async fn dial(
    origin: &Origin,
    private_ranges: &[Range],
    purpose: Purpose,
    exchange: &Exchange,
) -> Result<Dialled, Stop> {
    let gateway = &exchange.gateway;
    let upstream = gateway.rules.route.upstream_for(&origin.host);
    let upstream = upstream.filter(|_| purpose != Purpose::Service);
    let resolving_upstream = upstream.filter(|upstream| upstream.resolves_names);
    own::refuse_by_name(gateway, origin)?;
    if purpose != Purpose::Service {
        gateway.filter().judge_name(origin)?;
    }
    let addresses = match resolve(gateway, &origin.host).await {
        Ok(addresses) => check(addresses, origin, private_ranges, purpose, exchange).await?,
        Err(_) if resolving_upstream.is_some() => Vec::new(),
        Err(error) => return Err(Stop::failed(msg!("network-resolve", origin.host), error)),
    };
    if let Some(upstream) = resolving_upstream {
        if addresses.is_empty() {
            gateway.filter().judge(origin, None)?;
        }
        return dial_by_name(gateway, upstream, origin, purpose).await;
    }
    let mut failure = Stop::Failed(msg!("network-no-address", origin.host));
    for address in addresses.into_iter().take(MAX_ADDRESSES_TRIED) {
        exchange.note_address(Some(address));
        let stream = match upstream {
            Some(upstream) => tunnel(gateway, upstream, &Host::Address(address), origin.port).await,
            None => (connect(gateway, address, origin.port).await)
                .map_err(|error| Stop::failed(msg!("network-reach-host"), error)),
        };
        match stream {
            Ok(stream) => {
                return Ok(Dialled {
                    stream,
                    address: Some(address),
                    relay: None,
                });
            }
            Err(stop) => failure = stop,
        }
    }
    Err(failure)
}

/// Keeps the addresses that may be dialled, or says why there is none.
async fn check(
    mut addresses: Vec<IpAddr>,
    origin: &Origin,
    private_ranges: &[Range],
    purpose: Purpose,
    exchange: &Exchange,
) -> Result<Vec<IpAddr>, Stop> {
    let gateway = &exchange.gateway;
    let first = addresses.first().copied();
    exchange.note_address(first);
    own::refuse_by_address(gateway, &addresses, origin.port).await?;
    if purpose != Purpose::Service {
        let filter = gateway.filter();
        let judge = |address| {
            let by_profile = gateway.rules.judge_address(origin, private_ranges, address);
            by_profile.and_then(|()| filter.judge(origin, Some(address)))
        };
        addresses.retain(|address| judge(*address).is_ok());
        if let (true, Some(first)) = (addresses.is_empty(), first) {
            judge(first)?;
        }
    }
    Ok(addresses)
}

async fn connect(gateway: &Gateway, address: IpAddr, port: u16) -> io::Result<Box<dyn Stream>> {
    let connecting = gateway.outside.connect((address, port).into());
    timeout(WAIT_FOR_ADDRESS, connecting).await?
}

async fn dial_by_name(
    gateway: &Gateway,
    upstream: &Upstream,
    origin: &Origin,
    purpose: Purpose,
) -> Result<Dialled, Stop> {
    // Most proxies allow CONNECT only to the port of HTTPS.
    let (stream, relay) = if purpose == Purpose::Request && !origin.is_tls {
        let authorization = authorization(upstream).await?;
        let stream = reach(gateway, upstream).await?;
        (stream, Some(Relay { authorization }))
    } else {
        let stream = tunnel(gateway, upstream, &origin.host, origin.port).await?;
        (stream, None)
    };
    Ok(Dialled {
        stream,
        address: None,
        relay,
    })
}

async fn reach(gateway: &Gateway, upstream: &Upstream) -> Result<Box<dyn Stream>, Stop> {
    let Origin { is_tls, host, port } = &upstream.origin;
    let reaching = async {
        let mut stream = Err(io::ErrorKind::NotFound.into());
        let addresses = resolve(gateway, host).await?;
        for address in addresses.into_iter().take(MAX_ADDRESSES_TRIED) {
            stream = connect(gateway, address, *port).await;
            if stream.is_ok() {
                break;
            }
        }
        if *is_tls {
            gateway.trust.secure(host, stream?).await
        } else {
            stream
        }
    };
    let failed = |error| Stop::failed(msg!("network-reach-upstream"), error);
    reaching.await.map_err(failed)
}

async fn authorization(upstream: &Upstream) -> Result<Option<HeaderValue>, Stop> {
    let Some(source) = &upstream.credentials else {
        return Ok(None);
    };
    let credentials = secrets::require(source, msg!("network-upstream-credentials")).await?;
    let value = format!("Basic {}", BASE64_STANDARD.encode(credentials));
    Ok(value.parse().ok())
}

async fn tunnel(
    gateway: &Gateway,
    upstream: &Upstream,
    host: &Host,
    port: u16,
) -> Result<Box<dyn Stream>, Stop> {
    const ACTION: Message = msg!("network-tunnel-upstream");
    let failed = |error| Stop::failed(ACTION, error);
    let target = format!("{host}:{port}");
    let mut request = Request::connect(&target).header(HOST, &target);
    if let Some(value) = authorization(upstream).await? {
        request = request.header(PROXY_AUTHORIZATION, value);
    }
    let request = request.body(Empty::<Bytes>::new());
    let request = request.map_err(|error| Stop::failed(ACTION, error))?;
    let stream = TokioIo::new(reach(gateway, upstream).await?);
    let (mut sender, driver) = http1::handshake(stream).await.map_err(failed)?;
    let _driver = AbortOnDropHandle::new(tokio::spawn(driver.with_upgrades()));
    let response = sender.send_request(request).await.map_err(failed)?;
    if !response.status().is_success() {
        let answer = msg!("network-answered", status = response.status());
        return Err(Stop::failed(ACTION, answer));
    }
    let upgraded = hyper::upgrade::on(response).await.map_err(failed)?;
    Ok(Box::new(TokioIo::new(upgraded)))
}
