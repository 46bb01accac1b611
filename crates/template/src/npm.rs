//! Resolves and installs npm packages. Their scripts are never run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fumehood_types::{Message, msg};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::build::Place;
use crate::definition::{Mirror, split_npm_package};
use crate::error::{Error, InCache, OnFile};
use crate::folder;
use crate::locks::LockFile;
use crate::runner::{Output, on_path};

pub(crate) const LOCK_FILE: &str = "package-lock.json";
pub(crate) const MODULES: &str = "node_modules";

pub(crate) struct Npm<'a> {
    program: PathBuf,
    mirror: Option<Mirror>,
    place: Place<'a>,
}

impl<'a> Npm<'a> {
    pub fn new(place: Place<'a>, mirror: Option<Mirror>) -> Result<Self, Error> {
        Ok(Self {
            program: on_path("npm").into_iter().next().ok_or(Error::NoNpm)?,
            mirror,
            place,
        })
    }

    pub fn settle(&self, packages: &[String], lock: &mut LockFile) -> Result<String, Error> {
        let ranges = packages.iter().map(|package| split_npm_package(package));
        let wanted: Value = ranges
            .map(|(name, range)| (name, range.unwrap_or("*")))
            .collect();
        lock.settle(
            |text| *dependencies(&parse(text)) == wanted,
            |earlier| self.resolve(&wanted, earlier.map(parse)),
        )
    }

    fn resolve(&self, wanted: &Value, earlier: Option<Value>) -> Result<String, Error> {
        let dir = self.place.scratch.join("npm-resolve");
        write_project(&dir, wanted, earlier.filter(Value::is_object).as_ref())?;
        let arguments = [
            "install",
            "--package-lock-only",
            "--lockfile-version=3",
            "--omit-lockfile-registry-resolved",
            "--prefer-online",
        ];
        let action = msg!("template-resolve-npm");
        self.run(&dir, &arguments)?.or_fail(&action, self.fix())?;

        let path = dir.join(LOCK_FILE);
        let text = fs::read_to_string(&path).in_cache("read", &path)?;
        let is_unpinned = |entry: &Value| {
            !entry["resolved"].is_null()
                || (entry["integrity"].is_null() && entry["inBundle"] != true)
        };
        let lock = parse(&text);
        let mut entries = lock["packages"].as_object().into_iter().flatten();
        match entries.find(|(path, entry)| !path.is_empty() && is_unpinned(entry)) {
            None => Ok(text),
            Some((path, _)) => {
                let output = msg!("template-unpinned", path);
                Err(Error::step(action, output, msg!("template-fix-unpinned")))
            }
        }
    }

    /// Returns the versions of the packages that code can name.
    pub fn add_to_template(&self, lock: &str) -> Result<BTreeMap<String, String>, Error> {
        let dir = self.place.scratch.join("npm-install");
        let output = self.install(&dir, lock, &[])?;
        output.or_fail(msg!("template-install-npm"), self.fix())?;
        let modules = self.place.dir.join(MODULES);
        fs::rename(dir.join(MODULES), &modules).in_cache("create", &modules)?;

        let lock = parse(lock);
        let entries = lock["packages"].as_object().into_iter().flatten();
        let versions = entries.filter_map(|(path, entry)| {
            let name = path.strip_prefix("node_modules/")?;
            // Those for other platforms are in the lock, but not installed.
            let is_installed = !name.contains("/node_modules/") && modules.join(name).is_dir();
            let version = entry["version"].as_str().filter(|_| is_installed)?;
            Some((name.to_owned(), version.to_owned()))
        });
        Ok(versions.collect())
    }

    /// Makes `dir` a project that holds exactly what `lock` pins.
    pub fn install(&self, dir: &Path, lock: &str, flags: &[&str]) -> Result<Output, Error> {
        let mut pins = parse(lock);
        if let Some(Mirror::Folder(folder)) = &self.mirror {
            point_at_tarballs(&mut pins, folder)?;
        }
        write_project(dir, dependencies(&pins), Some(&pins))?;
        let output = self.run(dir, &[&["ci"], flags].concat())?;
        // Both say where each package came from.
        let _ = fs::remove_file(dir.join("node_modules/.package-lock.json"));
        let path = dir.join(LOCK_FILE);
        fs::write(&path, lock).in_cache("write", &path)?;
        Ok(output)
    }

    fn run(&self, dir: &Path, arguments: &[&str]) -> Result<Output, Error> {
        let mut command = Command::new(&self.program);
        command
            .current_dir(dir)
            .args(arguments)
            .args(["--ignore-scripts", "--package-lock", "--no-audit"])
            .args(["--no-fund", "--no-update-notifier"]);
        match &self.mirror {
            Some(Mirror::Address(address)) => command
                .env_remove("NPM_CONFIG_REGISTRY")
                .env("npm_config_registry", address),
            Some(Mirror::Folder(_)) => command.arg("--offline"),
            None => &mut command,
        };
        self.place.runner.run(&mut command)
    }

    fn fix(&self) -> Message {
        if let Some(Mirror::Folder(_)) = self.mirror {
            msg!("template-fix-npm-offline")
        } else {
            msg!("template-fix-npm-packages")
        }
    }
}

/// A damaged lock reads as one that pins nothing.
pub(crate) fn parse(lock: &str) -> Value {
    serde_json::from_str(lock).unwrap_or_default()
}

pub(crate) fn dependencies(lock: &Value) -> &Value {
    &lock["packages"][""]["dependencies"]
}

fn write_project(dir: &Path, dependencies: &Value, lock: Option<&Value>) -> Result<(), Error> {
    folder::create_readable(dir)?;
    let package =
        json!({"name": "fumehood-template", "private": true, "dependencies": dependencies});
    for (name, contents) in [("package.json", Some(&package)), (LOCK_FILE, lock)] {
        if let Some(contents) = contents {
            let path = dir.join(name);
            fs::write(&path, format!("{contents:#}\n")).in_cache("write", &path)?;
        }
    }
    Ok(())
}

/// Finds each package by its hash, so a file's name does not matter.
fn point_at_tarballs(lock: &mut Value, folder: &Path) -> Result<(), Error> {
    let mut tarballs = BTreeMap::new();
    for path in folder::files_in(folder, "tgz")? {
        let hash = Sha512::digest(fs::read(&path).on_file("read", &path)?);
        tarballs.insert(format!("sha512-{}", STANDARD.encode(hash)), path);
    }
    let entries = lock.get_mut("packages").and_then(Value::as_object_mut);
    for (_, entry) in entries.into_iter().flatten() {
        if let Some(path) = entry["integrity"]
            .as_str()
            .and_then(|hash| tarballs.get(hash))
        {
            entry["resolved"] = format!("file:{}", path.display()).into();
        }
    }
    Ok(())
}
