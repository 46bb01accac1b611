//! Where a sandbox may connect.

mod address;
mod describe;
mod filter;
mod host;
mod judge;
mod limits;
mod path;
mod refusal;
mod route;
mod rule;
mod secret;
mod service;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use address::{Range, innermost};
pub use filter::Filter;
use fumehood_types::{Message, ToMessage, msg};
pub use host::{Host, Origin, Pattern};
pub use judge::{Passage, Permit};
pub use limits::{Limit, NetworkLimits};
pub use path::Prefix;
pub use refusal::Refusal;
pub use route::{Route, Upstream};
pub use rule::Rule;
pub use secret::{Secret, Source};
use serde::Deserialize;
pub use service::MappedService;

use self::route::UpstreamSettings;
use self::rule::RuleSettings;
use self::service::ServiceSettings;
use crate::{Error, ListChange, Words};

/// `[profiles.NAME.network]`. A rule, the service or the upstream replaces an inherited one whole.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NetworkSettings {
    enabled: Option<bool>,
    domains: ListChange,
    blocked_domains: ListChange,
    private_ranges: ListChange,
    rules: BTreeMap<String, RuleSettings>,
    service: Option<ServiceSettings>,
    max_requests: Option<u32>,
    max_connections: Option<u32>,
    max_request_mib: Option<f64>,
    max_response_mib: Option<f64>,
    max_transfer_mib: Option<f64>,
    timeout_seconds: Option<f64>,
    hosts: BTreeMap<String, Words>,
    name_servers: Option<Words>,
    ca_file: Option<std::path::PathBuf>,
    upstream: Option<UpstreamSettings>,
}

#[derive(Clone, Debug, Default)]
pub struct NetworkRules {
    /// Unless it is set, the proxy is there if any rule is.
    enabled: Option<bool>,
    /// In the order of their names.
    rules: Vec<Rule>,
    blocked_domains: Vec<Pattern>,
    private_ranges: Vec<Range>,
    /// The three lists as they were written, which is how a later layer names what to remove.
    written: [Vec<String>; 3],
    pub service: Option<MappedService>,
    pub limits: NetworkLimits,
    pub route: Route,
}

impl NetworkRules {
    pub(crate) fn with(mut self, settings: &NetworkSettings) -> Result<Self, Error> {
        self.enabled = settings.enabled.or(self.enabled);
        let [domains, blocked, ranges] = &mut self.written;
        settings.domains.apply(domains);
        settings.blocked_domains.apply(blocked);
        settings.private_ranges.apply(ranges);
        let listed = Rule::for_domains(parse_all("domains", domains, Pattern::parse)?);
        self.blocked_domains = parse_all("blocked_domains", blocked, Pattern::parse)?;
        self.private_ranges = parse_all("private_ranges", ranges, Range::parse)?;
        self.replace_rule(rule::DOMAINS, listed);
        for (name, settings) in &settings.rules {
            let rule = Rule::new(name, settings)?;
            self.replace_rule(&format!("network.rules.{name}"), rule);
        }
        if let Some(service) = &settings.service {
            self.service = MappedService::new(service)?;
        }
        if self.enabled == Some(false) {
            self.service = None;
        }
        self.limits = self.limits.with(settings)?;
        self.route = self.route.with(settings)?;
        Ok(self)
    }

    /// For a sandbox that works for Fumehood, such as an installer's.
    pub fn from_rules(rules: Vec<Rule>, limits: NetworkLimits, route: Route) -> Self {
        Self {
            rules,
            limits,
            route,
            ..Self::default()
        }
    }

    fn replace_rule(&mut self, name: &str, rule: Option<Rule>) {
        self.rules.retain(|rule| rule.name != name);
        self.rules.extend(rule);
        self.rules.sort_by(|one, other| one.name.cmp(&other.name));
    }

    pub fn has_proxy(&self) -> bool {
        self.enabled.unwrap_or(!self.rules.is_empty())
    }

    /// The rules in force.
    pub fn rules(&self) -> &[Rule] {
        if self.has_proxy() { &self.rules } else { &[] }
    }

    /// Each secret that may be attached, with its only host.
    pub fn secrets(&self) -> Vec<(&Secret, &Pattern)> {
        let service = self.service.iter().map(|service| &service.rule);
        let mut secrets = Vec::new();
        for rule in self.rules().iter().chain(service) {
            secrets.extend(rule.secrets.iter().zip(rule.domains.iter().cycle()));
        }
        secrets
    }
}

fn invalid(setting: &str, why: impl ToMessage) -> Error {
    Error::Invalid(msg!("setting-in-network", setting, why))
}

fn parse_all<T>(
    setting: &str,
    words: &[String],
    parse: impl Fn(&str) -> Result<T, Message>,
) -> Result<Vec<T>, Error> {
    let parsed = words.iter().map(|word| parse(word));
    parsed
        .collect::<Result<_, _>>()
        .map_err(|why| invalid(setting, why))
}
