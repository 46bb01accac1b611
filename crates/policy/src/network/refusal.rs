//! What the code is told when a rule stops it.

use fumehood_types::{Message, ToMessage, msg};

use super::address::Class;
use super::describe::listed;
use super::{Host, Rule, rule};

/// Holds nothing that the code may not know, such as the address behind an internal name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.to_message())]
pub struct Refusal {
    /// A setting's name, or that of a rule that no setting changes.
    pub rule: String,
    pub reason: Message,
}

impl ToMessage for Refusal {
    fn to_message(&self) -> Message {
        msg!("network-refused", self.rule, self.reason)
    }
}

impl Refusal {
    pub(super) fn new(rule: &str, reason: Message) -> Self {
        Self {
            rule: rule.to_owned(),
            reason,
        }
    }

    pub(super) fn no_rule(host: &Host) -> Self {
        Self::new(rule::DOMAINS, msg!("network-host-unlisted", host))
    }

    pub(super) fn blocked(host: &Host) -> Self {
        Self::new(
            "network.blocked_domains",
            msg!("network-host-blocked", host),
        )
    }

    pub(super) fn port(rule: &Rule, port: u16) -> Self {
        let reason = msg!("network-port-refused", port, ports = listed(&rule.ports));
        Self::new(&rule.name, reason)
    }

    pub(super) fn method(rule: &Rule) -> Self {
        let reason = msg!("network-method-refused", methods = listed(&rule.methods));
        Self::new(&rule.name, reason)
    }

    pub(super) fn path(rule: &Rule) -> Self {
        let paths = listed(&rule.paths);
        Self::new(&rule.name, msg!("network-path-refused", paths))
    }

    pub(super) fn plain_http(rule: &Rule) -> Self {
        Self::new(&rule.name, msg!("network-secret-needs-tls"))
    }

    pub(super) fn not_public(host: &Host, class: Class) -> Self {
        let reason = msg!("network-not-public", host, class);
        Self::new("network.private_ranges", reason)
    }

    pub fn unreadable_response(rule: &str) -> Self {
        Self::new(rule, msg!("network-compressed"))
    }

    pub fn network_off() -> Self {
        Self::new("allow_network", msg!("network-off"))
    }

    pub fn service_closed() -> Self {
        Self::new("allow_network", msg!("network-service-closed"))
    }

    pub fn own_address() -> Self {
        Self::new("own_address", msg!("network-own-address"))
    }

    pub fn server_name() -> Self {
        Self::new("tls_server_name", msg!("network-server-name"))
    }

    pub fn not_http() -> Self {
        Self::new("protocol", msg!("network-not-http"))
    }
}
