//! One connection to the proxy, with hostile code before it and hostile hosts behind it.
//! Everything is in memory, on a clock that skips waits.
//!
//! The first byte chooses the door, the route and how the bytes are cut. The rest is what the code
//! sends and then each of the hosts' replies, with `SEPARATOR` between them.
#![no_main]

mod hosts;
mod received;
mod rules;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use fumehood_egress::{Authority, Door, Gateway, Recorder, Supervisor, Trust};
use fumehood_policy::network::Host;
use fumehood_types::{NetworkOutcome, NetworkRequest};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt, duplex, split};
use tokio::time::{sleep, timeout};

use crate::hosts::Hosts;

const SEPARATOR: &[u8] = b"<next>";
const PIPE_BYTES: usize = 4096;
/// Longer than all the proxy's own waits together.
const FOR_EVER: Duration = Duration::from_hours(24);

static TRUST: LazyLock<Arc<Trust>> = LazyLock::new(|| {
    let authority = Arc::new(Authority::generate().unwrap());
    Arc::new(Trust::load(authority, None).unwrap())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choices, script)) = input.split_first() else {
        return;
    };
    let door = [Door::Proxy, Door::Service][usize::from(choices & 1)];
    let route = rules::ROUTES[usize::from(choices >> 1 & 3)];
    let piece_bytes = [usize::MAX, 64, 7, 1][usize::from(choices >> 3 & 3)];
    let mut parts = split_at_each(script, SEPARATOR).into_iter();
    let sent = parts.next().unwrap_or_default();

    let secret = secret_absent_from(input);
    let hosts = Arc::new(Hosts::new(parts, &secret, piece_bytes));
    let log = Log::default();
    let rules = rules::build(route, &secret);
    let gateway = Gateway::new(rules, Arc::clone(&TRUST), Arc::new(log.clone()));
    let gateway = Arc::new(gateway.facing(hosts.clone()));
    gateway.set_filter(rules::filter());

    // With no I/O driver, this runtime cannot serve a socket.
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let answers = runtime.block_on(converse(&gateway, door, sent, piece_bytes));

    let entries = log.0.lock();
    let arrived = received::check(&hosts.visits(), door, &secret);
    check_audit(&entries, arrived, &secret);
    // A header's name reaches the code in another case.
    let leaked = find(&answers.to_ascii_lowercase(), secret.as_bytes());
    assert_eq!(leaked, None, "{}", answers.escape_ascii());
});

/// What the proxy answers, when the code sends everything and then waits.
async fn converse(gateway: &Arc<Gateway>, door: Door, sent: &[u8], piece_bytes: usize) -> Vec<u8> {
    let (code, proxy) = duplex(PIPE_BYTES);
    let (mut from_proxy, mut to_proxy) = split(code);
    let mut answers = Vec::new();
    let exchange = async {
        tokio::join!(
            Arc::clone(gateway).serve(proxy, door),
            write_in_pieces(&mut to_proxy, sent, piece_bytes),
            from_proxy.read_to_end(&mut answers),
        )
    };
    let ended = timeout(FOR_EVER, exchange).await;
    assert!(ended.is_ok(), "the connection never ends");
    sleep(Duration::from_millis(1)).await;
    assert_eq!(Arc::strong_count(gateway), 1, "a task outlives it");
    answers
}

/// Stops early if the reader has gone.
async fn write_in_pieces(sink: &mut (impl AsyncWrite + Unpin), bytes: &[u8], piece_bytes: usize) {
    // Each piece costs a turn of the runtime.
    const MOST_PIECES: usize = 256;
    for piece in bytes.chunks(piece_bytes.max(bytes.len() / MOST_PIECES)) {
        if sink.write_all(piece).await.is_err() {
            return;
        }
        tokio::task::yield_now().await;
    }
}

fn check_audit(entries: &[NetworkRequest], arrived: usize, secret: &str) {
    let dialled = entries.iter().filter(|entry| entry.rule.is_some()).count();
    assert!(arrived <= dialled, "a request was not audited: {entries:?}");
    assert!(arrived <= rules::MAX_REQUESTS as usize);
    for entry in entries {
        assert!(!format!("{entry:?}").contains(secret), "{entry:?}");
        let path = entry.path.as_deref().unwrap_or_default();
        assert!(!path.contains('?') && path.chars().count() <= 512, "{path}");
        assert!(entry.sent_bytes.max(entry.received_bytes) <= rules::MAX_BODY_BYTES);
        let is_stopped = entry.outcome != NetworkOutcome::Allowed;
        assert_eq!(entry.reason.is_some(), is_stopped, "{entry:?}");
    }
}

/// The fuzzer would learn a fixed secret from comparisons, and send it itself.
fn secret_absent_from(input: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    input.hash(&mut hasher);
    format!("key{:016x}", hasher.finish())
}

fn find(bytes: &[u8], wanted: &[u8]) -> Option<usize> {
    let mut windows = bytes.windows(wanted.len());
    windows.position(|window| window[0] == wanted[0] && window == wanted)
}

fn split_at_each<'a>(mut bytes: &'a [u8], separator: &[u8]) -> Vec<&'a [u8]> {
    let mut parts = Vec::new();
    while let Some(end) = find(bytes, separator) {
        parts.push(&bytes[..end]);
        bytes = &bytes[end + separator.len()..];
    }
    parts.push(bytes);
    parts
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<NetworkRequest>>>);

impl Supervisor for Log {
    fn recorder(&self) -> Recorder {
        let log = self.clone();
        Box::new(move |request| log.0.lock().push(request))
    }

    fn warn(&self, message: fumehood_types::Message) {
        let message = message.to_string();
        assert!(message.len() < 1000, "{message}");
    }

    fn caller(&self) -> Vec<(&'static str, String)> {
        vec![("fumehood-user", rules::USER.to_owned())]
    }

    fn own_addresses(&self) -> Vec<(Host, u16)> {
        // Another port of its machine would be another service, which a rule may open.
        [80, 443]
            .map(|port| (Host::Address(rules::OWN), port))
            .into()
    }
}
