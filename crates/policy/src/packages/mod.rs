//! Which packages may be installed, and from where.

mod decide;
mod describe;
mod hints;
mod requirement;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use fumehood_types::PackageManager::{self, Npm, Pip};
use fumehood_types::{Message, err, msg, word};
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::decide::Permission;
pub use self::requirement::Requirement;
use crate::limits::within;
use crate::{Error, ListChange, Words};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PackageMode {
    #[default]
    Prebuilt,
    AllowList,
    Pinned,
    Mirror,
    Approval,
}

/// `[profiles.NAME.packages]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PackageSettings {
    mode: Option<PackageMode>,
    timeout_seconds: Option<f64>,
    max_mib: Option<u32>,
    memory_mib: Option<u32>,
    scanner: Option<Words>,
    download_hosts: ListChange,
    pip: PipSettings,
    npm: NpmSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct PipSettings {
    allowed: ListChange,
    blocked: ListChange,
    index: Option<String>,
    wheel_dir: Option<PathBuf>,
    allow_builds: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct NpmSettings {
    allowed: ListChange,
    blocked: ListChange,
    registry: Option<String>,
    allow_scripts: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct PackageRules {
    pub mode: PackageMode,
    /// For the installer, and again for the scanner.
    pub timeout_seconds: f64,
    /// All that one sandbox has installed.
    pub max_mib: u32,
    pub memory_mib: u32,
    /// A program and its arguments, or nothing.
    pub scanner: Vec<String>,
    /// Where a mirror keeps its files, as `HOST` or `HOST:PORT`.
    pub download_hosts: Vec<String>,
    pip: ManagerRules,
    npm: ManagerRules,
}

#[derive(Clone, Debug, Default)]
pub struct ManagerRules {
    pub allowed: Vec<Requirement>,
    pub blocked: Vec<Requirement>,
    /// May hold a password.
    pub mirror: Option<Url>,
    pub folder: Option<PathBuf>,
    /// Whether a package's own code runs while it is installed.
    pub runs_scripts: bool,
}

impl Default for PackageRules {
    fn default() -> Self {
        Self {
            mode: PackageMode::Prebuilt,
            timeout_seconds: 300.0,
            max_mib: 1024,
            memory_mib: 1024,
            scanner: Vec::new(),
            download_hosts: Vec::new(),
            pip: ManagerRules::default(),
            npm: ManagerRules::default(),
        }
    }
}

impl PackageRules {
    pub(crate) fn with(mut self, settings: &PackageSettings) -> Result<Self, Error> {
        let (pip, npm) = (&settings.pip, &settings.npm);
        settings.download_hosts.apply(&mut self.download_hosts);
        let folder = pip.wheel_dir.clone().or(self.pip.folder);
        let rules = Self {
            mode: settings.mode.unwrap_or(self.mode),
            timeout_seconds: within(
                "packages.timeout_seconds",
                settings.timeout_seconds.unwrap_or(self.timeout_seconds),
                0.1,
                3600.0,
            )?,
            max_mib: within(
                "packages.max_mib",
                settings.max_mib.unwrap_or(self.max_mib),
                1,
                65_536,
            )?,
            memory_mib: within(
                "packages.memory_mib",
                settings.memory_mib.unwrap_or(self.memory_mib),
                64,
                65_536,
            )?,
            scanner: settings
                .scanner
                .clone()
                .map_or(self.scanner, |words| words.0),
            download_hosts: self.download_hosts,
            pip: ManagerRules {
                allowed: changed(Pip, &self.pip.allowed, &pip.allowed)?,
                blocked: changed(Pip, &self.pip.blocked, &pip.blocked)?,
                mirror: pip
                    .index
                    .as_ref()
                    .map_or(Ok(self.pip.mirror), |text| address("pip.index", text))?,
                folder: folder.filter(|folder| !folder.as_os_str().is_empty()),
                runs_scripts: pip.allow_builds.unwrap_or(self.pip.runs_scripts),
            },
            npm: ManagerRules {
                allowed: changed(Npm, &self.npm.allowed, &npm.allowed)?,
                blocked: changed(Npm, &self.npm.blocked, &npm.blocked)?,
                mirror: npm
                    .registry
                    .as_ref()
                    .map_or(Ok(self.npm.mirror), |text| address("npm.registry", text))?,
                folder: None,
                runs_scripts: npm.allow_scripts.unwrap_or(self.npm.runs_scripts),
            },
        };
        rules.check().map(|()| rules).map_err(Error::Invalid)
    }

    fn check(&self) -> Result<(), Message> {
        if self
            .pip
            .folder
            .as_ref()
            .is_some_and(|folder| !folder.is_absolute())
        {
            return Err(msg!("setting-wheel-dir"));
        }
        if self.mode == PackageMode::Mirror && !self.pip.has_source() && !self.npm.has_source() {
            return Err(msg!("setting-no-mirror"));
        }
        if let Some(host) = self
            .download_hosts
            .iter()
            .find(|host| host_address(host).is_none())
        {
            return Err(msg!("setting-download-host", host));
        }
        let mut entries = self.pip.allowed.iter().chain(&self.npm.allowed);
        match entries.find(|entry| entry.exact_version().is_none()) {
            Some(entry) if self.mode == PackageMode::Pinned => Err(msg!(
                "setting-unpinned",
                entry,
                manager = word(&entry.manager)
            )),
            _ => Ok(()),
        }
    }

    pub fn of(&self, manager: PackageManager) -> &ManagerRules {
        match manager {
            Pip => &self.pip,
            Npm => &self.npm,
        }
    }

    pub fn download_addresses(&self) -> impl Iterator<Item = Url> {
        self.download_hosts
            .iter()
            .filter_map(|host| host_address(host))
    }
}

impl ManagerRules {
    pub fn has_source(&self) -> bool {
        self.mirror.is_some() || self.folder.is_some()
    }
}

fn changed(
    manager: PackageManager,
    inherited: &[Requirement],
    change: &ListChange,
) -> Result<Vec<Requirement>, Error> {
    let mut entries = inherited.iter().map(Requirement::to_string).collect();
    change.apply(&mut entries);
    let parsed: Result<_, _> = entries
        .iter()
        .map(|entry| Requirement::parse_entry(manager, entry))
        .collect();
    parsed.map_err(|reason| {
        let message = msg!("setting-in-packages", manager = word(&manager), reason);
        Error::Invalid(message)
    })
}

/// An empty setting drops the inherited address. The error leaves out what may be a password.
fn address(setting: &str, text: &str) -> Result<Option<Url>, Error> {
    match Url::parse(text) {
        _ if text.is_empty() => Ok(None),
        Ok(address) if matches!(address.scheme(), "http" | "https") => Ok(Some(address)),
        _ => err!(Invalid, "setting-package-address", setting),
    }
}

fn host_address(host: &str) -> Option<Url> {
    Url::parse(&format!("https://{host}"))
        .ok()
        .filter(|_| !host.contains(['/', '@', '?', '#', '*']))
}
