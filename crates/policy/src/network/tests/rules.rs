use serde_json::{Value, json};

use super::{layered, origin};
use crate::network::{NetworkRules, Passage};

/// The rule that allows a request, or `no: ` and the one that refuses it.
fn verdict(rules: &NetworkRules, method: &str, url: &str, path: &str) -> String {
    match rules.judge_request(&origin(url), method, path) {
        Ok(permit) => permit.rule.to_owned(),
        Err(refusal) => format!("no: {}", refusal.rule),
    }
}

fn reaches(rules: &NetworkRules, method: &str, url: &str, address: &str) -> bool {
    let permit = rules.judge_request(&origin(url), method, "/").unwrap();
    let verdict = rules.judge_address(
        &origin(url),
        &permit.private_ranges,
        address.parse().unwrap(),
    );
    verdict.is_ok()
}

fn example() -> Value {
    json!({
        "domains": {"extend": ["*.example.com", "Bücher.test."]},
        "blocked_domains": {"extend": ["ads.example.com", "8.8.8.8"]},
        "rules": {
            "read": {"domains": ["data.test", "www.example.com"], "methods": ["get"], "paths": ["/v1"]},
            "pay": {"domains": ["pay.example.com"], "paths": ["/charges"], "secrets": {"key": {"variable": "KEY"}}},
            "wiki": {"domains": ["wiki.test"], "ports": [8443], "private_ranges": ["10.0.0.0/8"]},
        },
    })
}

#[test]
fn requests_are_judged_by_host_port_method_and_path() {
    let rules = layered([example()]).unwrap();
    for (method, url, path, expected) in [
        ("PUT", "http://A.b.Example.com.", "/", "network.domains"),
        ("GET", "https://xn--bcher-kva.test", "/", "network.domains"),
        ("GET", "https://example.com", "/", "no: network.domains"),
        ("GET", "https://badexample.com", "/", "no: network.domains"),
        (
            "GET",
            "https://a.example.com.test",
            "/",
            "no: network.domains",
        ),
        (
            "GET",
            "https://a.example.com:22",
            "/",
            "no: network.domains",
        ),
        (
            "GET",
            "https://ads.example.com",
            "/",
            "no: network.blocked_domains",
        ),
        ("GET", "https://data.test", "/v1/a", "network.rules.read"),
        (
            "POST",
            "https://data.test",
            "/v1/a",
            "no: network.rules.read",
        ),
        (
            "GET",
            "https://data.test",
            "/v1/../a",
            "no: network.rules.read",
        ),
        ("GET", "https://wiki.test", "/", "no: network.rules.wiki"),
        (
            "GET",
            "https://pay.example.com",
            "/charges",
            "network.rules.pay",
        ),
        (
            "GET",
            "https://pay.example.com",
            "/status",
            "network.domains",
        ),
        (
            "GET",
            "http://pay.example.com",
            "/charges",
            "network.domains",
        ),
    ] {
        assert_eq!(verdict(&rules, method, url, path), expected, "{url}{path}");
    }
}

#[test]
fn tls_is_terminated_only_where_a_rule_needs_it() {
    let rules = layered([example()]).unwrap();
    let is_read = |url| rules.judge_connection(&origin(url)) == Ok(Passage::Inspected);
    assert!(is_read("https://data.test") && is_read("https://pay.example.com"));
    assert!(!is_read("https://www.example.com") && !is_read("https://wiki.test:8443"));
}

#[test]
fn a_rule_opens_its_ranges_only_for_its_own_hosts() {
    let rules = layered([example()]).unwrap();
    let allows = |url, address: &str| reaches(&rules, "GET", url, address);
    assert!(allows("https://wiki.test:8443", "10.0.0.1"));
    assert!(!allows("https://a.example.com", "10.0.0.1"));
    assert!(allows("https://a.example.com", "8.8.4.4"));
    assert!(!allows("https://a.example.com", "8.8.8.8"));
}

#[test]
fn a_wide_rule_does_not_borrow_the_ranges_of_a_narrow_one() {
    let narrow =
        json!({"domains": ["wiki.test"], "methods": ["GET"], "private_ranges": ["10.0.0.0/8"]});
    let rules = layered([json!({"domains": {"extend": "*"}, "rules": {"wiki": narrow}})]).unwrap();
    assert!(reaches(&rules, "GET", "https://wiki.test", "10.0.0.1"));
    assert!(!reaches(&rules, "DELETE", "https://wiki.test", "10.0.0.1"));
    let passage = rules.judge_connection(&origin("https://wiki.test"));
    assert_eq!(passage, Ok(Passage::Inspected));
}

#[test]
fn later_layers_remove_what_they_inherit() {
    let less =
        json!({"domains": {"remove": ["*.example.com"]}, "rules": {"read": {"enabled": false}}});
    let rules = layered([example(), less]).unwrap();
    let refused = verdict(&rules, "GET", "https://www.example.com", "/v1");
    assert_eq!(refused, "no: network.domains");
    let off = layered([example(), json!({"enabled": false})]).unwrap();
    assert_eq!(off.describe(), ["There is no network."]);
    assert!(off.describe_secrets().is_empty());
}

#[test]
fn the_mapped_service_moves_paths_both_ways() {
    let service = json!({"url": "http://localhost:8000/api/", "target": "https://app.test/v2"});
    let rules = layered([json!({"service": service})]).unwrap();
    let service = rules.service.as_ref().unwrap();
    assert_eq!(service.judge("GET", "/api/x/../y").unwrap().path, "/v2/y");
    assert!(service.judge("GET", "/api/../y").is_err());
    let inside = service.as_seen_inside("https://app.test/v2/y?z=1");
    assert_eq!(inside.as_deref(), Some("http://localhost:8000/api/y?z=1"));
    assert_eq!(service.as_seen_inside("https://app.test.other/v2/y"), None);
    assert!(!rules.has_proxy() && rules.describe_reach(None).is_empty());
    assert_eq!(
        rules.describe_reach(Some(true)),
        ["https://app.test/v2 as http://localhost:8000/api/"]
    );
}

#[test]
fn a_mistake_names_its_setting() {
    let rule = |key: &str, value| json!({"rules": {"a": {"domains": ["a.test"], key: value}}});
    let secret = json!({"key": {"variable": "KEY"}});
    for (settings, expected) in [
        (
            json!({"domains": {"extend": ["https://a.test"]}}),
            "network.domains:",
        ),
        (
            json!({"domains": {"extend": ["a.*.test"]}}),
            "network.domains:",
        ),
        (
            json!({"private_ranges": {"extend": ["10/8"]}}),
            "network.private_ranges:",
        ),
        (json!({"max_requests": 0}), "network.max_requests is 0"),
        (json!({"rules": {"a": {}}}), "network.rules.a.domains:"),
        (rule("ports", json!([70000])), "network.rules.a.ports:"),
        (rule("methods", json!([])), "network.rules.a.methods:"),
        (rule("paths", json!(["/v1/*"])), "network.rules.a.paths:"),
        (
            rule("secrets", json!({"key": {}})),
            "network.rules.a.secrets:",
        ),
        (
            json!({"rules": {"a": {"domains": ["*.test"], "secrets": secret}}}),
            "one host",
        ),
        (
            json!({"service": {"url": "http://app.test/"}}),
            "network.service.url:",
        ),
        (
            json!({"service": {"url": "http://localhost:81/", "secrets": secret}}),
            "allow_plain_http",
        ),
        (
            json!({"upstream": {"url": "http://me:hunter2@proxy.test"}}),
            "network.upstream.url:",
        ),
    ] {
        let message = layered([settings]).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}
