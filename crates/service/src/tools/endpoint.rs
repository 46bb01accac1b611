//! Where a tool is served over HTTP. Its URL and its headers may both hold credentials.

use std::collections::BTreeMap;

use fumehood_types::{Message, VIA_HEADER, msg};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MAX_URL_BYTES: usize = 4096;
const MAX_HEADERS: usize = 32;
const MAX_HEADER_BYTES: usize = 8192;
/// A shorter part of a path is more likely a word than a token.
const MIN_SECRET_SEGMENT_BYTES: usize = 16;
const OWN_HEADERS: [&str; 10] = [
    "accept",
    "connection",
    "content-length",
    "content-type",
    VIA_HEADER,
    "last-event-id",
    "mcp-protocol-version",
    "mcp-session-id",
    "transfer-encoding",
    "upgrade",
];

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    pub url: String,
    /// Sent with each request, and never shown again.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

impl Endpoint {
    /// No error quotes the URL or a header's value.
    pub(super) fn parse(&self) -> Result<(Url, HeaderMap), Message> {
        let url = Url::parse(&self.url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .filter(|_| self.url.len() <= MAX_URL_BYTES)
            .ok_or_else(|| msg!("tool-url", max = MAX_URL_BYTES))?;
        // They would be sent encoded, in a form that no error could be cleared of.
        if !url.username().is_empty() || url.password().is_some() {
            return Err(msg!("tool-url-credentials"));
        }
        if self.headers.len() > MAX_HEADERS {
            return Err(msg!("tool-header-limit", max = MAX_HEADERS));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let (name, value) = header(name, value)?;
            if headers.insert(&name, value).is_some() {
                return Err(msg!("tool-header-twice", name));
            }
        }
        headers.insert(VIA_HEADER, HeaderValue::from_static("host-tool"));
        Ok((url, headers))
    }

    /// The scheme, host and port, which are safe to show.
    pub(super) fn origin(&self) -> Option<String> {
        Some(Url::parse(&self.url).ok()?.origin().ascii_serialization())
    }

    /// Its headers, and the parameters of its URL.
    pub(super) fn named_values(&self) -> Vec<(String, String)> {
        let mut values: Vec<_> = self.headers.clone().into_iter().collect();
        if let Ok(url) = Url::parse(&self.url) {
            values.extend(url.query_pairs().into_owned());
        }
        values
    }

    /// Whatever an error must not repeat.
    pub(super) fn secrets(&self) -> Vec<String> {
        let mut secrets = vec![self.url.clone()];
        for value in self.headers.values() {
            secrets.push(value.clone());
            secrets.extend(value.rsplit(' ').next().map(str::to_owned));
        }
        if let Ok(url) = Url::parse(&self.url) {
            let segments = url.path().split('/');
            let as_sent = url.query().unwrap_or_default().split('&');
            let parts = std::iter::once(url.as_str())
                .chain(segments.filter(|part| part.len() >= MIN_SECRET_SEGMENT_BYTES))
                .chain(as_sent.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value)));
            secrets.extend(parts.map(str::to_owned));
            secrets.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
        }
        secrets
    }
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Message> {
    let name = HeaderName::try_from(name).map_err(|_| msg!("tool-header-name"))?;
    if OWN_HEADERS.contains(&name.as_str()) {
        return Err(msg!("tool-own-header", name));
    }
    let mut value = HeaderValue::try_from(value)
        .ok()
        .filter(|value| name.as_str().len() + value.len() <= MAX_HEADER_BYTES)
        .ok_or_else(|| msg!("tool-header-value", name, max = MAX_HEADER_BYTES))?;
    value.set_sensitive(true);
    Ok((name, value))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::redaction::mask_secrets;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_token_is_masked_wherever_the_endpoint_holds_it(token in "[A-Za-z0-9]{16,40}", place in 0..4_usize) {
            let urls = [
                format!("https://tools.test/hooks/{token}"),
                format!("https://tools.test/?a=1&key={token}"),
                format!("https://tools.test/?{token}"),
            ];
            let header = ("Authorization".to_owned(), format!("Bearer {token}"));
            let endpoint = Endpoint {
                url: urls.get(place).map_or("https://tools.test/", String::as_str).to_owned(),
                headers: (place == urls.len()).then_some(header).into_iter().collect(),
            };
            prop_assert_eq!(endpoint.origin().unwrap(), "https://tools.test");
            prop_assert_eq!(mask_secrets(&format!("bad key {token}!"), &endpoint.secrets()), "bad key ***!");
        }
    }
}
