//! The variables by which unmodified clients find the proxy and trust it.

use std::collections::BTreeMap;

use fumehood_engine::Slot;

use super::PROXY;
use super::certificates::{ADDITIONS, BUNDLE};

/// The code's own servers. Not every client understands a range.
const DIRECT: &str = "localhost,sandbox,127.0.0.1,127.0.0.0/8,0.0.0.0,::1";
const NODE_OPTIONS: &str = "NODE_OPTIONS";
const NODE_PRELOAD: &str = "--require=/opt/fumehood/node/network.js";

const BUNDLE_VARIABLES: [&str; 5] = [
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];

pub(crate) fn for_proxy(profiles: &BTreeMap<String, String>) -> Vec<(String, String)> {
    let url = format!("http://{PROXY}");
    let node_options = match profiles.get(NODE_OPTIONS) {
        Some(options) => format!("{options} {NODE_PRELOAD}"),
        None => NODE_PRELOAD.to_owned(),
    };
    let mut variables = vec![(NODE_OPTIONS.to_owned(), node_options)];
    for (name, value) in [
        ("http_proxy", &*url),
        ("https_proxy", &url),
        ("no_proxy", DIRECT),
    ] {
        variables.push((name.to_owned(), value.to_owned()));
        variables.push((name.to_ascii_uppercase(), value.to_owned()));
    }
    variables
}

pub(crate) fn for_certificates() -> impl Iterator<Item = (String, String)> {
    let bundles = BUNDLE_VARIABLES.map(|name| (name, BUNDLE));
    let files = [("NODE_EXTRA_CA_CERTS", ADDITIONS)]
        .into_iter()
        .chain(bundles);
    files.map(|(name, file)| (name.to_owned(), format!("{}/{file}", Slot::Network.path())))
}
