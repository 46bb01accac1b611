//! The TypeScript compiler in a template's `node` folder. A template works without it, so it is
//! added to a finished one and has no part in that one's name.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use crate::build::Place;
use crate::definition::Mirror;
use crate::error::{Error, InCache};
use crate::folder;
use crate::npm::{LOCK_FILE, Npm};
use crate::runner::on_path;

const FOLDER: &str = "node";
/// Holds the lock that could not be installed, so that no later start waits for it again.
const FAILURE_NOTE: &str = "node.failed";
const LOCK: &str = include_str!("../../../templates/node/package-lock.json");

pub(crate) fn is_installed(template: &Path) -> bool {
    holds_lock(&template.join(FOLDER).join(LOCK_FILE))
}

pub(crate) fn is_worth_trying(template: &Path) -> bool {
    !is_installed(template)
        && !holds_lock(&template.join(FAILURE_NOTE))
        && !on_path("npm").is_empty()
}

fn holds_lock(path: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|text| text == LOCK)
}

/// Installs in the scratch folder, then moves the result into the template whole.
pub(crate) fn install(place: Place, mirror: Option<Mirror>) -> Result<(), Error> {
    let (template, scratch) = (place.dir, place.scratch);
    let built = scratch.join(FOLDER);
    let note = template.join(FAILURE_NOTE);
    if let Err(error) = run_npm(&built, place, mirror) {
        if !matches!(error, Error::Cancelled | Error::NoNpm) {
            fs::write(&note, LOCK).in_cache("write", &note)?;
            folder::set_mode(&note, 0o644)?;
        }
        return Err(error);
    }
    folder::make_readable(&built)?;
    let handle = fs::File::open(&built).in_cache("open", &built)?;
    rustix::fs::syncfs(&handle).in_cache("sync", &built)?;

    let target = template.join(FOLDER);
    for (old, name) in [(&target, "stale"), (&note, "note")] {
        match fs::rename(old, scratch.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => other.in_cache("replace", old)?,
        }
    }
    fs::rename(&built, &target).in_cache("create", &target)
}

fn run_npm(dir: &Path, place: Place, mirror: Option<Mirror>) -> Result<(), Error> {
    let fix = if let Some(Mirror::Folder(_)) = mirror {
        "Offline, npm uses only its cache and the folder's tarballs. Fill its cache with `npm ci` \
         in templates/node of Fumehood's source, then run `fumehood template build`."
    } else {
        "Check the connection to the npm registry (`npm config get registry`), then run \
         `fumehood template build`."
    };
    // Without a network, npm's own retries would hold up the build for minutes.
    let flags = [
        "--no-bin-links",
        "--prefer-offline",
        "--fetch-retries=0",
        "--fetch-timeout=20000",
    ];
    let output = Npm::new(place, mirror)?.install(dir, LOCK, &flags)?;
    output.or_fail("install the TypeScript compiler", fix)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lock_has_a_hash_for_every_package_and_names_no_registry() {
        let lock: serde_json::Value = serde_json::from_str(LOCK).unwrap();
        let packages = lock["packages"].as_object().unwrap();
        assert!(packages.contains_key("node_modules/sucrase"));
        for (name, package) in packages.iter().filter(|(name, _)| !name.is_empty()) {
            assert!(package["integrity"].is_string(), "{name}");
            assert!(package["resolved"].is_null(), "{name}");
        }
    }
}
