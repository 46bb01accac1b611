//! The TypeScript compiler in a template's `node` folder. A template works without it, so it is
//! added to a finished one and has no part in that one's name.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use crate::error::{Error, InCache};
use crate::folder;
use crate::runner::{Runner, on_path};

const FOLDER: &str = "node";
/// Holds the lock that could not be installed, so that no later start waits for it again.
const FAILURE_NOTE: &str = "node.failed";
const LOCK_FILE: &str = "package-lock.json";
const PACKAGE: &str = include_str!("../../../templates/node/package.json");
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

/// Installs in `scratch`, then moves the result into `template` whole.
pub(crate) fn install(
    template: &Path,
    scratch: &Path,
    offline: bool,
    runner: Runner,
) -> Result<(), Error> {
    let built = scratch.join(FOLDER);
    let note = template.join(FAILURE_NOTE);
    if let Err(error) = run_npm(&built, offline, runner) {
        if !matches!(error, Error::Cancelled | Error::NoNpm) {
            fs::write(&note, LOCK).in_cache("write", &note)?;
            folder::set_mode(&note, 0o644)?;
        }
        return Err(error);
    }
    folder::make_readable(&built)?;
    let handle = fs::File::open(&built).in_cache("open", &built)?;
    rustix::fs::syncfs(&handle).in_cache("sync", &built)?;

    let place = template.join(FOLDER);
    for (old, name) in [(&place, "stale"), (&note, "note")] {
        match fs::rename(old, scratch.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            other => other.in_cache("replace", old)?,
        }
    }
    fs::rename(&built, &place).in_cache("create", &place)
}

fn run_npm(dir: &Path, offline: bool, runner: Runner) -> Result<(), Error> {
    let npm = on_path("npm").into_iter().next().ok_or(Error::NoNpm)?;
    folder::create_readable(dir)?;
    for (name, contents) in [("package.json", PACKAGE), (LOCK_FILE, LOCK)] {
        let path = dir.join(name);
        fs::write(&path, contents).in_cache("write", &path)?;
    }
    let mut command = Command::new(npm);
    command
        .current_dir(dir)
        .args(["ci", "--ignore-scripts", "--no-bin-links", "--no-audit"])
        .args(["--no-fund", "--no-update-notifier", "--prefer-offline"])
        // Without a network, npm's own retries would hold up the build for minutes.
        .args(["--fetch-retries=0", "--fetch-timeout=20000"])
        .args(offline.then_some("--offline"));
    let fix = if offline {
        "With `wheel_dir` set, npm uses only its cache. Fill it with `npm ci` in templates/node \
         of Fumehood's source, then run `fumehood template build`."
    } else {
        "Check the connection to the npm registry (`npm config get registry`), then run \
         `fumehood template build`."
    };
    let output = runner.run(&mut command)?;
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
