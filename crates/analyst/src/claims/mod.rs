//! Traces each number and link in an answer to what a run produced.

mod numbers;

use std::ops::Range;
use std::sync::LazyLock;

use fumehood_types::analysis::{Claim, ClaimKind};
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use serde_json::Value;

use self::numbers::Number;
pub(crate) use self::numbers::scale_in;

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?:[a-z][a-z0-9+.-]*://|www\.|sandbox:|mailto:)[[:graph:]--[<>()\[\]"'`]]*[a-z0-9/=]"#).expect("a constant")
});
static LIST_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^[ \t#*(（]*[0-9]{1,2}(?:[.)] |[、）])").expect("a constant")
});

#[derive(Default)]
pub(crate) struct Evidence {
    /// Each with its source.
    numbers: Vec<(f64, String)>,
    /// Numbers that were given, not computed, and so support only themselves.
    given: Vec<(f64, String)>,
    addresses: Vec<(String, String)>,
    files: Vec<String>,
    /// What the tables' numbers may be counted in.
    scales: Vec<f64>,
}

impl Evidence {
    /// `source` gains a JSON pointer.
    pub fn add_json(&mut self, source: &str, value: &Value) {
        match value {
            Value::Number(number) => self
                .numbers
                .extend(number.as_f64().map(|number| (number, source.to_owned()))),
            Value::String(text) => self.add_text(source, text),
            Value::Array(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| self.add_json(&format!("{source}/{index}"), item));
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    let source = format!("{source}/{}", key.replace('~', "~0").replace('/', "~1"));
                    self.add_json(&source, field);
                    self.add_names(&source, &key.replace('_', " "));
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    pub fn add_text(&mut self, source: &str, text: &str) {
        self.numbers.extend(
            numbers::find(text)
                .into_iter()
                .map(|number| (number.value, source.to_owned())),
        );
        self.addresses.extend(
            ADDRESS
                .find_iter(text)
                .map(|found| (found.as_str().to_owned(), source.to_owned())),
        );
    }

    /// For the question, and for names of columns and files.
    pub fn add_names(&mut self, source: &str, text: &str) {
        self.given.extend(
            numbers::find(text)
                .into_iter()
                .map(|number| (number.value, source.to_owned())),
        );
        self.scales.extend(
            scale_in(text).filter(|scale| source != "question" && !self.scales.contains(scale)),
        );
    }

    pub fn add_file(&mut self, path: &str) {
        self.files.push(path.to_owned());
        self.add_names(path, path);
    }

    /// In the order of the text.
    pub fn check(&self, answer: &str) -> Vec<Claim> {
        let links = links_in(answer);
        let skipped: Vec<_> = links
            .iter()
            .map(|link| link.address_place.clone())
            .chain(LIST_NUMBER.find_iter(answer).map(|found| found.range()))
            .collect();
        let numbers = numbers::find(answer).into_iter().filter(|number| {
            !skipped
                .iter()
                .any(|place| place.contains(&number.place.start))
        });
        let claim = |kind, text: &str, place: Range<usize>, source| {
            let start = answer[..place.start].chars().count();
            Claim {
                kind,
                text: text.to_owned(),
                start,
                end: start + answer[place].chars().count(),
                source,
            }
        };
        let mut claims: Vec<_> = numbers
            .map(|number| {
                claim(
                    ClaimKind::Number,
                    &answer[number.place.clone()],
                    number.place.clone(),
                    self.source_of(&number),
                )
            })
            .collect();
        claims.extend(links.iter().map(|link| {
            claim(
                ClaimKind::Link,
                &link.address,
                link.place.clone(),
                self.target_of(&link.address),
            )
        }));
        // The parts of a list or a date share a place, and an unsupported one must stand for it.
        claims.sort_by_key(|claim| (claim.start, claim.end, claim.source.is_some()));
        claims.dedup_by_key(|claim| (claim.start, claim.end));
        claims
    }

    /// The closest, since a rounded number can fit several.
    fn source_of(&self, claimed: &Number) -> Option<String> {
        // "Fell by 5" drops the sign of -5, but nothing may add one.
        let distance = |known: f64| {
            if claimed.value < 0.0 {
                known - claimed.value
            } else {
                known.abs() - claimed.value
            }
            .abs()
        };
        // Only for the arithmetic here: more would pass a wrong digit of a long number.
        let slack = claimed.value.abs() * 1e-14;
        let factors: Vec<_> = [1.0]
            .into_iter()
            .chain(claimed.is_percentage.then_some(100.0))
            .chain(self.scales.iter().copied())
            .collect();
        let computed = self.numbers.iter().flat_map(|(known, source)| {
            factors
                .iter()
                .map(move |factor| (distance(known * factor), source))
        });
        let computed = computed.filter(|(distance, _)| *distance <= claimed.tolerance + slack);
        let given = self
            .given
            .iter()
            .map(|(known, source)| (distance(*known), source))
            .filter(|(distance, _)| *distance <= slack);
        computed
            .chain(given)
            .min_by(|first, second| first.0.total_cmp(&second.0))
            .map(|(_, source)| source.clone())
    }

    fn target_of(&self, address: &str) -> Option<String> {
        let local = [
            "sandbox:",
            "/mnt/data/",
            "/workspace/",
            "./",
            "/",
            "output/",
        ]
        .into_iter()
        .fold(address, |rest, start| {
            rest.strip_prefix(start).unwrap_or(rest)
        });
        let file = self
            .files
            .iter()
            .find(|path| *path == local || path.replace(' ', "%20") == local);
        file.or_else(|| {
            self.addresses
                .iter()
                .find(|(known, _)| known == address)
                .map(|(_, source)| source)
        })
        .cloned()
    }
}

/// Whether the text has this number, rounded or as a percentage.
pub(crate) fn states_number(text: &str, number: f64) -> bool {
    let mut evidence = Evidence::default();
    evidence.numbers.push((number, String::new()));
    let claims = evidence.check(text);
    claims.iter().any(|claim| claim.source.is_some())
}

struct Link {
    address: String,
    place: Range<usize>,
    /// The part in which digits are no claim.
    address_place: Range<usize>,
}

fn links_in(answer: &str) -> Vec<Link> {
    let mut links = Vec::new();
    for (event, place) in Parser::new(answer).into_offset_iter() {
        if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
            let start = place.start + answer[place.clone()].rfind(']').unwrap_or(0);
            links.push(Link {
                address: dest_url.to_string(),
                address_place: start..place.end,
                place,
            });
        }
    }
    for found in ADDRESS.find_iter(answer) {
        if !links
            .iter()
            .any(|link| link.address_place.contains(&found.start()))
        {
            links.push(Link {
                address: found.as_str().to_owned(),
                place: found.range(),
                address_place: found.range(),
            });
        }
    }
    links
}

#[cfg(test)]
#[path = "tests.rs"]
mod tests;
