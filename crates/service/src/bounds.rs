//! The bounds on what a request may hold.

use std::collections::BTreeMap;

use fumehood_types::{ToMessage, err};

use crate::Error;

pub const MAX_CODE_BYTES: usize = 5 * 1024 * 1024;
const MAX_LIST_LENGTH: usize = 100;
const MAX_NAME_BYTES: usize = 1024;
const MAX_ENV_BYTES: usize = 64 * 1024;
const MAX_VARIABLES: usize = 256;
const MAX_LABEL_BYTES: usize = 256;

/// For a name or id that someone else chooses.
pub fn check_label(field: impl ToMessage, label: Option<&str>) -> Result<(), Error> {
    match label {
        Some(text)
            if text.is_empty()
                || text.len() > MAX_LABEL_BYTES
                || text.contains(char::is_control) =>
        {
            err!(Invalid, "service-label", field, max = MAX_LABEL_BYTES)
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_code(code: &str) -> Result<(), Error> {
    if code.len() > MAX_CODE_BYTES {
        return err!(TooLarge, "run-code-size");
    }
    Ok(())
}

pub fn check_list(field: &str, names: Option<&[String]>) -> Result<(), Error> {
    let names = names.unwrap_or_default();
    if names.len() > MAX_LIST_LENGTH {
        return err!(Invalid, "run-list-length", field, max = MAX_LIST_LENGTH);
    }
    if names
        .iter()
        .any(|name| name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0'))
    {
        return err!(Invalid, "run-list-entry", field, max = MAX_NAME_BYTES);
    }
    Ok(())
}

pub(crate) fn check_env(env: &BTreeMap<String, String>) -> Result<(), Error> {
    if env.len() > MAX_VARIABLES {
        return err!(Invalid, "run-env-count", max = MAX_VARIABLES);
    }
    if env
        .iter()
        .map(|(name, value)| name.len() + value.len() + 2)
        .sum::<usize>()
        > MAX_ENV_BYTES
    {
        return err!(TooLarge, "run-env-size");
    }
    match env
        .iter()
        .find(|(name, value)| name.is_empty() || name.contains(['=', '\0']) || value.contains('\0'))
    {
        Some((name, _)) => err!(Invalid, "run-env-entry", name),
        None => Ok(()),
    }
}
