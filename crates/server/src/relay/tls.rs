//! The connection between two replicas: TLS, on which both ends prove that they have the key that
//! is kept in their database.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::Uri;
use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_service::Service;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tower::timeout::Timeout;
use tower::util::BoxCloneSyncService;

const NAME: &str = "replica.fumehood.invalid";
/// With the handshake, which a replica that is paused does not finish.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Less than the other end waits.
const KEEP_ALIVE: Duration = Duration::from_secs(30);
const MAX_IDLE_CONNECTIONS: usize = 32;

pub(super) type Client = hyper_util::client::legacy::Client<Connector, Body>;

type Connector = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, Failure>;

type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(super) async fn client_and_acceptor(service: &Service) -> io::Result<(Client, TlsAcceptor)> {
    let made = async {
        let fresh = generate()?;
        configure(&service.cluster.shared_secret("replicas", &fresh).await?)
    };
    made.await.map_err(io::Error::other::<Failure>)
}

/// A certificate and its key.
fn generate() -> Result<String, Failure> {
    let made = rcgen::generate_simple_self_signed([NAME.to_owned()])?;
    let parts = [made.cert.der().to_vec(), made.signing_key.serialize_der()];
    Ok(parts.map(|part| BASE64_STANDARD.encode(part)).join(" "))
}

#[expect(
    deprecated,
    reason = "unlike the alternative, ring needs only a C compiler"
)]
fn configure(secret: &str) -> Result<(Client, TlsAcceptor), Failure> {
    let (certificate, key) = secret
        .split_once(' ')
        .ok_or("the replicas' key is malformed")?;
    let certificate = CertificateDer::from(BASE64_STANDARD.decode(certificate)?);
    let key = PrivatePkcs8KeyDer::from(BASE64_STANDARD.decode(key)?);
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone())?;
    let roots = Arc::new(roots);
    let versions = [&rustls::version::TLS13];
    let clients =
        WebPkiClientVerifier::builder_with_provider(Arc::clone(&roots), Arc::clone(&provider));
    let server = ServerConfig::builder_with_provider(Arc::clone(&provider))
        .with_protocol_versions(&versions)?
        .with_client_cert_verifier(clients.build()?)
        .with_single_cert(vec![certificate.clone()], key.clone_key().into())?;
    let client = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions)?
        .with_root_certificates(roots)
        .with_client_auth_cert(vec![certificate], key.into())?;

    let mut plain = HttpConnector::new();
    plain.enforce_http(false);
    plain.set_nodelay(true);
    let connector = HttpsConnectorBuilder::new()
        .with_tls_config(client)
        .https_only()
        .with_server_name_resolver(FixedServerNameResolver::new(ServerName::try_from(NAME)?))
        .enable_http1()
        .wrap_connector(plain);
    let client = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(KEEP_ALIVE)
        .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
        .set_host(false)
        .build(Connector::new(Timeout::new(connector, CONNECT_TIMEOUT)));
    Ok((client, Arc::new(server).into()))
}
