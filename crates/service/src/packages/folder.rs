//! One sandbox's packages: the folder that it sees as `/opt/packages`.
//!
//! Each manager has a folder there, which holds its own record. An install prepares the next one
//! elsewhere and exchanges the two, so neither code nor a crash ever meets half of it.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use fumehood_policy::{PackageRules, Permission, Requirement};
use fumehood_template::{NPM_FOLDER, Template};
use fumehood_types::InstalledPackage;
use fumehood_types::PackageManager::{self, Npm, Pip};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};

use super::tree::{link_tree, measure};
use crate::disk::{create_readable, create_readable_in_private};

const RECORD: &str = ".fumehood.json";

#[derive(Clone, Debug)]
pub(super) struct PackageFolder(pub PathBuf);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// What was asked for, by name.
    pub requirements: BTreeMap<String, String>,
    pub packages: Vec<Installed>,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Installed {
    #[serde(flatten)]
    pub package: InstalledPackage,
    /// Only the npm package that needs it can import it.
    pub is_nested: bool,
}

impl Installed {
    pub fn exactly(&self) -> Option<Requirement> {
        Requirement::exactly(
            self.package.manager,
            &self.package.name,
            &self.package.version,
        )
    }
}

impl Record {
    pub fn importable(&self) -> impl Iterator<Item = &InstalledPackage> {
        self.packages
            .iter()
            .filter(|each| !each.is_nested)
            .map(|each| &each.package)
    }

    pub fn version_of(&self, name: &str) -> Option<&str> {
        self.importable()
            .find(|package| package.name == name)
            .map(|package| package.version.as_str())
    }

    fn is_allowed_by(&self, rules: &PackageRules, manager: PackageManager) -> bool {
        let is_refused = |text: &String| {
            Requirement::parse(manager, text)
                .is_ok_and(|wanted| matches!(rules.judge(&wanted), Permission::Refused(_)))
        };
        let is_admitted = |each: &Installed| {
            each.exactly()
                .is_some_and(|chosen| rules.admit(&chosen, each.is_nested).is_ok())
        };
        !self.requirements.values().any(is_refused) && self.packages.iter().all(is_admitted)
    }
}

/// Every method blocks.
impl PackageFolder {
    pub fn folder_of(&self, manager: PackageManager) -> PathBuf {
        self.0.join(if manager == Pip {
            "python"
        } else {
            "node_modules"
        })
    }

    /// Makes it ready to attach. It drops what a profile that was tightened no longer allows.
    pub fn open(&self, rules: &PackageRules, template: &Template) -> io::Result<()> {
        create_readable_in_private(&self.0)?;
        for manager in [Pip, Npm] {
            let folder = self.folder_of(manager);
            if !self.record(manager).is_allowed_by(rules, manager) {
                tracing::warn!(
                    ?manager,
                    "dropping a session's packages, which its profile no longer allows"
                );
                fumehood_engine::remove_folder(&folder)?;
            }
            create_readable(&folder)?;
        }
        link_template_modules(&self.folder_of(Npm), template)
    }

    pub fn record(&self, manager: PackageManager) -> Record {
        let content = fs::read(self.folder_of(manager).join(RECORD)).unwrap_or_default();
        serde_json::from_slice(&content).unwrap_or_default()
    }

    pub fn list(&self, rules: &PackageRules) -> Vec<InstalledPackage> {
        let records = [Pip, Npm].map(|manager| {
            Some(self.record(manager)).filter(|record| record.is_allowed_by(rules, manager))
        });
        let installed = records
            .into_iter()
            .flatten()
            .flat_map(|record| record.packages);
        let mut packages: Vec<_> = installed.map(|each| each.package).collect();
        packages.dedup();
        packages
    }

    /// Makes the folder `next`, which holds a new install, fit to replace the manager's own.
    /// Returns its size in bytes.
    pub fn complete(
        &self,
        manager: PackageManager,
        next: &Path,
        obsolete: &[PathBuf],
        mut record: Record,
        template: &Template,
    ) -> io::Result<u64> {
        // A package may have brought something of that name.
        fumehood_engine::remove_folder(&next.join(RECORD))?;
        if manager == Pip {
            let left_behind: HashSet<_> = obsolete
                .iter()
                .map(PathBuf::as_path)
                .chain([Path::new(RECORD)])
                .collect();
            link_tree(&self.folder_of(Pip), next, |path| {
                !left_behind.contains(path)
            })?;
        } else {
            link_template_modules(next, template)?;
        }
        record.bytes = measure(next)?.bytes;
        fs::write(next.join(RECORD), serde_json::to_vec(&record)?)?;
        Ok(record.bytes)
    }

    /// Leaves the old folder at `next`.
    pub fn exchange(&self, manager: PackageManager, next: &Path) -> io::Result<()> {
        Ok(renameat_with(
            CWD,
            next,
            CWD,
            self.folder_of(manager),
            RenameFlags::EXCHANGE,
        )?)
    }
}

/// Node looks in one `node_modules`, so the template's packages must show in ours.
fn link_template_modules(modules: &Path, template: &Template) -> io::Result<()> {
    let programs = fs::read_dir(template.dir.join("node_modules/.bin"))
        .into_iter()
        .flatten()
        .flatten();
    let programs = programs.map(|entry| Path::new(".bin").join(entry.file_name()));
    for name in template
        .all_npm_packages()
        .into_keys()
        .map(PathBuf::from)
        .chain(programs)
    {
        let link = modules.join(&name);
        link.parent().map_or(Ok(()), create_readable)?;
        if link.symlink_metadata().is_err() {
            symlink(Path::new(NPM_FOLDER).join(name), link)?;
        }
    }
    Ok(())
}
