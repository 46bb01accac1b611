//! The profile under test. Its addresses are those set aside for documentation.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use fumehood_policy::Profiles;
use fumehood_policy::network::{Filter, NetworkLimits, NetworkRules, Source};
use fumehood_types::{FilterAction, FilterRule, NetworkFilter};
use serde_json::json;

pub const MAX_REQUESTS: u32 = 6;
pub const MAX_BODY_BYTES: u64 = 2048;
pub const USER: &str = "ada";

/// Where every allowed name but the vault's leads.
pub const WEB: IpAddr = documented(1);
/// The only host that may see the secret.
pub const VAULT: IpAddr = documented(2);
pub const SERVICE: IpAddr = documented(3);
pub const UPSTREAM: IpAddr = documented(4);
/// Fumehood itself, which lies within the range that the profile opens.
pub const OWN: IpAddr = documented(5);
/// Outside that range.
pub const CLOSED: IpAddr = documented(200);

const fn documented(last: u8) -> IpAddr {
    IpAddr::V4(Ipv4Addr::new(192, 0, 2, last))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Direct,
    UpstreamByAddress,
    UpstreamByName,
}

pub const ROUTES: [Route; 4] = [
    Route::Direct,
    Route::Direct,
    Route::UpstreamByAddress,
    Route::UpstreamByName,
];

static CONFIGURED: LazyLock<NetworkRules> = LazyLock::new(|| {
    let opened = ["192.0.2.0/28"];
    let network = json!({
        "rules": {
            "open": {"domains": ["*.open.test", WEB, OWN, CLOSED], "private_ranges": opened},
            "read": {"domains": ["read.test"], "inspect": true, "private_ranges": opened},
            "vault": {
                "domains": ["vault.test"],
                "methods": ["GET", "POST"],
                "paths": ["/v1/"],
                "private_ranges": opened,
                "secrets": {"token": {"variable": "REPLACED", "allow_plain_http": true}},
            },
        },
        "service": {
            "url": "http://localhost:8000/api/",
            "target": format!("http://{SERVICE}/internal/"),
            "methods": ["GET", "POST"],
        },
        "upstream": {"url": format!("http://{UPSTREAM}")},
    });
    let settings = serde_json::from_value(json!({"network": network})).unwrap();
    let profiles = Profiles::new(&BTreeMap::from([("fuzz".to_owned(), settings)])).unwrap();
    profiles.get(Some("fuzz")).unwrap().network.clone()
});

pub fn build(route: Route, secret: &str) -> NetworkRules {
    let mut rules = CONFIGURED.rules().to_vec();
    for configured in rules.iter_mut().flat_map(|rule| &mut rule.secrets) {
        configured.source = Source::Value(secret.to_owned());
    }
    let limits = NetworkLimits {
        requests: MAX_REQUESTS,
        request_bytes: MAX_BODY_BYTES,
        response_bytes: MAX_BODY_BYTES,
        transfer_bytes: 2 * MAX_BODY_BYTES,
        ..NetworkLimits::default()
    };
    let mut built = NetworkRules::from_rules(rules, limits, CONFIGURED.route.clone());
    built.service.clone_from(&CONFIGURED.service);
    built.route.upstream.take_if(|upstream| {
        upstream.resolves_names = route == Route::UpstreamByName;
        route == Route::Direct
    });
    built
}

pub fn filter() -> Filter {
    let rules = vec![FilterRule {
        action: FilterAction::Deny,
        target: "denied.open.test".to_owned(),
        ports: Vec::new(),
    }];
    let otherwise = FilterAction::Allow;
    Filter::new(&NetworkFilter { rules, otherwise }).unwrap()
}

/// Where a name leads, or `None` if the rules forbid even looking it up.
pub fn address_of(name: &str) -> Option<IpAddr> {
    match name {
        "vault.test" => Some(VAULT),
        "read.test" => Some(WEB),
        "own.open.test" => Some(OWN),
        "closed.open.test" => Some(CLOSED),
        "denied.open.test" => None,
        _ => name.ends_with(".open.test").then_some(WEB),
    }
}
