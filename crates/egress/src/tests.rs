//! Hostile bytes on in-memory streams, from the code and from a host.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use fumehood_policy::network::{
    Host, NetworkLimits, NetworkRules, Pattern, Range, Route, Rule, Secret, Source,
};
use fumehood_types::{NetworkOutcome, NetworkRequest};
use parking_lot::Mutex;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex, split};

use crate::{Authority, Door, Gateway, Outside, Pending, Recorder, Stream, Supervisor, Trust};

const SECRET: &str = "Token123";

const REQUESTS: [&[u8]; 7] = [
    b"GET http://open.test/a?token=hidden HTTP/1.1\r\nHost: other.test\r\n\r\n",
    b"GET /a HTTP/1.1\r\nHost: read.test:80\r\nConnection: host\r\n\r\n",
    b"POST https://read.test/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n",
    b"PUT http://u:p@open.test:80/ HTTP/1.0\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\nab",
    b"CONNECT open.test:443 HTTP/1.1\r\n\r\n",
    b"CONNECT read.test:443 HTTP/1.1\r\n\r\n",
    b"\x16\x03\x01\x00\x06\x01\x00\x00\x02\x03\x03",
];

static TRUST: LazyLock<Arc<Trust>> = LazyLock::new(|| {
    let authority = Arc::new(Authority::generate().unwrap());
    Arc::new(Trust::load(authority, None).unwrap())
});

pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    }
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<NetworkRequest>>>);

impl Supervisor for Log {
    fn recorder(&self) -> Recorder {
        let log = self.clone();
        Box::new(move |request| log.0.lock().push(request))
    }

    fn warn(&self, message: fumehood_types::Message) {
        assert!(message.to_string().len() < 1000, "{message}");
    }

    fn caller(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn own_addresses(&self) -> Vec<(Host, u16)> {
        Vec::new()
    }
}

/// The one host that can be reached. It gives this reply to its first request.
struct Vault(String);

impl Outside for Vault {
    fn look_up<'a>(&'a self, name: &'a str, _: &'a [SocketAddr]) -> Pending<'a, Vec<IpAddr>> {
        assert_eq!(name, "vault.test");
        Box::pin(async { Ok(vec![[192, 0, 2, 1].into()]) })
    }

    fn connect(&self, address: SocketAddr) -> Pending<'_, Box<dyn Stream>> {
        assert_eq!(address.to_string(), "192.0.2.1:80");
        let ((near, mut far), reply) = (duplex(1 << 16), self.0.clone());
        tokio::spawn(async move {
            far.read_u8().await.unwrap();
            far.write_all(reply.as_bytes()).await.unwrap();
            far.read_to_end(&mut Vec::new()).await.unwrap();
        });
        Box::pin(async { Ok(Box::new(near) as Box<dyn Stream>) })
    }
}

/// All hosts but the vault resolve to a refused address.
fn rules() -> NetworkRules {
    let mut route = Route::default();
    let rules = [("open.test", false), ("read.test", true)].map(|(name, inspect)| {
        let loopback = vec![[127, 0, 0, 1].into()];
        route.hosts.insert(Host::parse(name).unwrap(), loopback);
        Rule {
            name: name.to_owned(),
            domains: vec![Pattern::parse(name).unwrap()],
            ports: vec![80, 443],
            inspect,
            ..Rule::default()
        }
    });
    let vault = Rule {
        name: "vault".to_owned(),
        domains: vec![Pattern::parse("vault.test").unwrap()],
        ports: vec![80],
        private_ranges: vec![Range::parse("192.0.2.1").unwrap()],
        secrets: vec![Secret {
            name: "token".to_owned(),
            source: Source::Value(SECRET.to_owned()),
            header: "X-Token".to_owned(),
            prefix: String::new(),
            allows_plain_http: true,
        }],
        ..Rule::default()
    };
    let rules = rules.into_iter().chain([vault]).collect();
    NetworkRules::from_rules(rules, NetworkLimits::default(), route)
}

fn converse(input: &[u8]) -> (String, Vec<NetworkRequest>) {
    converse_with(Vault(String::new()), input)
}

fn passed_back(reply: String) -> String {
    converse_with(Vault(reply), b"GET http://vault.test/ HTTP/1.1\r\n\r\n").0
}

/// What the proxy answers and audits, when the code sends `input` and then waits.
fn converse_with(vault: Vault, input: &[u8]) -> (String, Vec<NetworkRequest>) {
    let log = Log::default();
    let gateway = Gateway::new(rules(), Arc::clone(&TRUST), Arc::new(log.clone()));
    let gateway = gateway.facing(Arc::new(vault));
    let (code, proxy) = duplex(1 << 20);
    let (mut answers, mut requests) = split(code);
    let mut output = Vec::new();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(async {
        requests.write_all(input).await.unwrap();
        let serving = tokio::spawn(Arc::new(gateway).serve(proxy, Door::Proxy));
        for _ in 0..100 {
            tokio::task::yield_now().await;
        }
        requests.shutdown().await.unwrap();
        answers.read_to_end(&mut output).await.unwrap();
        serving.await.unwrap();
    });
    let entries = log.0.lock().clone();
    (String::from_utf8_lossy(&output).into_owned(), entries)
}

#[test]
fn a_refusal_names_its_rule_and_the_log_holds_no_query() {
    let (output, entries) = converse(REQUESTS[0]);
    let status = "HTTP/1.1 403 Fumehood: refused by network.private_ranges";
    assert!(output.starts_with(status), "{output}");
    assert_eq!(entries[0].host.as_deref(), Some("open.test"));
    assert_eq!(entries[0].path.as_deref(), Some("/a"));
}

#[test]
fn a_target_that_is_not_http_is_a_bad_request() {
    for target in ["ftp://open.test/", "http://open.test:65616/", "/"] {
        let (output, _) = converse(format!("GET {target} HTTP/1.1\r\n\r\n").as_bytes());
        assert!(output.starts_with("HTTP/1.1 400"), "{target}: {output}");
    }
}

#[test]
fn a_tunnel_holds_no_further_tunnel() {
    let (output, entries) = converse(&[REQUESTS[5], REQUESTS[4]].concat());
    assert!(output.contains("CONNECT is not served here"), "{output}");
    assert_eq!(entries.len(), 1);
}

#[test]
fn no_part_of_a_response_repeats_a_secret() {
    let output = passed_back(format!(
        "HTTP/1.1 200 {SECRET}\r\nSeen: {SECRET}\r\nX-{SECRET}-Was: here\r\n\
         Transfer-Encoding: chunked\r\n\r\n8;{SECRET}\r\n{SECRET}\r\n0\r\nLate: {SECRET}\r\n\r\n"
    ));
    assert!(output.contains("Seen: ********\r\n"), "{output}");
    assert!(output.ends_with("8\r\n********\r\n0\r\n\r\n"), "{output}");
    assert!(!output.to_lowercase().contains("token123"), "{output}");
}

#[test]
fn a_response_that_could_hide_a_secret_is_refused() {
    for encoding in [
        "Content-Encoding: gzip\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: gzip, chunked",
        "Transfer-Encoding: gzip",
    ] {
        let reply = format!("HTTP/1.1 200 OK\r\n{encoding}\r\n\r\n1\r\na\r\n0\r\n\r\n");
        let output = passed_back(reply);
        assert!(output.starts_with("HTTP/1.1 403"), "{encoding}: {output}");
    }
}

#[tokio::test]
async fn an_early_answer_does_not_lift_the_time_limit_of_an_unfinished_request() {
    // The response is unfinished too, or whole.
    for headers in ["Content-Length: 2", "Content-Length: 0"] {
        let (log, mut rules) = (Log::default(), rules());
        rules.limits.timeout = Duration::from_millis(200);
        let vault = Vault(format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n"));
        let gateway = Gateway::new(rules, Arc::clone(&TRUST), Arc::new(log.clone()));
        let gateway = Arc::new(gateway.facing(Arc::new(vault)));
        let (mut code, proxy) = duplex(1 << 16);
        let request = b"PUT http://vault.test/ HTTP/1.1\r\nContent-Length: 4\r\n\r\nab";
        code.write_all(request).await.unwrap();

        let ending = async {
            gateway.serve(proxy, Door::Proxy).await;
            while log.0.lock().is_empty() {
                tokio::task::yield_now().await;
            }
        };
        let ended = tokio::time::timeout(Duration::from_secs(20), ending).await;
        assert!(ended.is_ok(), "{headers}");
        assert_eq!(
            log.0.lock()[0].rule.as_deref(),
            Some("network.timeout_seconds")
        );
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn no_input_gets_through_or_harms_the_proxy(
        requests in prop::collection::vec(prop::sample::select(&REQUESTS[..]), 1..4),
        changes in prop::collection::vec(any::<(prop::sample::Index, u8, bool)>(), 0..4),
    ) {
        let mut input = requests.concat();
        for (place, byte, inserts) in changes {
            let place = place.index(input.len());
            input.splice(place..place + usize::from(!inserts), [byte]);
        }
        for entry in converse(&input).1 {
            let is_unused_tunnel = entry.method == "CONNECT" && entry.address.is_none();
            let is_stopped = entry.outcome != NetworkOutcome::Allowed;
            prop_assert!(is_stopped || is_unused_tunnel, "{:?}", entry);
        }
    }
}
