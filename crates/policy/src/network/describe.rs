//! The rules in plain words.

use super::limits::size;
use super::{MappedService, NetworkRules, Rule};
use crate::lists::in_words;

impl NetworkRules {
    pub fn describe(&self) -> Vec<String> {
        let rules = self.rules();
        if rules.is_empty() && self.service.is_none() {
            let why = self.has_proxy().then_some(": no domain is listed");
            return vec![format!("There is no network{}.", why.unwrap_or_default())];
        }
        let mut lines = vec![
            "The only way out is Fumehood's proxy, which audits each request and never leads to Fumehood itself.".to_owned(),
        ];
        for rule in rules {
            let tls = if rule.is_narrow() || rule.insists_on_reading() {
                "The proxy terminates TLS, and reads each request."
            } else {
                "TLS passes through unread, and each connection counts as one request."
            };
            lines.push(format!("Code may reach {}. {tls}", reach(rule)));
        }
        if !rules.is_empty() {
            lines.extend(self.describe_addresses());
        }
        if let Some(service) = &self.service {
            let service = mapping(service);
            lines.push(format!("A run that sets allow_network reaches {service}."));
        }
        let limits = &self.limits;
        lines.push(format!(
            "Each run may make {} requests, over {} connections at once, and move {} in all. A request may hold {} and take {} s, and a response may hold {}.",
            limits.requests,
            limits.connections,
            size(limits.transfer_bytes),
            size(limits.request_bytes),
            limits.timeout.as_secs_f64(),
            size(limits.response_bytes),
        ));
        lines.extend(self.describe_route());
        lines
    }

    fn describe_addresses(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.blocked_domains.is_empty() {
            let blocked = listed(&self.blocked_domains);
            lines.push(format!("Whatever those allow, it may not reach {blocked}."));
        }
        let mut opened = Vec::new();
        if !self.private_ranges.is_empty() {
            opened.push(listed(&self.private_ranges));
        }
        for rule in self.rules() {
            if !rule.private_ranges.is_empty() {
                let ranges = listed(&rule.private_ranges);
                let domains = listed(&rule.domains);
                opened.push(format!("{ranges} for {domains}"));
            }
        }
        let refused = "Private, loopback and link-local addresses are refused after resolution";
        lines.push(if opened.is_empty() {
            format!("{refused}.")
        } else {
            format!("{refused}, except {}.", opened.join("; "))
        });
        lines
    }

    fn describe_route(&self) -> Vec<String> {
        let route = &self.route;
        let mut lines = Vec::new();
        for (host, addresses) in &route.hosts {
            lines.push(format!("{host} resolves to {}.", listed(addresses)));
        }
        if !route.name_servers.is_empty() {
            let servers = listed(&route.name_servers);
            lines.push(format!("The name servers are {servers}."));
        }
        if let Some(path) = &route.ca_file {
            let path = path.display();
            lines.push(format!("The authorities in {path} are trusted too."));
        }
        if let Some(upstream) = &route.upstream {
            let origin = &upstream.origin;
            lines.push(format!("Requests go on through the proxy at {origin}."));
            if !upstream.bypass.is_empty() {
                lines.push(format!("Those to {} do not.", listed(&upstream.bypass)));
            }
            if upstream.resolves_names {
                lines.push(
                    "That proxy resolves names itself, so it must refuse private addresses too."
                        .to_owned(),
                );
            }
        }
        lines
    }

    /// Names each secret and its host, never its value.
    pub fn describe_secrets(&self) -> Vec<String> {
        let secrets = self.secrets().into_iter().map(|(secret, host)| {
            let channel = if secret.allows_plain_http {
                "even over plain HTTP"
            } else {
                "over TLS"
            };
            format!(
                "The proxy sends the secret {}, from {}, only to {host}, {channel}, in the {} header. It is not in the sandbox, and is masked in that host's responses.",
                secret.name, secret.source, secret.header
            )
        });
        secrets.collect()
    }

    /// What a run can reach, for its approver.
    pub fn describe_reach(&self, allow_network: Option<bool>) -> Vec<String> {
        let rules = self.rules().iter().filter(|_| allow_network != Some(false));
        let service = self.service.iter().filter(|_| allow_network == Some(true));
        rules.map(reach).chain(service.map(mapping)).collect()
    }
}

fn reach(rule: &Rule) -> String {
    let plural = if rule.ports.len() == 1 { "" } else { "s" };
    let domains = listed(&rule.domains);
    let ports = listed(&rule.ports);
    let mut words = vec![format!("{domains} on port{plural} {ports}")];
    if !rule.paths.is_empty() {
        words.push(format!("beneath {}", listed(&rule.paths)));
    }
    words.extend(conditions(rule));
    words.join(", ")
}

fn mapping(service: &MappedService) -> String {
    let target = &service.target;
    let path = &service.target_path;
    let mut words = vec![format!("{target}{path} as {}", service.url())];
    words.extend(conditions(&service.rule));
    words.join(", ")
}

fn conditions(rule: &Rule) -> Vec<String> {
    let mut words = Vec::new();
    if !rule.methods.is_empty() {
        words.push(format!("with {} only", listed(&rule.methods)));
    }
    let secrets = rule.secrets.iter();
    words.extend(secrets.map(|secret| format!("with the secret {}", secret.name)));
    words
}

pub(super) fn listed(items: &[impl ToString]) -> String {
    in_words(items.iter().map(ToString::to_string))
}
