//! All that decides what one install of one manager's packages brings.

use std::collections::BTreeMap;
use std::path::Path;

use fumehood_policy::Requirement;
use fumehood_types::PackageManager::{self, Npm, Pip};
use serde_json::{Value, json};

use super::folder::{Installed, Record};
use super::sources::Sources;
use crate::scope::Scope;
use crate::sha256;

#[derive(Debug)]
pub(super) struct InstallPlan {
    pub manager: PackageManager,
    /// Earlier ones too, so that a new package cannot break them.
    requirements: Vec<Requirement>,
    constraints: Vec<Requirement>,
    /// Names to take at their newest, even if an installed version would do.
    upgrades: Vec<String>,
    pub runs_scripts: bool,
    pub sources: Sources,
}

impl InstallPlan {
    pub fn new(
        scope: &Scope,
        manager: PackageManager,
        wanted: &[Requirement],
        upgrade: bool,
        record: &Record,
        sources: Sources,
    ) -> Self {
        let rules = &scope.profile.packages;
        let earlier = record
            .requirements
            .iter()
            .filter(|(name, _)| wanted.iter().all(|each| each.name != **name));
        let earlier = earlier.filter_map(|(name, text)| match manager {
            Pip => Requirement::parse(Pip, text).ok(),
            // npm starts afresh, and would otherwise move to a newer version.
            Npm => Requirement::exactly(Npm, name, record.version_of(name)?),
        });
        let mut requirements: Vec<_> = earlier.chain(wanted.iter().cloned()).collect();
        requirements.sort_by(|first, second| first.name.cmp(&second.name));
        let mut constraints = rules.constraints(manager);
        match manager {
            Pip => {
                let template = &scope.template.packages;
                constraints.retain(|entry| !template.contains_key(&entry.name));
                constraints.extend(
                    template
                        .iter()
                        .filter_map(|(name, version)| Requirement::exactly(Pip, name, version)),
                );
            }
            // npm refuses to override what is asked for directly.
            Npm => {
                constraints.retain(|entry| requirements.iter().all(|each| each.name != entry.name));
            }
        }
        Self {
            manager,
            requirements,
            constraints,
            upgrades: wanted
                .iter()
                .filter(|_| upgrade)
                .map(|each| each.name.clone())
                .collect(),
            runs_scripts: rules.of(manager).runs_scripts,
            sources,
        }
    }

    /// Only the same tenant, under the same rules and scanner, shares an install. Blocks.
    pub fn cache_key(&self, scope: &Scope, record: &Record) -> String {
        let (profile, template) = (&scope.profile, &scope.template);
        let scanner = profile
            .packages
            .scanner
            .iter()
            .map(Path::new)
            .filter(|path| path.is_absolute());
        let files = self
            .sources
            .folders
            .iter()
            .map(AsRef::as_ref)
            .chain(scanner)
            .chain([template.dir.as_path()]);
        let changes: Vec<_> = files
            .map(|path| path.metadata().and_then(|file| file.modified()).ok())
            .collect();
        let installed: Vec<_> = record.packages.iter().map(Installed::exactly).collect();
        let asker = (
            &scope.owner.tenant,
            &profile.name,
            &profile.packages,
            &template.dir,
        );
        sha256(format!(
            "{:?}",
            (env!("CARGO_PKG_VERSION"), asker, self, installed, changes)
        ))
    }

    /// Where the installer finds one of `sources.folders`, in its workspace.
    pub fn wheel_folder(index: usize) -> String {
        format!("wheels-{index}")
    }

    /// What `fumehood_guest.packages.installer` reads.
    pub fn for_installer(&self) -> Value {
        let sources = &self.sources;
        let mut plan = match self.manager {
            Pip => {
                let lines = |list: &[Requirement]| {
                    list.iter().map(Requirement::to_string).collect::<Vec<_>>()
                };
                let folders = (0..sources.folders.len())
                    .map(|index| format!("/workspace/{}", Self::wheel_folder(index)));
                json!({
                    "requirements": lines(&self.requirements),
                    "constraints": lines(&self.constraints),
                    "upgrades": self.upgrades,
                    "index": sources.index.as_ref().map(url::Url::as_str),
                    "extra_indexes": sources.extra_indexes.iter().map(url::Url::as_str).collect::<Vec<_>>(),
                    "find_links": folders.chain(sources.pages.iter().map(ToString::to_string)).collect::<Vec<_>>(),
                    "insecure_hosts": sources.insecure_hosts,
                    "is_offline": sources.is_offline,
                })
            }
            Npm => {
                let table = |list: &[Requirement]| -> BTreeMap<_, _> {
                    list.iter()
                        .map(|each| {
                            (
                                each.name.clone(),
                                if each.versions.is_empty() {
                                    "*".to_owned()
                                } else {
                                    each.versions.clone()
                                },
                            )
                        })
                        .collect()
                };
                let scoped = sources
                    .scopes
                    .iter()
                    .map(|(scope, address)| (format!("{scope}:registry"), address.as_str()));
                let options: BTreeMap<_, _> = scoped
                    .chain(
                        sources
                            .index
                            .iter()
                            .map(|address| ("registry".to_owned(), address.as_str())),
                    )
                    .collect();
                json!({"requirements": table(&self.requirements), "constraints": table(&self.constraints), "options": options})
            }
        };
        plan["manager"] = json!(self.manager);
        plan["runs_scripts"] = json!(self.runs_scripts);
        plan
    }
}
