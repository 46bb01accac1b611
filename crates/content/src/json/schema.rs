//! JSON Schema for output contracts. No reference is ever fetched or read from disk.

use std::fs::File;

use fumehood_types::{Message, msg};
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use super::lenient;
use crate::report::clip_to;

const MAX_SCHEMA_KIB: usize = 256;
/// A parsed value can take dozens of times the size of its text.
const MAX_FILE_MIB: u64 = 4;
/// The library gathers every violation before it yields one, so larger files get only the first.
const MAX_BYTES_FOR_ALL_VIOLATIONS: u64 = 256 << 10;
const MAX_VIOLATIONS: usize = 5;
const MAX_BACKTRACKS: usize = 100_000;

/// Says why `schema` is not a usable JSON Schema.
pub fn check_schema(schema: &Value) -> Result<(), Message> {
    compile(schema).map(drop)
}

/// Gives the first few violations with their paths. `NaN` and `Infinity` count as `null`.
pub fn validate_json(schema: &Value, content: &mut File) -> Result<(), Message> {
    let validator = compile(schema)?;
    let unreadable = |error: std::io::Error| msg!("content-file-unreadable", error);
    let size = content.metadata().map_err(unreadable)?.len();
    if size > MAX_FILE_MIB << 20 {
        return Err(msg!("content-too-large-for-schema", max = MAX_FILE_MIB));
    }
    let value: Value = serde_json::from_reader(lenient::open(content).map_err(unreadable)?)
        .map_err(|error| msg!("content-file-not-json", error))?;
    let Err(first) = validator.validate(&value) else {
        return Ok(());
    };
    if size > MAX_BYTES_FOR_ALL_VIOLATIONS {
        return Err(describe(&first));
    }
    let mut errors = validator.iter_errors(&value);
    let mut violations: Vec<_> = errors
        .by_ref()
        .take(MAX_VIOLATIONS)
        .map(|error| describe(&error))
        .collect();
    violations.extend(errors.next().map(|_| msg!("content-and-more")));
    Err(msg!("content-violations", violations))
}

fn compile(schema: &Value) -> Result<Validator, Message> {
    if schema.to_string().len() > MAX_SCHEMA_KIB << 10 {
        return Err(msg!("content-schema-size", max = MAX_SCHEMA_KIB));
    }
    jsonschema::options()
        .offline()
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS))
        .build(schema)
        .map_err(|error| msg!("content-bad-schema", error = describe(&error)))
}

fn describe(error: &ValidationError) -> Message {
    let path = error.instance_path().to_string();

    // A long value is cut, so that the rule it broke stays in view.
    let message = error
        .masked_with(clip_to(&error.instance().to_string(), 60))
        .to_string();
    let message = clip_to(&message, 250);
    match path.as_str() {
        "" => msg!("content-at-top", message),
        place => msg!("content-at", place = clip_to(place, 100), message),
    }
}
