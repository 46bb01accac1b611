//! The decisions: about a connection, a request, and the address that its host resolves to.

use std::net::IpAddr;

use super::address::{Class, Range, classify};
use super::path::normalise;
use super::{Host, MappedService, NetworkRules, Origin, Refusal, Rule, Secret};

#[derive(Debug, PartialEq, Eq)]
pub enum Passage<'a> {
    /// TLS runs from the code to the host.
    Tunnel {
        rule: &'a str,
        private_ranges: Vec<Range>,
    },
    /// The proxy terminates TLS, and each request is judged.
    Inspected,
}

/// A request as it may be sent.
#[derive(Debug)]
pub struct Permit<'a> {
    pub rule: &'a str,
    pub origin: Origin,
    /// Normalised, if the rule judged it.
    pub path: String,
    /// Whether the rule limits methods or paths.
    pub is_narrow: bool,
    /// Those of the rules that allow this request. No other rule's are open to it.
    pub private_ranges: Vec<Range>,
    pub secrets: &'a [Secret],
    /// What other rules send to the same host, which could repeat them in any response.
    pub other_secrets: Vec<&'a Secret>,
    pub service: Option<&'a MappedService>,
}

impl NetworkRules {
    pub fn judge_connection(&self, origin: &Origin) -> Result<Passage<'_>, Refusal> {
        let rules = self.rules_for(origin)?;
        let is_read = rules.iter().any(|rule| rule.insists_on_reading());
        let wide = || rules.iter().copied().filter(|rule| !rule.is_narrow());
        Ok(match wide().next() {
            Some(rule) if !is_read => Passage::Tunnel {
                rule: &rule.name,
                private_ranges: ranges_of(wide()),
            },
            _ => Passage::Inspected,
        })
    }

    /// Any rule can allow a request. One with secrets is preferred, and then one with ranges.
    pub fn judge_request(
        &self,
        origin: &Origin,
        method: &str,
        path: &str,
    ) -> Result<Permit<'_>, Refusal> {
        let mut rules = self.rules_for(origin)?;
        rules.sort_by_key(|rule| (rule.secrets.is_empty(), rule.private_ranges.is_empty()));
        let verdicts = rules.iter().map(|rule| rule.judge(origin, method, path));
        let verdict = verdicts.min_by_key(Result::is_err);
        let mut permit = verdict.unwrap_or_else(|| Err(Refusal::no_rule(&origin.host)))?;
        let allowing = rules
            .into_iter()
            .filter(|rule| rule.judge(origin, method, path).is_ok());
        permit.private_ranges = ranges_of(allowing);
        for rule in self.rules() {
            if rule.name != permit.rule && rule.names(origin) {
                permit.other_secrets.extend(&rule.secrets);
            }
        }
        Ok(permit)
    }

    /// `granted` holds the private ranges of a passage or a permit.
    pub fn judge_address(
        &self,
        origin: &Origin,
        granted: &[Range],
        address: IpAddr,
    ) -> Result<(), Refusal> {
        let class = classify(address);
        let mut ranges = granted.iter().chain(&self.private_ranges);
        if self.is_blocked(&Host::Address(address.to_canonical())) {
            Err(Refusal::blocked(&origin.host))
        } else if class == Class::Public || ranges.any(|range| range.opens(address)) {
            Ok(())
        } else {
            Err(Refusal::not_public(&origin.host, class))
        }
    }

    fn is_blocked(&self, host: &Host) -> bool {
        let mut blocked = self.blocked_domains.iter();
        blocked.any(|domain| domain.matches(host))
    }

    /// At least one.
    fn rules_for(&self, origin: &Origin) -> Result<Vec<&Rule>, Refusal> {
        if self.is_blocked(&origin.host) {
            return Err(Refusal::blocked(&origin.host));
        }
        let mut named = self.rules().iter().filter(|rule| rule.names(origin));
        let covering: Vec<_> = named.clone().filter(|rule| rule.covers(origin)).collect();
        match named.next() {
            None => Err(Refusal::no_rule(&origin.host)),
            Some(rule) if covering.is_empty() => Err(Refusal::port(rule, origin.port)),
            Some(_) => Ok(covering),
        }
    }
}

fn ranges_of<'a>(rules: impl Iterator<Item = &'a Rule>) -> Vec<Range> {
    rules
        .flat_map(|rule| &rule.private_ranges)
        .copied()
        .collect()
}

impl Rule {
    pub(super) fn judge(
        &self,
        origin: &Origin,
        method: &str,
        path: &str,
    ) -> Result<Permit<'_>, Refusal> {
        if self.needs_tls() && !origin.is_tls {
            return Err(Refusal::plain_http(self));
        }
        if !self.methods.is_empty() && !self.methods.iter().any(|allowed| allowed == method) {
            return Err(Refusal::method(self));
        }
        let path = if self.paths.is_empty() {
            path.to_owned()
        } else {
            let is_beneath = |path: &String| self.paths.iter().any(|at| at.strip(path).is_some());
            (normalise(path).filter(is_beneath)).ok_or_else(|| Refusal::path(self))?
        };
        Ok(Permit {
            rule: &self.name,
            origin: origin.clone(),
            path,
            is_narrow: self.is_narrow(),
            private_ranges: self.private_ranges.clone(),
            secrets: &self.secrets,
            other_secrets: Vec::new(),
            service: None,
        })
    }
}
