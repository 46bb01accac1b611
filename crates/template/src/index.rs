//! Where wheels come from. pip and uv ignore each other's settings, so each is told the other's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use fumehood_types::{Message, msg};

use crate::definition::Mirror;
use crate::runner::Runner;
use crate::{Error, pip};

/// A pip setting, and the variables that mean the same to uv. The first is the one we set.
const EQUIVALENTS: [(&str, &[&str]); 5] = [
    ("index-url", &["UV_DEFAULT_INDEX", "UV_INDEX_URL"]),
    ("extra-index-url", &["UV_EXTRA_INDEX_URL"]),
    ("trusted-host", &["UV_INSECURE_HOST"]),
    ("cert", &["SSL_CERT_FILE"]),
    (
        "proxy",
        &["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy"],
    ),
];

/// uv would prefer these to a mirror.
const OTHER_INDEXES: [&str; 4] = [
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_INDEX",
    "UV_INDEX_URL",
];

pub(crate) enum Source {
    Folder(PathBuf),
    /// The package index, with pip's settings by their long option names.
    Index(BTreeMap<String, String>),
    /// One index and no other, with pip's settings for reaching it.
    Mirror(String, BTreeMap<String, String>),
}

impl Source {
    pub fn find(wheel_dir: Option<&Path>, python: &Path, runner: Runner) -> Result<Self, Error> {
        if let Some(path) = wheel_dir {
            let folder = fs::read_dir(path).and_then(|_| path.canonicalize());
            return folder
                .map(Self::Folder)
                .map_err(|cause| Error::Other(msg!("template-bad-wheel-dir", path, cause)));
        }
        // Without pip this lists nothing, and only the variables count.
        let mut command = pip::command(python);
        let listing = runner
            .with_short_timeout()
            .run(command.args(["config", "list"]))?;
        let mut settings = parse_pip_config(&listing.stdout);
        for (setting, _) in EQUIVALENTS {
            if let Some(value) = variable(&pip_variable(setting)) {
                settings.insert(setting.to_owned(), value);
            }
        }
        Ok(Self::Index(settings))
    }

    pub fn of_mirror(mirror: Option<Mirror>, python: &Path, runner: Runner) -> Result<Self, Error> {
        match mirror {
            None => Self::find(None, python, runner),
            Some(Mirror::Folder(folder)) => Self::find(Some(&folder), python, runner),
            Some(Mirror::Address(address)) => match Self::find(None, python, runner)? {
                Self::Index(pip_settings) => Ok(Self::Mirror(address, pip_settings)),
                other => Ok(other),
            },
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Folder(folder) => Some(folder),
            Self::Index(_) | Self::Mirror(..) => None,
        }
    }

    /// Every setting in force, for a uv that does not inherit this process's variables.
    pub fn uv_variables(&self) -> BTreeMap<String, String> {
        let Self::Index(pip_settings) = self else {
            return BTreeMap::new();
        };
        let in_force = |(setting, names): (&str, &[&str])| {
            let value = names.iter().find_map(|name| variable(name));
            let value = value.or_else(|| pip_settings.get(setting).cloned())?;
            Some((names[0].to_owned(), value))
        };
        EQUIVALENTS.into_iter().filter_map(in_force).collect()
    }

    /// Index addresses may hold passwords, so they travel in variables, never in arguments.
    pub fn configure_uv(&self, command: &mut Command) {
        match self {
            Self::Folder(folder) => {
                command.env_remove("UV_FIND_LINKS");
                command.args(["--no-config", "--offline", "--no-index", "--find-links"]);
                command.arg(folder);
            }
            Self::Index(pip_settings) => tell_uv(pip_settings, command),
            Self::Mirror(address, pip_settings) => {
                tell_uv(pip_settings, command);
                for name in OTHER_INDEXES {
                    command.env_remove(name);
                }
                command.arg("--no-config").env("UV_DEFAULT_INDEX", address);
            }
        }
    }

    pub fn configure_pip(&self, command: &mut Command) {
        match self {
            Self::Folder(folder) => {
                command.env("PIP_CONFIG_FILE", "/dev/null");
                command.args(["--isolated", "--disable-pip-version-check"]);
                command.args(["--no-index", "--find-links"]).arg(folder);
            }
            Self::Index(pip_settings) => {
                for (setting, names) in EQUIVALENTS {
                    // pip reads the proxy variables itself, together with NO_PROXY.
                    if setting != "proxy"
                        && !pip_settings.contains_key(setting)
                        && let Some(value) = names.iter().find_map(|name| variable(name))
                    {
                        command.env(pip_variable(setting), value);
                    }
                }
            }
            Self::Mirror(address, _) => {
                command.env("PIP_INDEX_URL", address);
            }
        }
    }

    /// What to do when a definition's packages cannot be had.
    pub fn fix_for_definition(&self) -> Message {
        let source = match self.folder() {
            Some(folder) => msg!("template-check-wheels", folder),
            None => msg!("template-check-index"),
        };
        msg!("template-fix-python-packages", source)
    }

    /// What to do when a download fails.
    pub fn fix(&self) -> Message {
        match self {
            Self::Folder(folder) => msg!("template-fix-wheel-dir", folder),
            Self::Index(_) | Self::Mirror(..) => msg!("template-fix-index"),
        }
    }
}

fn tell_uv(pip_settings: &BTreeMap<String, String>, command: &mut Command) {
    for (setting, names) in EQUIVALENTS {
        if let Some(value) = pip_settings.get(setting)
            && names.iter().all(|name| variable(name).is_none())
        {
            command.env(names[0], value);
        }
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn pip_variable(setting: &str) -> String {
    format!("PIP_{}", setting.to_uppercase().replace('-', "_"))
}

/// Reads `pip config list`, whose lines look like `global.index-url='…'`.
fn parse_pip_config(listing: &str) -> BTreeMap<String, String> {
    let mut settings = BTreeMap::new();
    for section in ["global.", "install."] {
        let lines = listing
            .lines()
            .filter_map(|line| line.strip_prefix(section));
        for (setting, quoted) in lines.filter_map(|line| line.split_once('=')) {
            let value = quoted.trim_matches(['\'', '"']).replace("\\n", " ");
            settings.insert(setting.to_owned(), value.trim().to_owned());
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pip_install_settings_override_global_ones_and_lists_are_flattened() {
        let settings = parse_pip_config(
            "install.index-url='https://b.example/?k=v'\n\
             global.index-url='https://a.example'\n\
             global.trusted-host='\\na.example\\nb.example'\n\
             list.format='json'\n",
        );
        assert_eq!(settings["index-url"], "https://b.example/?k=v");
        assert_eq!(settings["trusted-host"], "a.example b.example");
        assert_eq!(settings.len(), 2);
    }
}
