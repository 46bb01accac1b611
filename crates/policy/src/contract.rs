//! What a run promises to produce.

use std::collections::BTreeMap;

use fumehood_types::{ToMessage, msg};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Extensions};

const MAX_ENTRIES: usize = 100;
const MAX_ENTRY_BYTES: usize = 256;
const MAX_SCHEMAS: usize = 10;
const MAX_SCHEMA_BYTES: usize = 64 * 1024;

/// Paths are those of artifacts, so relative to `output/`. Each list holds at most 100 entries.
#[derive(Clone, Debug, Default, Deserialize, Serialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OutputContract {
    /// The run fails without each of these files.
    pub required: Vec<String>,
    /// Glob patterns of other files to return. When this or `required` is given, nothing else is.
    pub optional: Option<Vec<String>>,
    pub blocked_extensions: Vec<String>,
    pub max_total_bytes: Option<u64>,
    /// A JSON Schema for each named file: at most 10, of 64 KiB each. A mismatch fails the run.
    #[schema(value_type = HashMap<String, Value>)]
    pub schemas: BTreeMap<String, serde_json::Value>,
}

/// An [`OutputContract`] that was found sound.
#[derive(Debug, Default)]
pub struct Contract {
    pub required: Vec<String>,
    pub schemas: BTreeMap<String, serde_json::Value>,
    /// `None` allows any file.
    optional: Option<GlobSet>,
    pub(crate) blocked: Extensions,
    pub(crate) max_total_bytes: Option<u64>,
}

fn unusable(reason: impl ToMessage) -> Error {
    Error::Invalid(msg!("run-contract-unusable", reason))
}

impl Contract {
    pub fn new(given: &OutputContract) -> Result<Self, Error> {
        let optional = given.optional.as_deref().unwrap_or_default();
        let schema_paths: Vec<_> = given.schemas.keys().cloned().collect();
        for list in [
            &given.required,
            optional,
            &given.blocked_extensions,
            &schema_paths,
        ] {
            if list.len() > MAX_ENTRIES
                || list
                    .iter()
                    .any(|entry| entry.is_empty() || entry.len() > MAX_ENTRY_BYTES)
            {
                return Err(unusable(msg!(
                    "run-contract-lists",
                    max = MAX_ENTRIES,
                    bytes = MAX_ENTRY_BYTES
                )));
            }
        }
        if given.schemas.len() > MAX_SCHEMAS
            || given
                .schemas
                .values()
                .any(|schema| schema.to_string().len() > MAX_SCHEMA_BYTES)
        {
            return Err(unusable(msg!("run-contract-schemas", max = MAX_SCHEMAS)));
        }
        let is_closed = given.optional.is_some() || !given.required.is_empty();
        Ok(Self {
            required: given
                .required
                .iter()
                .map(|path| artifact_path(path).to_owned())
                .collect(),
            schemas: given
                .schemas
                .iter()
                .map(|(path, schema)| (artifact_path(path).to_owned(), schema.clone()))
                .collect(),
            optional: is_closed
                .then(|| compile(optional))
                .transpose()
                .map_err(|error| unusable(error.to_string()))?,
            blocked: Extensions::new(given.blocked_extensions.iter().map(String::as_str)),
            max_total_bytes: given.max_total_bytes,
        })
    }

    pub fn requires(&self, path: &str) -> bool {
        self.required.iter().any(|required| required == path)
    }

    pub(crate) fn covers(&self, path: &str) -> bool {
        self.requires(path)
            || self.schemas.contains_key(path)
            || self
                .optional
                .as_ref()
                .is_none_or(|patterns| patterns.is_match(path))
    }
}

/// `*` stays within one folder, and `**` crosses them.
fn compile(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(
            GlobBuilder::new(artifact_path(pattern))
                .literal_separator(true)
                .build()?,
        );
    }
    set.build()
}

/// The artifact that a caller means by a path, however they spell the way to it.
pub fn artifact_path(path: &str) -> &str {
    ["/workspace/", "./", "output/"]
        .into_iter()
        .fold(path, |rest, prefix| {
            rest.strip_prefix(prefix).unwrap_or(rest)
        })
}
