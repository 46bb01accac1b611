//! Settings that are lists.

use fumehood_types::msg;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

/// A list or, as a variable gives it, one comma-separated string.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Words(pub Vec<String>);

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a list of strings")]
        enum Form {
            List(Vec<String>),
            Text(String),
        }
        Ok(Self(match Form::deserialize(deserializer)? {
            Form::List(list) => list,
            Form::Text(text) => text
                .split(',')
                .map(str::trim)
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect(),
        }))
    }
}

impl Words {
    /// As the variants of an enum.
    pub(crate) fn parse<T: serde::de::DeserializeOwned>(
        &self,
        setting: &str,
    ) -> Result<Vec<T>, crate::Error> {
        let parsed: Result<_, _> = self
            .0
            .iter()
            .map(|word| fumehood_types::from_word(word))
            .collect();
        parsed.map_err(|error| crate::Error::Invalid(msg!("setting-unknown-word", setting, error)))
    }
}

/// A change to an inherited list, which must say whether it replaces or extends it.
#[derive(Clone, Debug, Default)]
pub struct ListChange(Parts);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Parts {
    replace: Option<Words>,
    extend: Words,
    remove: Words,
}

impl<'de> Deserialize<'de> for ListChange {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            table @ serde_json::Value::Object(_) => serde_json::from_value(table)
                .map(Self)
                .map_err(D::Error::custom),
            _ => Err(D::Error::custom(msg!("setting-list-change"))),
        }
    }
}

impl ListChange {
    pub fn apply(&self, list: &mut Vec<String>) {
        if let Some(Words(replacement)) = &self.0.replace {
            list.clone_from(replacement);
        }
        for word in &self.0.extend.0 {
            if !list.contains(word) {
                list.push(word.clone());
            }
        }
        list.retain(|word| !self.0.remove.0.contains(word));
    }
}
