//! What a template can be built from again. It is kept outside the build, which may be lost, and
//! which sandboxes can read.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::error::{Error, InCache};
use crate::recipe::Recipe;
use crate::{Locking, Templates, folder};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Origin {
    BuiltIn,
    /// The fingerprint covers the definition and its locks.
    Definition {
        path: PathBuf,
        fingerprint: String,
    },
}

impl Templates {
    /// `None` for a template that was imported.
    pub fn origin(&self, name: &str) -> Option<Origin> {
        if Recipe::named(name).is_some() {
            return Some(Origin::BuiltIn);
        }
        let file = Cache::new(&self.cache_dir).ok()?.origin_of(name);
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    /// Builds a damaged template as it was. Nobody has asked for it, so a definition or lock that
    /// has been edited since is refused, and no lock is written.
    pub fn rebuild(&self, origin: &Origin, cancel: &AtomicBool) -> Result<(), Error> {
        match origin {
            Origin::BuiltIn => self.ensure_default(&drop, cancel).map(drop),
            Origin::Definition { path, fingerprint } => self
                .build_matching(path, Some(fingerprint), Locking::Require, &drop, cancel)
                .map(drop),
        }
    }
}

pub(crate) fn record(
    cache: &Cache,
    name: &str,
    definition: &Path,
    fingerprint: String,
) -> Result<(), Error> {
    let file = cache.origin_of(name);
    let path = std::path::absolute(definition).in_cache("resolve", definition)?;
    // JSON cannot hold a path that is not UTF-8.
    let Ok(json) = serde_json::to_vec(&Origin::Definition { path, fingerprint }) else {
        return forget(cache, name);
    };
    folder::create_readable(file.parent().unwrap_or(&file))?;
    fs::write(&file, json).in_cache("write", &file)?;
    folder::set_mode(&file, 0o644)
}

pub(crate) fn forget(cache: &Cache, name: &str) -> Result<(), Error> {
    let file = cache.origin_of(name);
    match fs::remove_file(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.in_cache("remove", &file),
    }
}
