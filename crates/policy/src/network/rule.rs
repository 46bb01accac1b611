//! One permission: hosts, and what may be asked of them.

use std::collections::BTreeMap;

use fumehood_types::{Message, msg};
use serde::Deserialize;

use super::secret::{SecretSettings, is_token};
use super::{Origin, Pattern, Prefix, Range, Secret, invalid, parse_all};
use crate::{Error, Words};

/// The name of the rule that the plain list of domains makes.
pub(super) const DOMAINS: &str = "network.domains";

const WEB_PORTS: [u16; 2] = [80, 443];

/// `[profiles.NAME.network.rules.RULE]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct RuleSettings {
    enabled: Option<bool>,
    domains: Words,
    ports: Option<Ports>,
    methods: Option<Words>,
    paths: Option<Words>,
    inspect: bool,
    private_ranges: Words,
    secrets: BTreeMap<String, SecretSettings>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a list of port numbers")]
enum Ports {
    Numbers(Vec<i64>),
    Words(Words),
}

#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// As the settings spell it, such as `network.rules.github`.
    pub name: String,
    pub domains: Vec<Pattern>,
    pub ports: Vec<u16>,
    /// In upper case. Empty for any, as `paths` is.
    pub methods: Vec<String>,
    pub paths: Vec<Prefix>,
    /// Terminates TLS although nothing else needs it, so that each request is counted and audited.
    pub inspect: bool,
    pub private_ranges: Vec<Range>,
    /// A rule with any has exactly one host.
    pub secrets: Vec<Secret>,
}

impl Rule {
    pub(super) fn for_domains(domains: Vec<Pattern>) -> Option<Self> {
        (!domains.is_empty()).then(|| Self {
            name: DOMAINS.to_owned(),
            domains,
            ports: WEB_PORTS.into(),
            ..Self::default()
        })
    }

    /// `None` if the settings turn the rule off.
    pub(super) fn new(name: &str, settings: &RuleSettings) -> Result<Option<Self>, Error> {
        if !is_token(name) {
            return Err(invalid("rules", msg!("setting-rule-name", name)));
        }
        if settings.enabled == Some(false) {
            return Ok(None);
        }
        let key = |setting: &str| format!("rules.{name}.{setting}");
        let domains = required(&key("domains"), Some(&settings.domains), Pattern::parse)?;
        let secrets =
            Secret::all(&settings.secrets).map_err(|why| invalid(&key("secrets"), why))?;
        if !secrets.is_empty() && !matches!(domains[..], [Pattern::Exact(_)]) {
            return Err(invalid(&key("domains"), msg!("setting-secret-host")));
        }
        let ports = match &settings.ports {
            None => Words(WEB_PORTS.map(|port| port.to_string()).into()),
            Some(Ports::Numbers(numbers)) => Words(numbers.iter().map(i64::to_string).collect()),
            Some(Ports::Words(words)) => words.clone(),
        };
        let ranges = &settings.private_ranges.0;
        Ok(Some(Self {
            name: format!("network.rules.{name}"),
            domains,
            ports: required(&key("ports"), Some(&ports), parse_port)?,
            methods: required(&key("methods"), settings.methods.as_ref(), parse_method)?,
            paths: required(&key("paths"), settings.paths.as_ref(), Prefix::parse)?,
            inspect: settings.inspect,
            private_ranges: parse_all(&key("private_ranges"), ranges, Range::parse)?,
            secrets,
        }))
    }

    pub(super) fn names(&self, origin: &Origin) -> bool {
        let mut domains = self.domains.iter();
        domains.any(|domain| domain.matches(&origin.host))
    }

    pub(super) fn covers(&self, origin: &Origin) -> bool {
        self.names(origin) && self.ports.contains(&origin.port)
    }

    pub(super) fn is_narrow(&self) -> bool {
        !self.methods.is_empty() || !self.paths.is_empty()
    }

    /// Whether it must see its hosts' requests, even where another rule would let them pass unread.
    pub(super) fn insists_on_reading(&self) -> bool {
        self.inspect
            || !self.secrets.is_empty()
            || (self.is_narrow() && !self.private_ranges.is_empty())
    }

    pub(super) fn needs_tls(&self) -> bool {
        self.secrets.iter().any(|secret| !secret.allows_plain_http)
    }
}

/// A list that, if given, may not be empty: that would read as "none" and act as "any".
pub(super) fn required<T>(
    setting: &str,
    words: Option<&Words>,
    parse: impl Fn(&str) -> Result<T, Message>,
) -> Result<Vec<T>, Error> {
    match words {
        None => Ok(Vec::new()),
        Some(Words(words)) if words.is_empty() => Err(invalid(setting, msg!("setting-empty-list"))),
        Some(Words(words)) => parse_all(setting, words, parse),
    }
}

fn parse_port(text: &str) -> Result<u16, Message> {
    let port = text.parse().ok().filter(|port| *port > 0);
    port.ok_or_else(|| msg!("setting-port", text))
}

pub(super) fn parse_method(text: &str) -> Result<String, Message> {
    is_token(text)
        .then(|| text.to_ascii_uppercase())
        .ok_or_else(|| msg!("setting-method", text))
}
