use std::net::SocketAddr;

use fumehood_store::Lease;

/// Another replica.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    pub instance: String,
    pub address: SocketAddr,
}

impl Peer {
    /// `None` for a command that serves nobody.
    pub(crate) fn of(lease: &Lease) -> Option<Self> {
        Some(Self {
            instance: lease.instance.clone(),
            address: lease.address.as_ref()?.parse().ok()?,
        })
    }
}
