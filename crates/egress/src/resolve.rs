//! Names to addresses: from the profile's table, then its name servers or else the system's.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::Duration;

use fumehood_policy::network::Host;
use fumehood_types::msg;
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE, header_buffer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::Gateway;

const WAIT_FOR_ANSWER: Duration = Duration::from_secs(2);
const ROUNDS: usize = 2;
const MAX_DATAGRAM_BYTES: usize = 4096;

/// The system's look-ups block a thread each, even after their request has gone.
static SYSTEM_LOOKUPS: Semaphore = Semaphore::const_new(64);

/// At least one address. IPv4 comes first, since more networks can reach it.
pub(crate) async fn resolve(gateway: &Gateway, host: &Host) -> io::Result<Vec<IpAddr>> {
    let route = &gateway.rules.route;
    let found = match (host, route.hosts.get(host)) {
        (Host::Address(address), _) => vec![*address],
        (_, Some(listed)) => listed.clone(),
        (Host::Name(name), None) => gateway.outside.look_up(name, &route.name_servers).await?,
    };
    let mut addresses: Vec<_> = found.iter().map(IpAddr::to_canonical).collect();
    addresses.sort_by_key(IpAddr::is_ipv6);
    if addresses.is_empty() {
        return Err(io::Error::other(msg!("network-no-such-host")));
    }
    Ok(addresses)
}

pub(crate) async fn ask_system(name: &str) -> io::Result<Vec<IpAddr>> {
    let turn = SYSTEM_LOOKUPS.acquire().await.map_err(io::Error::other)?;
    let name = name.to_owned();
    let lookup = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        let found = (name, 0).to_socket_addrs()?;
        Ok(found.map(|address| address.ip()).collect())
    });
    lookup.await?
}

pub(crate) async fn ask_servers(servers: &[SocketAddr], name: &str) -> io::Result<Vec<IpAddr>> {
    for &server in servers.iter().cycle().take(ROUNDS * servers.len()) {
        let asking = |kind| async move { timeout(WAIT_FOR_ANSWER, ask(server, name, kind)).await? };
        match tokio::join!(asking(TYPE::A), asking(TYPE::AAAA)) {
            (Ok(four), Ok(six)) => return Ok([four, six].concat()),
            (Ok(some), _) | (_, Ok(some)) if !some.is_empty() => return Ok(some),
            _ => {}
        }
    }
    Err(io::Error::other(msg!("network-no-name-server")))
}

/// The server is recursive, so its answer follows any aliases to their end.
async fn ask(server: SocketAddr, name: &str, kind: TYPE) -> io::Result<Vec<IpAddr>> {
    let mut query = Packet::new_query(rand::random());
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    let name = Name::new_unchecked(name);
    let question = Question::new(name, kind.into(), CLASS::IN.into(), false);
    query.questions.push(question);
    let sent = query.build_bytes_vec().map_err(io::Error::other)?;
    let mut received = over_udp(server, &sent).await?;
    if header_buffer::has_flags(&received, PacketFlag::TRUNCATION) == Ok(true) {
        received = over_tcp(server, &sent).await?;
    }
    let reply = Packet::parse(&received).map_err(io::Error::other)?;
    if reply.id() != query.id() || !matches!(reply.rcode(), RCODE::NoError | RCODE::NameError) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let addresses = reply
        .answers
        .iter()
        .filter_map(|answer| match &answer.rdata {
            RData::A(record) => Some(IpAddr::from(Ipv4Addr::from(record.address))),
            RData::AAAA(record) => Some(Ipv6Addr::from(record.address).into()),
            _ => None,
        });
    Ok(addresses.collect())
}

async fn over_udp(server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    const HEADER_BYTES: usize = 12;
    let any: IpAddr = match server {
        SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(server).await?;
    socket.send(query).await?;
    let mut reply = Vec::with_capacity(MAX_DATAGRAM_BYTES);
    if socket.recv_buf(&mut reply).await? < HEADER_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok(reply)
}

async fn over_tcp(server: SocketAddr, query: &[u8]) -> io::Result<Vec<u8>> {
    let length = u16::try_from(query.len()).map_err(io::Error::other)?;
    let framed = [&length.to_be_bytes(), query].concat();
    let mut stream = TcpStream::connect(server).await?;
    stream.write_all(&framed).await?;
    let mut reply = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}
