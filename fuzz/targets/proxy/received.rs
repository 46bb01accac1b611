//! Judges what reached the hosts, by a reading of the rules that shares no code with the proxy's.

use std::net::{IpAddr, SocketAddr};

use fumehood_egress::Door;
use httparse::{EMPTY_HEADER, Request, Status, parse_chunk_size};

use crate::find;
use crate::hosts::Visit;
use crate::rules::{MAX_BODY_BYTES, SERVICE, UPSTREAM, USER, VAULT, WEB, address_of};

const TLS_HANDSHAKE: u8 = 0x16;
const NEVER_PASSED_ON: [&str; 5] = [
    "connection",
    "expect",
    "proxy-authorization",
    "te",
    "upgrade",
];

/// Returns how many requests and tunnels arrived.
pub fn check(visits: &[Visit], door: Door, secret: &str) -> usize {
    let checked = visits.iter().map(|visit| check_visit(visit, door, secret));
    checked.sum()
}

fn check_visit(visit: &Visit, door: Door, secret: &str) -> usize {
    let (mut peer, mut rest, mut arrived) = (visit.address, &visit.received[..], 0);
    let whole = visit.received.escape_ascii();
    if peer.ip() != UPSTREAM {
        check_address(peer, door);
    }
    while !rest.is_empty() {
        if arrived == 0 && rest[0] == TLS_HANDSHAKE {
            assert_ne!(peer.ip(), UPSTREAM, "{whole}");
            assert_eq!(find(rest, secret.as_bytes()), None, "{whole}");
            return 1;
        }
        let mut headers = [EMPTY_HEADER; 128];
        let mut request = Request::new(&mut headers);
        let parsed = request.parse(rest);
        let Status::Complete(length) = parsed.unwrap_or_else(|_| panic!("not HTTP: {whole}"))
        else {
            break;
        };
        let head;
        (head, rest) = rest.split_at(length);
        if peer.ip() == UPSTREAM && request.method == Some("CONNECT") {
            peer = leads_to(request.path.unwrap(), 0);
            check_address(peer, door);
            continue;
        }
        let address = check_request(&request, peer, door);
        let has_secret = find(head, secret.as_bytes()).is_some();
        assert_eq!(has_secret, address == VAULT, "{whole}");
        arrived += 1;
        rest = after_body(&request, rest);
    }
    arrived
}

fn check_address(address: SocketAddr, door: Door) {
    let open = match door {
        Door::Proxy => &[WEB, VAULT][..],
        Door::Service => &[SERVICE],
    };
    let is_open = open.contains(&address.ip()) && [80, 443].contains(&address.port());
    assert!(is_open, "{address} was dialled");
}

fn leads_to(authority: &str, default_port: u16) -> SocketAddr {
    let (host, port) = authority
        .split_once(':')
        .map_or((authority, default_port), |(host, port)| {
            (host, port.parse().unwrap())
        });
    let address = host.parse().ok().or_else(|| address_of(host));
    (address.expect(authority), port).into()
}

/// Returns the address that the request is for.
fn check_request(request: &Request, peer: SocketAddr, door: Door) -> IpAddr {
    let [host] = &values(request, "host")[..] else {
        panic!("not one host: {request:?}");
    };
    let named = leads_to(host, 80);
    check_address(named, door);
    let mut target = request.path.unwrap();
    if peer.ip() == UPSTREAM {
        target = (target.strip_prefix(&format!("http://{host}"))).expect(target);
    } else {
        assert_eq!(named, peer);
    }
    assert!(target.starts_with('/'), "{target}");

    // Only the proxy writes this, so a request that was smuggled in a body lacks it.
    assert_eq!(values(request, "fumehood-via"), ["proxy"], "{request:?}");
    let is_service = named.ip() == SERVICE;
    let users = Vec::from_iter(is_service.then_some(USER));
    assert_eq!(values(request, "fumehood-user"), users, "{request:?}");
    for name in NEVER_PASSED_ON {
        assert!(values(request, name).is_empty(), "{request:?}");
    }
    if is_service || named.ip() == VAULT {
        assert!(matches!(request.method, Some("GET" | "POST")));
        assert!(values(request, "x-http-method-override").is_empty());
        check_path(target, if is_service { "/internal/" } else { "/v1/" });
    }
    named.ip()
}

fn check_path(target: &str, prefix: &str) {
    let path = target.split('?').next().unwrap();
    assert!(path.starts_with(prefix), "{target}");
    let mut decoded = path.to_ascii_lowercase();
    for (escape, sign) in [
        ("%25", "%"),
        ("%2e", "."),
        ("%2f", "/"),
        ("%5c", "/"),
        ("%3b", ";"),
    ] {
        decoded = decoded.replace(escape, sign);
    }
    let mut names = decoded.split(['/', '\\']).map(|it| it.split(';').next());
    assert!(!names.any(|name| name == Some("..")), "{target}");
}

/// Reads `_` as `-`, as some servers do, in all but the headers that frame or route a request.
fn values(request: &Request, name: &str) -> Vec<String> {
    let is_loose = name.starts_with("fumehood-") || name.starts_with("x-");
    let is_named = |given: &str| {
        given.eq_ignore_ascii_case(name)
            || is_loose && given.replace('_', "-").eq_ignore_ascii_case(name)
    };
    let named = request.headers.iter().filter(|it| is_named(it.name));
    named
        .map(|header| String::from_utf8_lossy(header.value).into_owned())
        .collect()
}

/// A body must have one framing, which every server reads alike. It may be cut short.
fn after_body<'a>(request: &Request, mut rest: &'a [u8]) -> &'a [u8] {
    let skip = |bytes: &'a [u8], count: u64| bytes.get(count.try_into().unwrap()..).unwrap_or(&[]);
    let lengths = values(request, "content-length");
    match (&lengths[..], &values(request, "transfer-encoding")[..]) {
        ([], []) => rest,
        ([length], []) if length.bytes().all(|byte| byte.is_ascii_digit()) => {
            let length = length.parse().unwrap();
            assert!(length <= MAX_BODY_BYTES);
            skip(rest, length)
        }
        ([], [encoding]) if encoding == "chunked" => {
            let mut total = 0;
            while let Status::Complete((line, size)) = parse_chunk_size(rest).unwrap() {
                total += size;
                assert!(total <= MAX_BODY_BYTES);
                rest = skip(&rest[line..], size + 2);
                if size == 0 {
                    return rest;
                }
            }
            &[]
        }
        _ => panic!("the framing is unclear: {request:?}"),
    }
}
