//! `template.json`: written last, so its presence says that the build finished.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Template;
use crate::error::{Error, InCache};
use crate::interpreter::Interpreter;

const FILE_NAME: &str = "template.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    version: u32,
    name: String,
    pub interpreter: Interpreter,
    packages: BTreeMap<String, String>,
}

impl Manifest {
    pub fn new(name: &str, interpreter: Interpreter, packages: BTreeMap<String, String>) -> Self {
        Self {
            version: VERSION,
            name: name.to_owned(),
            interpreter,
            packages,
        }
    }

    /// A damaged manifest, or one of another version, counts as none: the cure is to rebuild.
    pub fn read(dir: &Path) -> Result<Option<Self>, Error> {
        let path = dir.join(FILE_NAME);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.in_cache("read", &path)?,
        };
        let manifest = serde_json::from_slice::<Self>(&bytes).ok();
        Ok(manifest.filter(|manifest| manifest.version == VERSION))
    }

    pub fn write(&self, dir: &Path) -> Result<(), Error> {
        let path = dir.join(FILE_NAME);
        let json = serde_json::to_vec_pretty(self).in_cache("write", &path)?;
        fs::write(&path, json).in_cache("write", &path)?;
        fs::set_permissions(&path, Permissions::from_mode(0o644)).in_cache("write", &path)
    }

    pub fn into_template(self, dir: &Path) -> Result<Template, Error> {
        Ok(Template {
            name: self.name,
            dir: dir.canonicalize().in_cache("resolve", dir)?,
            python_prefix: self.interpreter.prefix,
            python_version: self.interpreter.version,
            packages: self.packages,
            startup: None,
        })
    }
}
