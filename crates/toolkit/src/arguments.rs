//! Reads a model's arguments, forgiving the slips whose meaning is plain.

use std::collections::BTreeMap;

use fumehood_types::{err, msg};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use fumehood_service::Error;

/// Each value is kept as text, so that integers of any size reach a host tool exactly.
pub(crate) struct Arguments(BTreeMap<String, Box<RawValue>>);

impl Arguments {
    /// `json` is an object, or a string that holds one.
    pub fn parse(json: &str) -> Result<Self, Error> {
        let mut json = json.to_owned();
        // Once for the vendor's encoding, and once for a model that adds its own.
        for _ in 0..2 {
            if let Ok(inner) = serde_json::from_str::<String>(&json) {
                without_fence(&inner).clone_into(&mut json);
            }
        }
        if matches!(json.trim(), "" | "null") {
            return Ok(Self(BTreeMap::new()));
        }
        serde_json::from_str(&json).map(Self).map_err(|error| {
            let cause = if error.is_data() {
                msg!("tool-no-object")
            } else {
                msg!("tool-not-json", error)
            };
            Error::Invalid(msg!("tool-malformed-arguments", cause))
        })
    }

    /// Refuses a name that the schema lacks, since ignoring it would mislead the model.
    pub fn only_those_of(self, schema: &Value) -> Result<Self, Error> {
        let known = &schema["properties"];
        let stray = self
            .0
            .iter()
            .find(|(name, value)| known.get(name).is_none() && value.get() != "null");
        let Some((stray, _)) = stray else {
            return Ok(self);
        };
        let known: Vec<_> = known.as_object().into_iter().flatten().collect();
        let known: Vec<_> = known.iter().map(|(name, _)| name.as_str()).collect();
        err!(Invalid, "tool-stray-argument", stray, known)
    }

    /// Null counts as left out, and a number, a flag or a list may come inside a string.
    pub fn optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let Some(json) = self.0.get(name).map(|value| value.get()) else {
            return Ok(None);
        };
        serde_json::from_str(json).or_else(|error| {
            let inner = serde_json::from_str::<String>(json).ok();
            let value = inner.and_then(|inner| serde_json::from_str(&inner).ok());
            value.ok_or_else(|| {
                let error = error.to_string();
                let cause = error
                    .rsplit_once(" at line ")
                    .map_or(&*error, |parts| parts.0);
                Error::Invalid(msg!("tool-wrong-argument", name, cause))
            })
        })
    }

    pub fn required<T: DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        self.optional(name)?
            .ok_or_else(|| Error::Invalid(msg!("tool-missing-argument", name)))
    }

    /// One name may stand for a list of one.
    pub fn names(&self, name: &str) -> Result<Vec<String>, Error> {
        let names = self.optional(name).or_else(|error| {
            let only = self.required::<String>(name).map_err(|_| error)?;
            Ok::<_, Error>((!only.is_empty()).then(|| vec![only]))
        })?;
        Ok(names.unwrap_or_default())
    }

    /// For a host tool: without the nulls that stand for optional arguments which cannot be null.
    pub fn for_tool(mut self, schema: &Value) -> Result<Box<RawValue>, Error> {
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        self.0.retain(|name, value| {
            let kind = schema["properties"][name]["type"].as_str();
            value.get() != "null"
                || required.iter().any(|other| other == name)
                || kind.is_none_or(|kind| kind == "null")
        });
        serde_json::value::to_raw_value(&self.0)
            .map_err(|error| Error::Invalid(error.to_string().into()))
    }
}

/// The code within a Markdown fence, if the text is just that.
pub(crate) fn without_fence(text: &str) -> &str {
    let inside = || {
        let (opening, rest) = text.trim().split_once('\n')?;
        let label = opening.trim_start_matches('`');
        let fence = &opening[..opening.len() - label.len()];
        let is_opening = fence.len() >= 3 && !label.contains('`');
        is_opening.then(|| rest.strip_suffix(fence).unwrap_or(rest))
    };
    inside().unwrap_or(text)
}
