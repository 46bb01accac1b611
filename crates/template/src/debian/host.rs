//! What a template's Debian packages rely on the host for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use fumehood_types::{Message, ToMessage, msg};
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use super::control::Package;
use super::name_of;
use crate::error::{Error, OnFile};
use crate::tree::Tree;

pub(super) const STATUS: &str = "var/lib/dpkg/status";
const FONT_RULES: &str = "/etc/fonts/conf.d";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct HostNeeds {
    /// Such as `debian 12`. `None` if the host does not matter.
    release: Option<String>,
    /// Of each list, the host must have one.
    packages: BTreeSet<Vec<String>>,
}

impl HostNeeds {
    pub(super) fn of(wanted: &[String], added: &[Package], host: &Tree) -> Self {
        let have: BTreeSet<_> = added.iter().flat_map(Package::names).collect();
        let wanted = wanted.iter().map(|package| vec![name_of(package)]);
        let packages = wanted
            .chain(added.iter().flat_map(Package::dependencies))
            .filter(|names| !names.iter().any(|name| have.contains(name)))
            .map(|names| names.into_iter().map(str::to_owned).collect());
        Self {
            release: Some(release(host)),
            packages: packages.collect(),
        }
    }

    /// Says what this host lacks, if anything.
    pub fn check(&self) -> Result<(), Message> {
        let Some(needed) = &self.release else {
            return Ok(());
        };
        let host = tree().map_err(|error| error.to_message())?;
        let actual = release(&host);
        if actual != *needed {
            return Err(msg!("template-other-release", needed, actual));
        }
        let installed = installed(&host);
        let have: BTreeSet<_> = installed.iter().flat_map(Package::names).collect();
        let is_missing = |names: &&Vec<String>| !names.iter().any(|it| have.contains(it.as_str()));
        let missing = self.packages.iter().filter(is_missing);
        let missing: Vec<_> = missing.map(|names| names.join(" or ")).collect();
        if missing.is_empty() {
            return Ok(());
        }
        Err(msg!("template-host-lacks", missing))
    }

    /// A sandbox does not see the host's `/etc`, where these dependencies keep their settings.
    /// Only files that are still as Debian shipped them are copied, so none can hold a secret.
    pub(super) fn copy_settings(&self, host: &Tree, layer: &Tree) -> io::Result<()> {
        let installed = installed(host);
        let mut unvisited: BTreeMap<_, _> = installed
            .iter()
            .flat_map(|package| package.names().map(move |name| (name, package)))
            .collect();
        let mut queue: Vec<_> = self.packages.iter().flatten().map(String::as_str).collect();
        while let Some(name) = queue.pop() {
            let Some(package) = unvisited.remove(name) else {
                continue;
            };
            queue.extend(package.dependencies().flatten());
            for (path, shipped) in package.settings_files() {
                if layer.locate(path).is_none()
                    && let Ok(content) = fs::read(path)
                    && hex::encode(Md5::digest(&content)) == shipped
                {
                    layer.write(path, 0o644, &content)?;
                }
            }
        }
        // These links turn on the rules that give a name such as `serif` its meaning.
        for rule in fs::read_dir(FONT_RULES).into_iter().flatten().flatten() {
            if let Ok(target) = fs::read_link(rule.path())
                && layer.locate(FONT_RULES).is_some()
            {
                layer.link(rule.path(), target)?;
            }
        }
        Ok(())
    }
}

pub(super) fn tree() -> Result<Tree, Error> {
    let root = Path::new("/");
    Tree::as_root(root).on_file("open", root)
}

fn installed(root: &Tree) -> Vec<Package> {
    Package::parse_all(&root.read(STATUS).unwrap_or_default())
}

pub(super) fn release(root: &Tree) -> String {
    let version = release_field(root, "VERSION_ID").or_else(|| codename(root));
    let words: Vec<_> = release_field(root, "ID")
        .into_iter()
        .chain(version)
        .collect();
    words.join(" ")
}

pub(super) fn codename(root: &Tree) -> Option<String> {
    release_field(root, "VERSION_CODENAME")
}

fn release_field(root: &Tree, name: &str) -> Option<String> {
    let text = root
        .read("etc/os-release")
        .or_else(|| root.read("usr/lib/os-release"))?;
    let mut fields = text.lines().filter_map(|line| line.split_once('='));
    let (_, value) = fields.find(|(field, _)| *field == name)?;
    Some(value.trim_matches(['"', '\'']).to_owned())
}
