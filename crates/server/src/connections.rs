//! Accepts connections, within limits on their number and their silence.

use std::os::fd::AsFd;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use hyper::StatusCode;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

const MAX_CONNECTIONS: u32 = 4096;
/// Also how long an idle connection is kept. Longer than a load balancer's usual 60 s.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
const CLOSING_TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub(crate) async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    stop: CancellationToken,
) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    let accept = async || {
        (
            Arc::clone(&room).acquire_owned().await,
            listener.accept().await,
        )
    };
    while let Some((permit, accepted)) = stop.run_until_cancelled(accept()).await {
        match accepted {
            Ok((stream, _)) => {
                let tls = tls.clone();
                let router = router.clone();
                let stop = stop.clone();
                tokio::spawn(async move {
                    serve_connection(stream, tls, router, &stop).await;
                    drop(permit);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "could not accept a connection");
                sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
    drop(listener);
    let _ = timeout(CLOSING_TIMEOUT, room.acquire_many(MAX_CONNECTIONS)).await;
}

async fn serve_connection(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    stop: &CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let spare = stream.as_fd().try_clone_to_owned();
    let was_upgraded = match tls {
        None => serve_http(stream, router, stop).await,
        Some(tls) => match timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await {
            Ok(Ok(stream)) => serve_http(stream, router, stop).await,
            _ => return,
        },
    };
    // An upgraded connection goes on in other hands.
    if !was_upgraded
        && let Ok(mut stream) = spare.and_then(|socket| TcpStream::from_std(socket.into()))
    {
        let _ = timeout(
            CLOSING_TIMEOUT,
            stop.run_until_cancelled(linger(&mut stream)),
        )
        .await;
    }
}

/// Returns whether the connection was upgraded.
async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    stop: &CancellationToken,
) -> bool {
    let upgraded = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&upgraded);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |request| {
        let answer = router.call(request);
        let seen = Arc::clone(&seen);
        async move {
            answer.await.inspect(|response| {
                seen.store(
                    response.status() == StatusCode::SWITCHING_PROTOCOLS,
                    Ordering::Relaxed,
                );
            })
        }
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT);
    let mut connection = pin!(
        builder
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades()
    );
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
    upgraded.load(Ordering::Relaxed)
}

/// Closing with unread data resets the connection, and a client that is still sending an
/// oversized body would lose the reply that explains it.
async fn linger(stream: &mut TcpStream) {
    let _ = stream.shutdown().await;
    let mut discarded = vec![0; 64 * 1024];
    while matches!(stream.read(&mut discarded).await, Ok(1..)) {}
}
