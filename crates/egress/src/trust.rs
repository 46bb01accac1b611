//! The certificates that the proxy trusts, and those that it gives a sandbox to trust.

use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_policy::network::Host;
use fumehood_types::msg;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;

use crate::{Authority, Error, Stream};

static SYSTEM_ROOTS: LazyLock<Vec<CertificateDer<'static>>> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty() {
        tracing::warn!(
            errors = ?found.errors,
            "this machine has no root certificates, so sandboxes cannot verify public hosts; install ca-certificates"
        );
    }
    found.certs
});

pub struct Trust {
    pub(crate) authority: Arc<Authority>,
    operators: Vec<CertificateDer<'static>>,
    connector: TlsConnector,
}

impl Trust {
    /// Reads files.
    pub fn load(authority: Arc<Authority>, ca_file: Option<&Path>) -> Result<Self, Error> {
        let operators = ca_file.map(Self::read_ca_file).transpose()?;
        let operators = operators.unwrap_or_default();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(SYSTEM_ROOTS.iter().chain(&operators).cloned());
        let mut config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        // A resumed session would let a host link one tenant's requests to another's.
        config.resumption = rustls::client::Resumption::disabled();
        Ok(Self {
            authority,
            operators,
            connector: Arc::new(config).into(),
        })
    }

    /// Takes only certificates, so a key in the same file goes no further.
    pub fn read_ca_file(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
        let read =
            CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let reason = match read {
            Ok(certificates) if !certificates.is_empty() => return Ok(certificates),
            Ok(_) => msg!("network-no-certificates"),
            Err(error) => error.to_string().into(),
        };
        Err(Error::CaFile {
            path: path.to_owned(),
            reason,
        })
    }

    /// The proxy's and the operator's authorities, for clients that have public roots of their own.
    pub fn additions(&self) -> String {
        let ours = [&self.authority.certificate];
        ours.into_iter().chain(&self.operators).map(pem).collect()
    }

    /// Those and the system's roots.
    pub fn bundle(&self) -> String {
        self.additions() + &SYSTEM_ROOTS.iter().map(pem).collect::<String>()
    }

    pub(crate) async fn secure(
        &self,
        host: &Host,
        stream: Box<dyn Stream>,
    ) -> io::Result<Box<dyn Stream>> {
        let name = ServerName::try_from(host.bare()).map_err(io::Error::other)?;
        Ok(Box::new(self.connector.connect(name, stream).await?))
    }
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with only a C compiler"
)]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    ring::default_provider().into()
}

fn pem(certificate: &CertificateDer<'_>) -> String {
    const BYTES_PER_LINE: usize = 48;
    let mut text = String::from("-----BEGIN CERTIFICATE-----\n");
    for line in certificate.chunks(BYTES_PER_LINE) {
        BASE64_STANDARD.encode_string(line, &mut text);
        text.push('\n');
    }
    text + "-----END CERTIFICATE-----\n"
}
