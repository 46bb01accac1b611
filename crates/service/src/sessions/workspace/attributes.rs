//! The extended attributes of a session's files.

use std::collections::BTreeMap;
use std::io;

use fumehood_types::err;

use super::WorkspaceAccess;
use crate::Error;

type Attributes = BTreeMap<String, String>;

/// With what each one costs beyond its text, these fit the one block that ext4 allows a file.
const MAX_ATTRIBUTES: usize = 32;
const MAX_BYTES: usize = 2048;
const MAX_NAME_BYTES: usize = 200;

/// So that a file need not be written before its attributes are found wanting.
pub fn check_attributes(attributes: &Attributes) -> Result<(), Error> {
    let sizes = attributes
        .iter()
        .map(|(name, value)| name.len() + value.len());
    let is_named_well = |name: &String| (1..=MAX_NAME_BYTES).contains(&name.len());
    if attributes.len() > MAX_ATTRIBUTES
        || sizes.sum::<usize>() > MAX_BYTES
        || !attributes.keys().all(is_named_well)
    {
        return err!(
            Invalid,
            "session-metadata",
            entries = MAX_ATTRIBUTES,
            bytes = MAX_BYTES,
            name_bytes = MAX_NAME_BYTES
        );
    }
    Ok(())
}

impl WorkspaceAccess {
    /// For each path, those whose names begin with `prefix`. One that cannot be read has none.
    pub async fn attributes(
        &self,
        paths: Vec<&str>,
        prefix: &'static str,
    ) -> Result<Vec<Attributes>, Error> {
        let places: Vec<_> = paths.into_iter().map(|path| self.find(path).ok()).collect();
        let read = move || {
            let each = places.into_iter().map(|place| {
                let found =
                    place.and_then(|place| place.files.attributes(&place.path, prefix).ok());
                found.unwrap_or_default()
            });
            each.collect::<Vec<_>>()
        };
        Ok(tokio::task::spawn_blocking(read)
            .await
            .map_err(io::Error::from)?)
    }

    /// For a file that has just been written, which is on record already.
    pub async fn set_attributes(
        &self,
        path: &str,
        prefix: &'static str,
        attributes: Attributes,
    ) -> Result<(), Error> {
        check_attributes(&attributes)?;
        self.on(path, move |files, path| {
            files.set_attributes(path, prefix, &attributes)
        })
        .await?;
        self.save().await
    }
}
