//! The rules in plain words.

use fumehood_types::{Message, msg};

use super::limits::size;
use super::{MappedService, NetworkRules, Rule};
use crate::in_words;

impl NetworkRules {
    pub fn describe(&self) -> Vec<Message> {
        let rules = self.rules();
        if rules.is_empty() && self.service.is_none() {
            return vec![if self.has_proxy() {
                msg!("profile-no-domains")
            } else {
                msg!("profile-no-network")
            }];
        }
        let mut lines = vec![msg!("profile-proxy")];
        for rule in rules {
            let tls = if rule.is_narrow() || rule.insists_on_reading() {
                msg!("profile-tls-read")
            } else {
                msg!("profile-tls-unread")
            };
            lines.push(msg!("profile-reach", rule = reach(rule), tls));
        }
        if !rules.is_empty() {
            lines.extend(self.describe_addresses());
        }
        if let Some(service) = &self.service {
            let service = mapping(service);
            lines.push(msg!("profile-service", service));
        }
        let limits = &self.limits;
        lines.push(msg!(
            "profile-network-limits",
            limits.requests,
            limits.connections,
            transfer = size(limits.transfer_bytes),
            request = size(limits.request_bytes),
            seconds = limits.timeout.as_secs_f64(),
            response = size(limits.response_bytes)
        ));
        lines.extend(self.describe_route());
        lines
    }

    fn describe_addresses(&self) -> Vec<Message> {
        let mut lines = Vec::new();
        if !self.blocked_domains.is_empty() {
            let blocked = in_words(&self.blocked_domains);
            lines.push(msg!("profile-blocked-domains", blocked));
        }
        let mut opened = Vec::new();
        if !self.private_ranges.is_empty() {
            opened.push(listed(&self.private_ranges));
        }
        for rule in self.rules() {
            if !rule.private_ranges.is_empty() {
                let ranges = listed(&rule.private_ranges);
                let domains = in_words(&rule.domains);
                opened.push(msg!("profile-ranges-for", ranges, domains));
            }
        }
        lines.push(if opened.is_empty() {
            msg!("profile-no-private")
        } else {
            msg!("profile-some-private", opened)
        });
        lines
    }

    fn describe_route(&self) -> Vec<Message> {
        let route = &self.route;
        let mut lines = Vec::new();
        for (host, addresses) in &route.hosts {
            let message = msg!("profile-resolves", host, addresses = listed(addresses));
            lines.push(message);
        }
        if !route.name_servers.is_empty() {
            let servers = listed(&route.name_servers);
            lines.push(msg!("profile-name-servers", servers));
        }
        if let Some(path) = &route.ca_file {
            let path = path.display();
            lines.push(msg!("profile-authorities", path));
        }
        if let Some(upstream) = &route.upstream {
            let origin = &upstream.origin;
            lines.push(msg!("profile-upstream", origin));
            if !upstream.bypass.is_empty() {
                lines.push(msg!("profile-bypass", hosts = in_words(&upstream.bypass)));
            }
            if upstream.resolves_names {
                lines.push(msg!("profile-upstream-resolves"));
            }
        }
        lines
    }

    /// Names each secret and its host, never its value.
    pub fn describe_secrets(&self) -> Vec<Message> {
        let secrets = self.secrets().into_iter().map(|(secret, host)| {
            let channel = if secret.allows_plain_http {
                msg!("profile-plain-http")
            } else {
                msg!("profile-tls-only")
            };
            msg!(
                "profile-secret",
                secret.name,
                secret.source,
                host,
                channel,
                secret.header
            )
        });
        secrets.collect()
    }

    /// What a run can reach, for its approver.
    pub fn describe_reach(&self, allow_network: Option<bool>) -> Vec<Message> {
        let rules = self.rules().iter().filter(|_| allow_network != Some(false));
        let service = self.service.iter().filter(|_| allow_network == Some(true));
        rules.map(reach).chain(service.map(mapping)).collect()
    }
}

fn reach(rule: &Rule) -> Message {
    let domains = in_words(&rule.domains);
    let ports = listed(&rule.ports);
    let mut words = vec![match rule.ports[..] {
        [_] => msg!("profile-on-port", domains, ports),
        _ => msg!("profile-on-ports", domains, ports),
    }];
    if !rule.paths.is_empty() {
        words.push(msg!("profile-paths", paths = listed(&rule.paths)));
    }
    words.extend(conditions(rule));
    msg!("common-clauses", clauses = words)
}

fn mapping(service: &MappedService) -> Message {
    let target = &service.target;
    let path = &service.target_path;
    let mut words = vec![msg!("profile-mapping", target, path, url = service.url())];
    words.extend(conditions(&service.rule));
    msg!("common-clauses", clauses = words)
}

fn conditions(rule: &Rule) -> Vec<Message> {
    let mut words = Vec::new();
    if !rule.methods.is_empty() {
        words.push(msg!("profile-methods", methods = listed(&rule.methods)));
    }
    let secrets = rule.secrets.iter();
    words.extend(secrets.map(|secret| msg!("profile-with-secret", secret.name)));
    words
}

pub(super) fn listed(items: &[impl ToString]) -> Message {
    in_words(items.iter().map(ToString::to_string))
}
