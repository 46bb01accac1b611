//! Parts that come from npm. A template works without them, so they are added to a finished one
//! and have no part in that one's name.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use fumehood_types::{Message, msg};

use crate::build::Place;
use crate::definition::Mirror;
use crate::error::{Error, InCache};
use crate::npm::{self, LOCK_FILE, MODULES, Npm};
use crate::runner::on_path;
use crate::{folder, inventory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extra {
    TypeScript,
    /// The default template's packages for JavaScript.
    NpmPackages,
}

impl Extra {
    pub const ALL: [Self; 2] = [Self::TypeScript, Self::NpmPackages];

    pub(crate) fn step(self) -> Message {
        match self {
            Self::TypeScript => msg!("template-step-typescript"),
            Self::NpmPackages => msg!("template-step-extra-npm"),
        }
    }

    fn lock(self) -> &'static str {
        match self {
            Self::TypeScript => include_str!("../../../templates/node/package-lock.json"),
            Self::NpmPackages => include_str!("../../../templates/default/package-lock.json"),
        }
    }

    /// Its folder in a template, and the file there that holds the lock.
    fn place(self) -> (&'static str, &'static str) {
        match self {
            Self::TypeScript => ("node", LOCK_FILE),
            Self::NpmPackages => (MODULES, ".lock.json"),
        }
    }

    /// Holds the lock that could not be installed, so that no later start waits for it again.
    fn failure_note(self) -> String {
        format!("{}.failed", self.place().0)
    }

    pub(crate) fn is_installed(self, template: &Path) -> bool {
        let (folder, lock) = self.place();
        self.is_lock(&template.join(folder).join(lock))
    }

    pub(crate) fn is_worth_trying(self, template: &Path) -> bool {
        !self.is_installed(template)
            && !self.is_lock(&template.join(self.failure_note()))
            && !on_path("npm").is_empty()
    }

    fn is_lock(self, path: &Path) -> bool {
        fs::read_to_string(path).is_ok_and(|text| text == self.lock())
    }

    /// Without their dependencies. Empty if it is not installed.
    pub(crate) fn versions(self, template: &Path) -> BTreeMap<String, String> {
        if !self.is_installed(template) {
            return BTreeMap::new();
        }
        let wanted = npm::dependencies(&npm::parse(self.lock())).clone();
        serde_json::from_value(wanted).unwrap_or_default()
    }

    /// Installs in the scratch folder, then moves the result into the template whole.
    pub(crate) fn install(self, place: Place, mirror: Option<Mirror>) -> Result<(), Error> {
        let template = place.dir;
        let scratch = place.scratch;
        let project = scratch.join("npm-extra");
        let note = template.join(self.failure_note());
        if let Err(error) = self.run_npm(&project, place, mirror) {
            if !matches!(error, Error::Cancelled | Error::NoNpm) {
                fs::write(&note, self.lock()).in_cache("write", &note)?;
                folder::set_mode(&note, 0o644)?;
            }
            return Err(error);
        }
        let built = match self {
            Self::TypeScript => project,
            Self::NpmPackages => project.join(MODULES),
        };
        let (folder, lock) = self.place();
        fs::write(built.join(lock), self.lock()).in_cache(msg!("template-write-to"), &built)?;
        folder::make_readable(&built)?;
        let handle = fs::File::open(&built).in_cache("open", &built)?;
        rustix::fs::syncfs(&handle).in_cache("sync", &built)?;

        let target = template.join(folder);
        for (old, name) in [(&target, "stale"), (&note, "note")] {
            match fs::rename(old, scratch.join(name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                other => other.in_cache("replace", old)?,
            }
        }
        fs::rename(&built, &target).in_cache("create", &target)?;
        inventory::update(template, folder)
    }

    fn run_npm(self, dir: &Path, place: Place, mirror: Option<Mirror>) -> Result<(), Error> {
        let fix = if let Some(Mirror::Folder(_)) = mirror {
            msg!("template-fix-npm-cache")
        } else {
            msg!("template-fix-npm-registry")
        };
        // Without a network, npm's own retries would hold up the build for minutes.
        let flags = [
            "--no-bin-links",
            "--prefer-offline",
            "--fetch-retries=0",
            "--fetch-timeout=20000",
        ];
        let action = match self {
            Self::TypeScript => msg!("template-install-typescript"),
            Self::NpmPackages => msg!("template-install-npm"),
        };
        let output = Npm::new(place, mirror)?.install(dir, self.lock(), &flags)?;
        output.or_fail(action, fix)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lock_has_a_hash_for_every_package_and_names_no_registry() {
        for extra in Extra::ALL {
            let lock = npm::parse(extra.lock());
            let packages = lock["packages"].as_object().unwrap();
            for (name, version) in npm::dependencies(&lock).as_object().unwrap() {
                assert_eq!(&packages[&format!("{MODULES}/{name}")]["version"], version);
            }
            for (name, package) in packages.iter().filter(|(name, _)| !name.is_empty()) {
                assert!(package["integrity"].is_string(), "{name}");
                assert!(package["resolved"].is_null(), "{name}");
            }
        }
    }
}
