//! What lies beyond the proxy: name servers and hosts.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;

use tokio::net::TcpStream;

use crate::Stream;
use crate::resolve::{ask_servers, ask_system};

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = io::Result<T>> + Send + 'a>>;

/// Every look-up and connection goes through this, so a test can keep them all in memory.
pub trait Outside: Send + Sync {
    /// With no `servers`, the system's resolver is asked.
    fn look_up<'a>(&'a self, name: &'a str, servers: &'a [SocketAddr]) -> Pending<'a, Vec<IpAddr>>;

    fn connect(&self, address: SocketAddr) -> Pending<'_, Box<dyn Stream>>;
}

pub(crate) struct RealNetwork;

impl Outside for RealNetwork {
    fn look_up<'a>(&'a self, name: &'a str, servers: &'a [SocketAddr]) -> Pending<'a, Vec<IpAddr>> {
        match servers {
            [] => Box::pin(ask_system(name)),
            _ => Box::pin(ask_servers(servers, name)),
        }
    }

    fn connect(&self, address: SocketAddr) -> Pending<'_, Box<dyn Stream>> {
        Box::pin(async move {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as Box<dyn Stream>)
        })
    }
}
