//! `template.json`: written last, so its presence says that the build finished.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use fumehood_types::{Startup, Timestamp};
use serde::{Deserialize, Serialize};

use crate::debian::HostNeeds;
use crate::error::{Error, InCache};
use crate::interpreter::Interpreter;
use crate::lease::Lease;
use crate::{System, Template, folder};

pub(crate) const FILE_NAME: &str = "template.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    version: u32,
    pub name: String,
    pub description: Option<String>,
    built_at: Option<Timestamp>,
    /// Of the definition and locks that it was built from.
    pub fingerprint: Option<String>,
    pub interpreter: Interpreter,
    pub packages: BTreeMap<String, String>,
    #[serde(default)]
    pub npm_packages: BTreeMap<String, String>,
    #[serde(default)]
    pub debian_packages: BTreeMap<String, String>,
    #[serde(default)]
    pub system: System,
    #[serde(default)]
    pub host_needs: HostNeeds,
    #[serde(default)]
    pub preload: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub startup: Option<Startup>,
}

impl Manifest {
    pub fn new(name: &str, interpreter: Interpreter) -> Self {
        Self {
            version: VERSION,
            name: name.to_owned(),
            description: None,
            built_at: Some(Timestamp::now()),
            fingerprint: None,
            interpreter,
            packages: BTreeMap::new(),
            npm_packages: BTreeMap::new(),
            debian_packages: BTreeMap::new(),
            system: System::Host,
            host_needs: HostNeeds::default(),
            preload: Vec::new(),
            env: BTreeMap::new(),
            startup: None,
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
        Ok(manifest.filter(Self::is_of_this_version))
    }

    pub fn is_of_this_version(&self) -> bool {
        self.version == VERSION
    }

    pub fn write(&self, dir: &Path) -> Result<(), Error> {
        let path = dir.join(FILE_NAME);
        let json = serde_json::to_vec_pretty(self).in_cache("write", &path)?;
        fs::write(&path, json).in_cache("write", &path)?;
        folder::set_mode(&path, 0o644)
    }

    pub fn into_template(self, lease: Lease) -> Template {
        Template {
            name: self.name,
            description: self.description,
            built_at: self.built_at,
            dir: lease.dir().to_owned(),
            python_prefix: self.interpreter.prefix.clone(),
            python_version: self.interpreter.version.clone(),
            packages: self.packages,
            npm_packages: self.npm_packages,
            debian_packages: self.debian_packages,
            system: self.system,
            preload: self.preload,
            env: self.env,
            startup: self.startup,
            interpreter: Arc::new(self.interpreter),
            lease: Arc::new(lease),
        }
    }
}
