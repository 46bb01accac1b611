//! The headers that the proxy removes and adds.

use fumehood_policy::network::Permit;
use fumehood_types::VIA_HEADER;
use hyper::HeaderMap;
use hyper::header::{
    ACCEPT_ENCODING, ALT_SVC, CONNECTION, CONTENT_LENGTH, EXPECT, HOST, HeaderValue, IF_RANGE,
    RANGE, TRANSFER_ENCODING,
};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

const OWN_PREFIX: &str = "fumehood-";

const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Some servers obey these instead of the method, path and host that a rule has judged.
const OVERRIDES: [&str; 9] = [
    "forwarded",
    "x-forwarded-host",
    "x-forwarded-prefix",
    "x-forwarded-uri",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

const ESCAPED_IN_CALLER: &AsciiSet = &CONTROLS.add(b'%').add(b' ');

pub(crate) fn prepare_request(headers: &mut HeaderMap, permit: &Permit<'_>) {
    remove_hop_by_hop(headers);
    headers.remove(EXPECT);
    remove_where(headers, |name| {
        name.starts_with(OWN_PREFIX) || permit.is_narrow && OVERRIDES.contains(&name)
    });
    match permit.origin.authority().parse() {
        Ok(host) => headers.insert(HOST, host),
        Err(_) => headers.remove(HOST),
    };
    headers.insert(VIA_HEADER, HeaderValue::from_static("proxy"));
}

pub(crate) fn name_caller(headers: &mut HeaderMap, caller: Vec<(&'static str, String)>) {
    for (name, value) in caller {
        let escaped = utf8_percent_encode(&value, ESCAPED_IN_CALLER).to_string();
        if let Ok(value) = escaped.parse() {
            headers.insert(name, value);
        }
    }
}

/// A secret could not be recognised in a compressed response, or in a slice of one.
pub(crate) fn ask_for_whole_text(headers: &mut HeaderMap) {
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    headers.remove(RANGE);
    headers.remove(IF_RANGE);
}

pub(crate) fn prepare_response(headers: &mut HeaderMap) {
    remove_hop_by_hop(headers);
    headers.remove(ALT_SVC);
    remove_where(headers, |name| name.starts_with(OWN_PREFIX));
}

/// Removes the headers that concern one connection, which no proxy may pass on.
pub fn remove_hop_by_hop(headers: &mut HeaderMap) {
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    let values = headers.get_all(CONNECTION).iter();
    let listed: Vec<String> = values
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','))
        .map(|name| name.trim().to_owned())
        .collect();
    for name in listed.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}

/// Reads `_` as `-`, as CGI and WSGI servers do.
fn remove_where(headers: &mut HeaderMap, is_unwanted: impl Fn(&str) -> bool) {
    let names = headers.keys();
    let unwanted: Vec<_> = names
        .filter(|name| is_unwanted(&name.as_str().replace('_', "-")))
        .cloned()
        .collect();
    for name in unwanted {
        headers.remove(name);
    }
}
