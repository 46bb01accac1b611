//! What the supervisor can add to a sandbox that already exists.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Weak};

use fumehood_jail::{Access, Context};
use tokio::net::{TcpListener, TcpSocket};

use crate::enclosure::Enclosure;
use crate::error::blocking;
use crate::{Error, Frozen};

const BACKLOG: u32 = 128;

/// A place for a read-only folder, outside the workspace.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    Network,
    Packages,
}

impl Slot {
    pub(crate) const ALL: [Self; 2] = [Self::Network, Self::Packages];

    /// Where the code finds it.
    pub fn path(self) -> &'static str {
        match self {
            Self::Network => "/opt/network",
            Self::Packages => "/opt/packages",
        }
    }
}

/// Holding this does not keep the sandbox alive.
#[derive(Clone)]
pub struct Fittings(Weak<Enclosure>);

impl Fittings {
    pub(crate) fn of(enclosure: &Arc<Enclosure>) -> Self {
        Self(Arc::downgrade(enclosure))
    }

    /// Listens on the sandbox's own loopback, where only its code can connect.
    pub async fn listen(&self, address: SocketAddr) -> Result<TcpListener, Error> {
        let enclosure = self.0.upgrade().ok_or(Error::Ended)?;
        let socket = blocking(move || Ok(enclosure.cell.open_socket(address.is_ipv6())?)).await?;
        let socket = TcpSocket::from_std_stream(socket.into());
        let listening = socket
            .set_reuseaddr(true)
            .and_then(|()| socket.bind(address))
            .and_then(|()| socket.listen(BACKLOG));
        Ok(listening.context(format_args!("listen on {address} in the sandbox"))?)
    }

    /// `folder` must be readable by everyone. Later changes in it show in the sandbox.
    pub async fn attach(&self, slot: Slot, folder: &Path) -> Result<(), Error> {
        let (enclosure, folder) = (self.0.upgrade().ok_or(Error::Ended)?, folder.to_owned());
        let access = Access {
            writable: false,
            executable: true,
        };
        blocking(move || {
            Ok(enclosure
                .live
                .jail
                .attach(&enclosure.cell, &folder, slot.path(), access)?)
        })
        .await
    }

    pub fn freeze(&self) -> Frozen {
        Frozen::begin(Weak::clone(&self.0))
    }

    /// Tells `notice` each time that the sandbox is found frozen, and then thawed.
    pub async fn follow_freezes(&self, notice: impl Fn(bool)) -> Infallible {
        let freezer = self.0.upgrade();
        if let Some(mut freezer) = freezer.map(|enclosure| enclosure.freezer.subscribe()) {
            for is_frozen in [true, false].into_iter().cycle() {
                let change = freezer.wait_for(|freezer| freezer.is_frozen() == is_frozen);
                if change.await.is_err() {
                    break;
                }
                notice(is_frozen);
            }
        }
        std::future::pending().await
    }
}
