//! Looks a name up in a pair of allowed and blocked lists.

use fumehood_policy::NameRules;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Listing {
    Allowed,
    Blocked,
    Unlisted,
}

/// An entry also covers the module's submodules.
pub(crate) fn of_module(rules: &NameRules, module: &str, separator: char) -> Listing {
    decide(rules, separator, |entry| {
        could_match(entry, module) && leads(entry, module, separator)
    })
}

/// Whether something inside the module is allowed, as `urllib.parse` may be in `urllib`.
pub(crate) fn allows_part_of(rules: &NameRules, module: &str) -> bool {
    rules
        .allowed
        .iter()
        .any(|entry| is_inside(entry, module) && of_module(rules, entry, '.') == Listing::Allowed)
}

/// Whether an entry singles out something inside the module.
pub(crate) fn blocks_part_of(rules: &NameRules, module: &str) -> bool {
    rules.blocked.iter().any(|entry| is_inside(entry, module))
}

/// An entry with a dot is compared with `qualified`, and one without with the bare name.
pub(crate) fn of_name(rules: &NameRules, name: &str, qualified: Option<&str>) -> Listing {
    decide(rules, '.', |entry| {
        if !entry.contains('.') {
            return fits(entry, name);
        }
        qualified.is_some_and(|qualified| {
            leads(entry, qualified, '.') && entry.split('.').count() == qualified.split('.').count()
        })
    })
}

/// The most specific entry decides, and between equals the blocked one.
fn decide(rules: &NameRules, separator: char, matches: impl Fn(&str) -> bool) -> Listing {
    let best = |entries: &[String]| {
        let matching = entries.iter().filter(|entry| matches(entry));
        let specificity = |entry: &String| {
            let parts = entry.split(separator).count();
            (parts, !entry.contains('*'), entry.len())
        };
        matching.map(specificity).max()
    };
    match (best(&rules.allowed), best(&rules.blocked)) {
        (None, None) => Listing::Unlisted,
        (allowed, blocked) if allowed > blocked => Listing::Allowed,
        _ => Listing::Blocked,
    }
}

/// Rules out most of a long list at little cost.
fn could_match(entry: &str, name: &str) -> bool {
    entry.starts_with('*') || entry.as_bytes().first() == name.as_bytes().first()
}

/// Whether the entry's parts fit the first parts of the name.
fn leads(entry: &str, name: &str, separator: char) -> bool {
    let mut parts = name.split(separator);
    entry
        .split(separator)
        .all(|pattern| parts.next().is_some_and(|part| fits(pattern, part)))
}

fn fits(pattern: &str, part: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => part
            .strip_prefix(start)
            .is_some_and(|rest| rest.ends_with(end)),
        None => pattern == part,
    }
}

fn is_inside(entry: &str, module: &str) -> bool {
    entry
        .strip_prefix(module)
        .is_some_and(|rest| rest.starts_with('.'))
}
