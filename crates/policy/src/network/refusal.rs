//! What the code is told when a rule stops it.

use super::address::Class;
use super::describe::listed;
use super::{Host, Rule, rule};

/// Holds nothing that the code may not know, such as the address behind an internal name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("refused by {rule}: {reason}")]
pub struct Refusal {
    /// A setting's name, or that of a rule that no setting changes.
    pub rule: String,
    pub reason: String,
}

impl Refusal {
    pub(super) fn new(rule: &str, reason: impl Into<String>) -> Self {
        Self {
            rule: rule.to_owned(),
            reason: reason.into(),
        }
    }

    pub(super) fn no_rule(host: &Host) -> Self {
        let reason = format!("{host} is not among the hosts that this profile allows");
        Self::new(rule::DOMAINS, reason)
    }

    pub(super) fn blocked(host: &Host) -> Self {
        Self::new("network.blocked_domains", format!("{host} is blocked"))
    }

    pub(super) fn port(rule: &Rule, port: u16) -> Self {
        let reason = format!("port {port} is not allowed, only {}", listed(&rule.ports));
        Self::new(&rule.name, reason)
    }

    pub(super) fn method(rule: &Rule) -> Self {
        let reason = format!("the method is not allowed, only {}", listed(&rule.methods));
        Self::new(&rule.name, reason)
    }

    pub(super) fn path(rule: &Rule) -> Self {
        let paths = listed(&rule.paths);
        let reason = format!("the path is not allowed, only those plainly beneath {paths}");
        Self::new(&rule.name, reason)
    }

    pub(super) fn plain_http(rule: &Rule) -> Self {
        Self::new(&rule.name, "its secret is sent only over TLS, so use https")
    }

    pub(super) fn not_public(host: &Host, class: Class) -> Self {
        let reason = format!("the address of {host} is {class}, not public");
        Self::new("network.private_ranges", reason)
    }

    pub fn unreadable_response(rule: &str) -> Self {
        let reason = "the response is compressed, so a secret in it could not be masked";
        Self::new(rule, reason)
    }

    pub fn network_off() -> Self {
        Self::new("allow_network", "a run has turned the network off")
    }

    pub fn service_closed() -> Self {
        let reason = "the service is open only to runs that set this to true";
        Self::new("allow_network", reason)
    }

    pub fn own_address() -> Self {
        Self::new("own_address", "no request may lead to Fumehood itself")
    }

    pub fn server_name() -> Self {
        let reason = "the TLS handshake must name the host that the tunnel was opened to";
        Self::new("tls_server_name", reason)
    }

    pub fn not_http() -> Self {
        Self::new("protocol", "a tunnel carries only TLS or HTTP")
    }
}
