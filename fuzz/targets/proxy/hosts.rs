//! The network behind the proxy: hosts that give scripted replies, and keep what they were sent.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use fumehood_egress::{Outside, Pending, Stream};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, DuplexStream, duplex};

use crate::{PIPE_BYTES, find, rules, split_at_each, write_in_pieces};

/// In a reply, this stands for the secret, if the request held it.
const ECHO: &[u8] = b"<echo>";

/// One connection.
#[derive(Clone)]
pub struct Visit {
    pub address: SocketAddr,
    pub received: Vec<u8>,
}

pub struct Hosts(Arc<Shared>);

struct Shared {
    replies: Mutex<VecDeque<Vec<u8>>>,
    visits: Mutex<Vec<Visit>>,
    secret: Vec<u8>,
    piece_bytes: usize,
}

impl Hosts {
    pub fn new<'a>(
        replies: impl Iterator<Item = &'a [u8]>,
        secret: &str,
        piece_bytes: usize,
    ) -> Self {
        Self(Arc::new(Shared {
            replies: Mutex::new(replies.map(<[u8]>::to_vec).collect()),
            visits: Mutex::default(),
            secret: secret.into(),
            piece_bytes,
        }))
    }

    pub fn visits(&self) -> Vec<Visit> {
        self.0.visits.lock().clone()
    }
}

impl Outside for Hosts {
    fn look_up<'a>(&'a self, name: &'a str, _: &'a [SocketAddr]) -> Pending<'a, Vec<IpAddr>> {
        let address = rules::address_of(name);
        let address = address.unwrap_or_else(|| panic!("{name} was looked up"));
        Box::pin(async move { Ok(vec![address]) })
    }

    fn connect(&self, address: SocketAddr) -> Pending<'_, Box<dyn Stream>> {
        let (near, far) = duplex(PIPE_BYTES);
        let mut visits = self.0.visits.lock();
        tokio::spawn(Arc::clone(&self.0).answer(far, visits.len()));
        let received = Vec::new();
        visits.push(Visit { address, received });
        Box::pin(async { Ok(Box::new(near) as Box<dyn Stream>) })
    }
}

impl Shared {
    /// Gives the next reply after each blank line or TLS record. An empty one hangs up, and once
    /// they are used up the host is silent.
    async fn answer(self: Arc<Self>, mut stream: DuplexStream, visit: usize) {
        let mut unanswered = Vec::new();
        let mut buffer = [0; PIPE_BYTES];
        while let Ok(length @ 1..) = stream.read(&mut buffer).await {
            let arrived = &buffer[..length];
            self.visits.lock()[visit].received.extend(arrived);
            unanswered.extend(arrived);
            if arrived[0] != 0x16 && find(&unanswered, b"\r\n\r\n").is_none() {
                continue;
            }
            let knows_secret = find(&std::mem::take(&mut unanswered), &self.secret).is_some();
            let reply = match self.replies.lock().pop_front() {
                None => continue,
                Some(reply) if reply.is_empty() => return,
                Some(reply) if knows_secret => split_at_each(&reply, ECHO).join(&self.secret[..]),
                Some(reply) => reply,
            };
            write_in_pieces(&mut stream, &reply, self.piece_bytes).await;
        }
    }
}
