//! Keeps cell values from the model where privacy asks for that. A result or an error can hold
//! any cell, so nothing is searched for: only what the model knows already is let through.

use std::collections::HashSet;
use std::sync::LazyLock;

use fumehood_types::text::shortened;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::job::Job;

/// Even usual words and punctuation can spell a message.
const MAX_REDACTED_CHARACTERS: usize = 200;
const MAX_RESTORED_CHARACTERS: usize = 500;

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[^\s[:punct:]]+").expect("a constant"));
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{?\s*v(\d+)\s*\}\}?").expect("a constant"));
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"'[^']*'|"[^"]*""#).expect("a constant"));

/// What Python's and pandas's usual errors are made of.
const VOCABULARY: &str = include_str!("error_words.txt");

pub(crate) struct Redactor {
    /// `None` hides nothing.
    known: Option<HashSet<String>>,
    hidden: Vec<String>,
}

impl Job {
    /// `code` is what the model wrote.
    pub fn redactor(&self, code: &str) -> Redactor {
        let privacy = &self.analysis.briefing.privacy;
        let datasets = &self.analysis.outcome.datasets;
        if !privacy.schema_only && privacy.masked_columns.is_empty() {
            return Redactor {
                known: None,
                hidden: Vec::new(),
            };
        }
        let columns = datasets
            .iter()
            .flat_map(|dataset| &dataset.schema.columns)
            .map(|column| column.name.as_str());
        Redactor::allowing(columns.chain([code, &self.analysis.question]))
    }
}

impl Redactor {
    fn allowing<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let words = texts
            .into_iter()
            .flat_map(|text| WORD.find_iter(text))
            .map(|word| word.as_str().to_owned());
        Self {
            known: Some(words.collect()),
            hidden: Vec::new(),
        }
    }

    pub fn is_active(&self) -> bool {
        self.known.is_some()
    }

    /// An error, less each word that could be data. Errors quote values, so within quotes even
    /// the usual words go.
    pub fn redact(&self, text: &str) -> String {
        let Some(known) = &self.known else {
            return text.to_owned();
        };
        let keep_only = |text: &str, is_kept: &dyn Fn(&str) -> bool| {
            WORD.replace_all(text, |word: &Captures| {
                if is_kept(&word[0]) {
                    word[0].to_owned()
                } else {
                    "…".to_owned()
                }
            })
            .into_owned()
        };
        let is_type = |word: &str| {
            VOCABULARY
                .lines()
                .next()
                .is_some_and(|types| types.split(' ').any(|name| name == word))
        };
        let unquoted = QUOTED.replace_all(text, |quote: &Captures| {
            keep_only(&quote[0], &|word| known.contains(word) || is_type(word))
        });
        let kept = keep_only(&unquoted, &|word| {
            known.contains(word)
                || VOCABULARY
                    .split_whitespace()
                    .any(|usual| usual.eq_ignore_ascii_case(word))
        });
        shortened(&kept, MAX_REDACTED_CHARACTERS)
    }

    /// The same shape, with a placeholder for each value, and for each key that could be one.
    pub fn mask(&mut self, value: &Value) -> Value {
        match value {
            _ if !self.is_active() => value.clone(),
            Value::Null => Value::Null,
            Value::Array(items) => items.iter().map(|item| self.mask(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (self.mask_name(key), self.mask(field)))
                .collect(),
            Value::String(text) => self.hide(text).into(),
            Value::Number(number) => self.hide(&readable(number)).into(),
            Value::Bool(truth) => self.hide(&truth.to_string()).into(),
        }
    }

    pub fn mask_name(&mut self, name: &str) -> String {
        let mut words = WORD.find_iter(name).peekable();
        match &self.known {
            Some(known)
                if words.peek().is_none() || !words.all(|word| known.contains(word.as_str())) =>
            {
                self.hide(name)
            }
            _ => name.to_owned(),
        }
    }

    fn hide(&mut self, text: &str) -> String {
        self.hidden.push(shortened(text, MAX_RESTORED_CHARACTERS));
        format!("{{{{v{}}}}}", self.hidden.len())
    }

    /// Puts the values back, for the reader.
    pub fn restore(&self, text: &str) -> String {
        let value = |found: &Captures| {
            let hidden = found[1]
                .parse::<usize>()
                .ok()
                .and_then(|number| self.hidden.get(number.checked_sub(1)?));
            hidden.cloned().unwrap_or_else(|| found[0].to_owned())
        };
        PLACEHOLDER.replace_all(text, value).into_owned()
    }
}

/// The model cannot round what it does not see.
fn readable(number: &serde_json::Number) -> String {
    match number
        .as_f64()
        .filter(|value| number.is_f64() && (0.01..1e15).contains(&value.abs()))
    {
        Some(value) => format!("{value:.4}")
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        None => number.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_keeps_its_sense_and_loses_its_values() {
        let redactor = Redactor::allowing(["df['薪资'].astype(float)"]);
        assert_eq!(
            redactor.redact("ValueError: could not convert string to float: 'not 张三 42'"),
            "ValueError: could not convert string to float: '… … …'"
        );
        assert_eq!(redactor.redact("KeyError: '薪资'"), "KeyError: '薪资'");
        assert_eq!(
            redactor.redact("TypeError: 'str' object is not callable"),
            "TypeError: 'str' object is not callable"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_value_passes_and_each_comes_back(cell in "[A-Z][0-9]{3}[a-z张€😀]{1,9}", around in "[ -/:-@]{0,3}") {
            let mut redactor = Redactor::allowing(["total = df.name"]);
            let error = format!("{around}{cell}{around} in {cell}");
            prop_assert!(!redactor.redact(&error).contains(&cell));
            let covered = redactor.mask(&json!({"total": [cell, 1_234.567_89], cell.clone(): true})).to_string();
            prop_assert!(covered.contains("total") && !covered.contains(&cell) && !covered.contains("1234"));
            let restored = redactor.restore(&covered);
            prop_assert!(restored.matches(&cell).count() == 2 && restored.contains("1234.5679"));
        }
    }
}
