//! The bounds on what a request may hold.

use std::collections::BTreeMap;

use crate::Error;

pub const MAX_CODE_BYTES: usize = 5 * 1024 * 1024;
const MAX_LIST_LENGTH: usize = 100;
const MAX_NAME_BYTES: usize = 1024;
const MAX_ENV_BYTES: usize = 64 * 1024;
const MAX_VARIABLES: usize = 256;
const MAX_LABEL_BYTES: usize = 256;

/// For a name or id that someone else chooses.
pub fn check_label(field: &str, label: Option<&str>) -> Result<(), Error> {
    match label {
        Some(text)
            if text.is_empty()
                || text.len() > MAX_LABEL_BYTES
                || text.contains(char::is_control) =>
        {
            Err(Error::Invalid(format!(
                "{field} must be 1 to {MAX_LABEL_BYTES} bytes long, without control characters"
            )))
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_code(code: &str) -> Result<(), Error> {
    if code.len() > MAX_CODE_BYTES {
        return Err(Error::TooLarge(
            "code is larger than the limit of 5 MiB. Upload data as a file instead".into(),
        ));
    }
    Ok(())
}

pub fn check_list(field: &str, names: Option<&[String]>) -> Result<(), Error> {
    let names = names.unwrap_or_default();
    if names.len() > MAX_LIST_LENGTH {
        return Err(Error::Invalid(format!(
            "{field} may hold at most {MAX_LIST_LENGTH} entries"
        )));
    }
    if names
        .iter()
        .any(|name| name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0'))
    {
        return Err(Error::Invalid(format!(
            "each entry of {field} must be 1 to {MAX_NAME_BYTES} bytes long, without NUL"
        )));
    }
    Ok(())
}

pub(crate) fn check_env(env: &BTreeMap<String, String>) -> Result<(), Error> {
    if env.len() > MAX_VARIABLES {
        return Err(Error::Invalid(format!(
            "env may hold at most {MAX_VARIABLES} variables"
        )));
    }
    if env
        .iter()
        .map(|(name, value)| name.len() + value.len() + 2)
        .sum::<usize>()
        > MAX_ENV_BYTES
    {
        return Err(Error::TooLarge(
            "env is larger than the limit of 64 KiB. Upload data as a file instead".into(),
        ));
    }
    match env
        .iter()
        .find(|(name, value)| name.is_empty() || name.contains(['=', '\0']) || value.contains('\0'))
    {
        Some((name, _)) => Err(Error::Invalid(format!(
            "env has an invalid entry {name:?}: a name cannot be empty or hold \"=\", and neither part can hold NUL"
        ))),
        None => Ok(()),
    }
}
