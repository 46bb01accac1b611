//! CONNECT. TLS passes through unread, unless a rule needs to see the requests.

use std::sync::Arc;
use std::time::Duration;

use fumehood_policy::network::{Host, Origin, Passage, Refusal};
use fumehood_types::{ToMessage, msg};
use rustls::server::Acceptor;
use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, split,
};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::Stream;
use crate::dial::{Purpose, dial};
use crate::exchange::{Direction, Exchange};
use crate::stop::Stop;

const TLS_HANDSHAKE: u8 = 0x16;
const ACCESS_DENIED_ALERT: [u8; 7] = [0x15, 3, 3, 0, 2, 2, 49];
const MAX_HELLO_BYTES: usize = 32 * 1024;
const BUFFER_BYTES: usize = 32 * 1024;
const WAIT_FOR_CLIENT: Duration = Duration::from_secs(30);

pub(crate) struct Tunnel {
    origin: Origin,
    exchange: Arc<Exchange>,
    /// Absent if the proxy is to stand in for the host.
    host: Option<Box<dyn Stream>>,
}

/// Requests for the proxy to read, and where they go.
type Readable = (Origin, Box<dyn Stream>);

impl Tunnel {
    /// Dials before the CONNECT is answered, which is the last chance to say why that failed.
    pub async fn open(origin: Origin, exchange: Arc<Exchange>) -> Result<Self, Stop> {
        let host = match exchange.gateway.rules.judge_connection(&origin)? {
            Passage::Inspected => None,
            Passage::Tunnel {
                rule,
                private_ranges,
            } => {
                exchange.admit(rule)?;
                Some(
                    dial(&origin, &private_ranges, Purpose::Tunnel, &exchange)
                        .await?
                        .stream,
                )
            }
        };
        Ok(Self {
            origin,
            exchange,
            host,
        })
    }

    pub async fn run(self, code: impl Stream + 'static) -> Option<Readable> {
        let exchange = Arc::clone(&self.exchange);
        let readable = exchange.attempt(self.carry(code)).await.ok()??;
        exchange.withdraw();
        Some(readable)
    }

    async fn carry(self, code: impl Stream + 'static) -> Result<Option<Readable>, Stop> {
        let mut code = BufReader::new(code);
        let first = timeout(WAIT_FOR_CLIENT, code.fill_buf()).await;
        let Ok(Ok(&[first, ..])) = first else {
            return Err(Stop::Malformed(msg!("network-silent-client")));
        };
        if first != TLS_HANDSHAKE {
            // Some clients tunnel plain HTTP too. No other protocol gets past the parser.
            if self.host.is_some() && !first.is_ascii_uppercase() {
                return Err(Refusal::not_http().into());
            }
            let origin = Origin {
                is_tls: false,
                ..self.origin
            };
            return Ok(Some((origin, Box::new(code))));
        }
        let Some(host) = self.host else {
            let authority = &self.exchange.gateway.trust.authority;
            let config = authority.server_config_for(&self.origin.host);
            let config = config.map_err(|error| Stop::Failed(error.to_message()))?;
            let secured = TlsAcceptor::from(config).accept(code).await;
            let secured =
                secured.map_err(|error| Stop::failed(msg!("network-tls-with-code"), error))?;
            return Ok(Some((self.origin, Box::new(secured))));
        };
        let (hello, name) = read_hello(&mut code).await.ok_or_else(Refusal::not_http)?;
        // One address may serve many hosts, and this name chooses among them.
        let is_same_host = match (&self.origin.host, name) {
            (host, Some(name)) => Host::parse(&name).as_ref() == Some(host),
            (host, None) => matches!(host, Host::Address(_)),
        };
        if !is_same_host {
            let stop = self.exchange.stop(Refusal::server_name().into());
            code.write_all(&ACCESS_DENIED_ALERT).await.ok();
            return Err(stop);
        }
        splice(&hello, code, host, &self.exchange).await?;
        Ok(None)
    }
}

/// The bytes of a TLS hello, and the host that it names.
async fn read_hello(code: &mut impl Stream) -> Option<(Vec<u8>, Option<String>)> {
    let mut acceptor = Acceptor::default();
    let mut hello = Vec::new();
    let mut parsed = 0;
    while hello.len() < MAX_HELLO_BYTES {
        if parsed == hello.len() {
            hello.reserve(2048);
            code.read_buf(&mut hello).await.ok()?;
        }
        let taken = acceptor.read_tls(&mut &hello[parsed..]).ok();
        parsed += taken.filter(|bytes| *bytes > 0)?;
        if let Some(accepted) = acceptor.accept().ok()? {
            let name = accepted.client_hello().server_name().map(str::to_owned);
            return Some((hello, name));
        }
    }
    None
}

/// Lasts until the host has finished.
async fn splice(
    hello: &[u8],
    code: impl Stream,
    host: impl Stream,
    exchange: &Exchange,
) -> Result<(), Refusal> {
    let (from_code, to_code) = split(code);
    let (from_host, to_host) = split(host);
    let sending = copy_until_closed(
        AsyncReadExt::chain(hello, from_code),
        to_host,
        Direction::Sent,
        exchange,
    );
    let receiving = copy_until_closed(from_host, to_code, Direction::Received, exchange);
    tokio::select! {
        Err(refusal) = sending => Err(refusal),
        ended = receiving => ended,
    }
}

/// An error at either end is only the end of the tunnel: TLS tells the two whether it was clean.
async fn copy_until_closed(
    mut source: impl AsyncRead + Unpin,
    mut sink: impl AsyncWrite + Unpin,
    direction: Direction,
    exchange: &Exchange,
) -> Result<(), Refusal> {
    let mut buffer = vec![0; BUFFER_BYTES];
    while let Ok(length @ 1..) = source.read(&mut buffer).await {
        if let Err(refusal) = exchange.carry(direction, length) {
            // Before the sink closes, which is how the code will hear of it.
            exchange.stop(refusal.clone().into());
            return Err(refusal);
        }
        if sink.write_all(&buffer[..length]).await.is_err() || sink.flush().await.is_err() {
            break;
        }
    }
    sink.shutdown().await.ok();
    Ok(())
}
