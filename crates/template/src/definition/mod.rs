//! The TOML file that an operator builds a template from.

mod checks;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use fumehood_types::{Message, Startup, msg};
use serde::{Deserialize, Serialize};

pub(crate) use self::checks::{check_name, check_settings, is_npm_name};
use crate::Error;
use crate::error::OnFile;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// What is serialised decides whether a build is up to date. Where things come from does not.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Definition {
    pub name: String,
    pub description: Option<String>,
    #[serde(default)]
    pub base: Base,
    #[serde(skip_serializing)]
    pub rootfs: Option<PathBuf>,
    #[serde(default)]
    pub preload: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub startup: Option<Startup>,
    #[serde(default)]
    pub python: PythonSection,
    #[serde(default)]
    pub npm: NpmSection,
    #[serde(default)]
    pub debian: DebianSection,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Base {
    #[default]
    Default,
    Empty,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PythonSection {
    pub packages: Vec<String>,
    #[serde(skip_serializing)]
    pub mirror: Option<Mirror>,
    pub interpreter: Option<PathBuf>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NpmSection {
    pub packages: Vec<String>,
    #[serde(skip_serializing)]
    pub mirror: Option<Mirror>,
    pub typescript: Option<bool>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DebianSection {
    pub packages: Vec<String>,
    #[serde(skip_serializing)]
    pub mirror: Option<Mirror>,
    pub suite: Option<String>,
    pub components: Option<Vec<String>>,
    #[serde(skip_serializing)]
    pub keyring: Option<PathBuf>,
    #[serde(skip_serializing)]
    pub trusted: bool,
    pub links: BTreeMap<PathBuf, PathBuf>,
}

#[derive(Clone, Deserialize)]
#[serde(from = "String")]
pub(crate) enum Mirror {
    /// May hold a password.
    Address(String),
    /// Holds the package files themselves.
    Folder(PathBuf),
}

impl From<String> for Mirror {
    fn from(text: String) -> Self {
        if text.contains("://") {
            Self::Address(text)
        } else {
            Self::Folder(text.into())
        }
    }
}

impl Mirror {
    /// `wheel_dir` promises that the network is not used, so only another folder replaces it.
    pub fn choose(named: Option<&Self>, wheel_dir: Option<&Path>) -> Option<Self> {
        match (named, wheel_dir) {
            (Some(Self::Folder(_)), _) | (_, None) => named.cloned(),
            (_, Some(folder)) => Some(Self::Folder(folder.to_owned())),
        }
    }
}

impl Definition {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut text = String::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
            .on_file("read", path)?;
        let file = std::path::absolute(path).on_file("read", path)?;
        Self::parse(&text, file.parent().unwrap_or(&file))
            .map_err(|reason| Error::Other(msg!("template-bad-definition", path, reason)))
    }

    /// Relative paths start at `folder`.
    fn parse(text: &str, folder: &Path) -> Result<Self, Message> {
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(msg!("template-file-size"));
        }
        let mut definition: Self =
            toml::from_str(text).map_err(|error| error.to_string().trim_end().to_owned())?;
        let Self {
            rootfs,
            python,
            npm,
            debian,
            ..
        } = &mut definition;
        let folders =
            [&mut python.mirror, &mut npm.mirror, &mut debian.mirror].map(|mirror| match mirror {
                Some(Mirror::Folder(path)) => Some(path),
                _ => None,
            });
        // A bare name is a command, and in a root filesystem a path is one of its own.
        let interpreter = python.interpreter.as_mut();
        let interpreter = interpreter.filter(|path| rootfs.is_none() && path.iter().count() > 1);
        let files = [interpreter, rootfs.as_mut(), debian.keyring.as_mut()];
        for path in folders.into_iter().chain(files).flatten() {
            *path = folder.join(&path);
        }
        checks::check(&definition)?;
        Ok(definition)
    }

    pub fn wants_typescript(&self) -> bool {
        self.npm.typescript.unwrap_or(self.base == Base::Default)
    }
}

/// Splits `name@range`, where the name may start with `@scope/`.
pub(crate) fn split_npm_package(package: &str) -> (&str, Option<&str>) {
    match package.rsplit_once('@') {
        Some((name, range)) if !name.is_empty() => (name, Some(range)),
        _ => (package, None),
    }
}
