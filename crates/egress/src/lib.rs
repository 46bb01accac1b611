//! The proxy that is a sandbox's only way out. The policy crate decides; this one enforces.

mod authority;
mod body;
mod connection;
mod dial;
mod exchange;
mod forward;
mod gateway;
mod headers;
mod link;
mod mask;
mod outside;
mod own;
mod resolve;
mod secrets;
mod stop;
#[cfg(test)]
mod tests;
mod trust;
mod tunnel;

use std::path::PathBuf;

pub use authority::Authority;
use fumehood_policy::network::Host;
use fumehood_types::{Message, NetworkRequest, ToMessage, msg};
pub use gateway::{Door, Gateway};
pub use headers::remove_hop_by_hop;
pub use outside::{Outside, Pending};
pub use secrets::read_secret;
use tokio::io::{AsyncRead, AsyncWrite};
pub use trust::Trust;

/// Writes one request to the audit log.
pub type Recorder = Box<dyn FnOnce(NetworkRequest) + Send + Sync>;

/// What a gateway needs from whoever runs its sandbox.
pub trait Supervisor: Send + Sync {
    /// Called as a request starts, since another run may be under way when it ends.
    fn recorder(&self) -> Recorder;

    /// Called before the code hears of a refusal.
    fn warn(&self, message: Message);

    /// Headers that tell the mapped service whom the sandbox works for.
    fn caller(&self) -> Vec<(&'static str, String)>;

    /// The hosts and ports at which Fumehood itself answers.
    fn own_addresses(&self) -> Vec<(Host, u16)>;
}

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Debug, thiserror::Error)]
#[error("{}", self.to_message())]
pub enum Error {
    Certificate(#[from] rcgen::Error),
    Tls(#[from] rustls::Error),
    CaFile { path: PathBuf, reason: Message },
}

impl ToMessage for Error {
    fn to_message(&self) -> Message {
        match self {
            Self::Certificate(error) => msg!("network-certificate-failed", error),
            Self::Tls(error) => msg!("network-tls-failed", error),
            Self::CaFile { path, reason } => msg!("network-ca-file", path, reason),
        }
    }
}
