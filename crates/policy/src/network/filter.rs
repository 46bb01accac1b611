//! A session's own list of hosts. It is asked after the profile's rules, so it only ever refuses.

use std::net::IpAddr;

use fumehood_types::{FilterAction, FilterRule, Message, NetworkFilter, msg};

use super::{Origin, Pattern, Range, Refusal};
use crate::Error;

const MAX_RULES: usize = 256;
const MAX_PORTS: usize = 256;
const MAX_TARGET_BYTES: usize = 256;
/// What a refusal names in place of a setting.
const NAME: &str = "session.network_filter";

/// The default allows whatever the profile does.
#[derive(Debug, Default)]
pub struct Filter {
    entries: Vec<Entry>,
    otherwise: FilterAction,
}

#[derive(Debug)]
struct Entry {
    rule: FilterRule,
    target: Target,
}

#[derive(Debug)]
enum Target {
    Names(Pattern),
    Addresses(Range),
}

impl Entry {
    fn new(rule: &FilterRule) -> Result<Self, Message> {
        let text = &rule.target;
        if text.len() > MAX_TARGET_BYTES || rule.ports.len() > MAX_PORTS {
            return Err(msg!(
                "setting-filter-rule",
                bytes = MAX_TARGET_BYTES,
                ports = MAX_PORTS
            ));
        }
        let target = if text.contains('/') {
            Target::Addresses(Range::parse(text)?)
        } else {
            match Pattern::parse(text)? {
                // So that it also holds for a name that leads there.
                Pattern::Exact(host @ super::Host::Address(_)) => {
                    Target::Addresses(Range::parse(&host.bare())?)
                }
                pattern => Target::Names(pattern),
            }
        };
        Ok(Self {
            rule: rule.clone(),
            target,
        })
    }
}

impl Filter {
    pub fn new(given: &NetworkFilter) -> Result<Self, Error> {
        let invalid = |why: Message| Error::Invalid(msg!("setting-in-filter", why));
        if given.rules.len() > MAX_RULES {
            return Err(invalid(msg!("setting-filter-rules", max = MAX_RULES)));
        }
        let entries = given.rules.iter().map(Entry::new);
        Ok(Self {
            entries: entries.collect::<Result<_, _>>().map_err(invalid)?,
            otherwise: given.otherwise,
        })
    }

    /// Before the look-up, which leaves the machine too. Refuses only what no address would save.
    pub fn judge_name(&self, origin: &Origin) -> Result<(), Refusal> {
        self.decide(origin, |action, _| action == FilterAction::Allow)
    }

    /// `address` is `None` where an upstream proxy resolves the name.
    pub fn judge(&self, origin: &Origin, address: Option<IpAddr>) -> Result<(), Refusal> {
        self.decide(origin, |_, range| {
            address.is_some_and(|address| range.holds(address))
        })
    }

    fn decide(
        &self,
        origin: &Origin,
        is_within: impl Fn(FilterAction, Range) -> bool,
    ) -> Result<(), Refusal> {
        let first = self.entries.iter().find(|Entry { rule, target }| {
            (rule.ports.is_empty() || rule.ports.contains(&origin.port))
                && match target {
                    Target::Names(pattern) => pattern.matches(&origin.host),
                    Target::Addresses(range) => is_within(rule.action, *range),
                }
        });
        if first.map_or(self.otherwise, |entry| entry.rule.action) == FilterAction::Allow {
            return Ok(());
        }
        let host = &origin.host;
        let reason = match first {
            None => msg!("network-unlisted-by-session", host),
            Some(entry) => msg!("network-denied-by-session", host, entry.rule.target),
        };
        Err(Refusal::new(NAME, reason))
    }
}

#[cfg(test)]
mod tests {
    use FilterAction::{Allow, Deny};

    use super::*;

    fn filter(otherwise: FilterAction, rules: &[(FilterAction, &str, &[u16])]) -> Filter {
        let rules = rules.iter().map(|(action, target, ports)| FilterRule {
            action: *action,
            target: (*target).to_owned(),
            ports: ports.to_vec(),
        });
        Filter::new(&NetworkFilter {
            rules: rules.collect(),
            otherwise,
        })
        .expect("the rules are valid")
    }

    /// Whether it is looked up, and whether it is then dialled.
    fn verdict(filter: &Filter, url: &str, address: &str) -> (bool, bool) {
        let origin = Origin::of_url(url).expect("it is a URL");
        (
            filter.judge_name(&origin).is_ok(),
            filter.judge(&origin, address.parse().ok()).is_ok(),
        )
    }

    #[test]
    fn the_first_rule_that_matches_a_name_or_its_address_decides() {
        let filter = filter(
            Allow,
            &[
                (Allow, "a.wild.test", &[]),
                (Deny, "*.WILD.test", &[]),
                (Deny, "192.0.2.0/24", &[]),
                (Deny, "198.51.100.7", &[443]),
            ],
        );
        for (url, address, expected) in [
            ("http://a.wild.test", "192.0.2.1", (true, true)),
            ("http://b.wild.test.", "203.0.113.1", (false, false)),
            ("http://other.test", "192.0.2.1", (true, false)),
            ("http://other.test", "::ffff:192.0.2.1", (true, false)),
            ("http://other.test", "64:ff9b::192.0.2.1", (true, false)),
            ("https://other.test", "198.51.100.7", (true, false)),
            ("http://other.test", "198.51.100.7", (true, true)),
        ] {
            assert_eq!(verdict(&filter, url, address), expected, "{url} {address}");
        }
    }

    #[test]
    fn a_range_allows_only_an_address_that_is_known_to_be_in_it() {
        let ranged = filter(Deny, &[(Allow, "192.0.2.0/24", &[])]);
        assert_eq!(verdict(&ranged, "http://a.test", "192.0.2.1"), (true, true));
        assert_eq!(verdict(&ranged, "http://a.test", "unknown"), (true, false));
        let closed = filter(Deny, &[]);
        assert_eq!(
            verdict(&closed, "http://a.test", "192.0.2.1"),
            (false, false)
        );
    }
}
