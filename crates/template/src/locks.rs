//! The lock files beside a definition.

use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fumehood_types::err;
use serde::Serialize;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::error::{Error, OnFile};

/// What a build does about its lock files.
#[derive(Clone, Copy, PartialEq)]
pub enum Locking {
    /// Obeys them, and writes those that are missing or stale.
    Update,
    /// Fails if one is missing or stale.
    Require,
    /// Ignores them, and writes new ones.
    Upgrade,
}

pub(crate) struct Locks {
    pub python: LockFile,
    pub npm: LockFile,
    pub debian: LockFile,
    pub rootfs: LockFile,
}

pub(crate) struct LockFile {
    path: PathBuf,
    locking: Locking,
    text: Option<String>,
    is_changed: bool,
}

impl Locks {
    pub fn beside(definition: &Path, locking: Locking) -> Result<Self, Error> {
        let read = |kind| LockFile::read(definition.with_extension(kind), locking);
        Ok(Self {
            python: read("python.lock")?,
            npm: read("npm.lock")?,
            debian: read("debian.lock")?,
            rootfs: read("rootfs.lock")?,
        })
    }

    fn all(&self) -> [&LockFile; 4] {
        [&self.python, &self.npm, &self.debian, &self.rootfs]
    }

    pub fn texts(&self) -> [Option<&str>; 4] {
        self.all().map(|lock| lock.text.as_deref())
    }

    pub fn save(&self) -> Result<(), Error> {
        self.all().into_iter().try_for_each(LockFile::save)
    }
}

impl LockFile {
    fn read(path: PathBuf, locking: Locking) -> Result<Self, Error> {
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            // Git may have checked it out with Windows line ends.
            other => Some(other.on_file("read", &path)?.replace("\r\n", "\n")),
        };
        Ok(Self {
            path,
            locking,
            text,
            is_changed: false,
        })
    }

    /// The pins to keep, whether or not they still cover what is asked for.
    pub fn earlier(&self) -> Option<&str> {
        let text = self.text.as_deref();
        text.filter(|_| self.locking != Locking::Upgrade)
    }

    /// The lock to obey: this one if it `is_fresh`, or else what `resolve` makes of it.
    pub fn settle(
        &mut self,
        is_fresh: impl FnOnce(&str) -> bool,
        resolve: impl FnOnce(Option<&str>) -> Result<String, Error>,
    ) -> Result<String, Error> {
        if let Some(text) = self.earlier().filter(|text| is_fresh(text)) {
            return Ok(text.to_owned());
        }
        if self.locking == Locking::Require {
            let state = self.text.as_ref().map_or("missing", |_| "stale");
            return err!(Other, "template-stale-lock", self.path, state);
        }
        let text = resolve(self.earlier())?;
        self.is_changed = self.text.as_ref() != Some(&text);
        Ok(self.text.insert(text).clone())
    }

    fn save(&self) -> Result<(), Error> {
        let Some(text) = self.text.as_ref().filter(|_| self.is_changed) else {
            return Ok(());
        };
        let mut file = file_beside(&self.path)?;
        file.write_all(text.as_bytes())
            .and_then(|()| Ok(file.persist(&self.path).map(drop)?))
            .on_file("write", &self.path)
    }
}

/// A temporary file that can be renamed to `path`, with the mode of any new file.
pub(crate) fn file_beside(path: &Path) -> Result<NamedTempFile, Error> {
    let whole = std::path::absolute(path).on_file("write", path)?;
    tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(whole.parent().unwrap_or(&whole))
        .on_file("write", path)
}

/// A lock's first lines, which say what it answers.
pub(crate) fn heading(request: &impl Serialize) -> String {
    format!(
        "# Written by `fumehood template build`.\n# request: {}\n",
        digest(request)
    )
}

pub(crate) fn digest(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("plain data");
    hex::encode(Sha256::digest(json))
}
