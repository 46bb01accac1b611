//! Builds and finds templates: the environments that sandboxes run in.
//!
//! A template is a folder in the cache. It is assembled under a temporary name and renamed
//! when complete, so one that can be found was whole. Finding it checks that it still is.

mod build;
mod built_in;
mod cache;
mod damage;
mod debian;
mod definition;
mod error;
mod extra;
mod folder;
mod from_file;
mod index;
mod installer;
mod interpreter;
mod inventory;
mod lease;
mod locks;
mod manifest;
mod members;
mod named;
mod npm;
mod origin;
mod pip;
mod recipe;
mod requirements;
mod runner;
mod site;
mod system;
mod tool_settings;
mod transfer;
mod tree;
mod uv;
mod venv;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use fumehood_types::{Message, Startup, TemplateInfo, TemplatePackages, Timestamp};

pub use crate::damage::{DELETED, Depth};
pub use crate::error::Error;
pub use crate::extra::Extra;
pub use crate::from_file::Built;
pub use crate::installer::Installer;
use crate::interpreter::Interpreter;
pub use crate::interpreter::Stamp;
use crate::lease::Lease;
pub use crate::locks::Locking;
pub use crate::named::Listed;
pub use crate::origin::Origin;
use crate::recipe::Recipe;
pub use crate::runner::on_path;
pub use crate::system::{Part, SHARED_BY_HOST, System, in_host_mount};
pub use crate::transfer::ImportOptions;

/// Where a sandbox sees [`Template::dir`].
pub const MOUNT_POINT: &str = "/opt/template";

/// Where a sandbox sees a template's npm packages, if it has any: `node_modules` in its folder.
pub const NPM_FOLDER: &str = "/opt/template/node_modules";

/// Where templates are kept, and what they are built from.
#[derive(Clone, Debug)]
pub struct Templates {
    pub cache_dir: PathBuf,
    /// The interpreter to build from, as a path or a command name. By default, the first
    /// suitable one on `PATH`.
    pub python: Option<PathBuf>,
    /// A folder of wheels to install from. When set, the network is not used.
    pub wheel_dir: Option<PathBuf>,
    /// How closely a build is checked when it is found.
    pub depth: Depth,
}

/// The step that a build has just begun. Step 0 is what comes before it, such as a wait.
#[derive(Clone, Debug)]
pub struct Progress {
    pub template: String,
    pub step: u32,
    pub steps: u32,
    pub message: Message,
}

/// One build of a template. Its files stay for as long as this or a copy of it does.
#[derive(Clone, Debug)]
pub struct Template {
    pub name: String,
    pub description: Option<String>,
    pub built_at: Option<Timestamp>,
    /// Holds `venv/` and perhaps `node/`, `node_modules/` and `system/`, and is mounted at
    /// [`MOUNT_POINT`].
    pub dir: PathBuf,
    /// The canonical prefix of the base interpreter, which `venv/bin/python` links into. With
    /// [`System::Own`] it is a path in the sandbox, and not on the host.
    pub python_prefix: PathBuf,
    pub python_version: String,
    /// Installed versions, by normalised package name.
    pub packages: BTreeMap<String, String>,
    /// The versions of those at the top of [`NPM_FOLDER`].
    pub npm_packages: BTreeMap<String, String>,
    pub debian_packages: BTreeMap<String, String>,
    pub system: System,
    /// Python modules for fork servers to import.
    pub preload: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Runs when a session starts, unless the session brings a script of its own.
    pub startup: Option<Startup>,
    interpreter: Arc<Interpreter>,
    lease: Arc<Lease>,
}

impl Template {
    pub fn has_typescript(&self) -> bool {
        Extra::TypeScript.is_installed(&self.dir)
    }

    /// With the default template's. Those are not among `npm_packages`, since an install may
    /// replace them.
    pub fn all_npm_packages(&self) -> BTreeMap<String, String> {
        let mut packages = Extra::NpmPackages.versions(&self.dir);
        packages.extend(self.npm_packages.clone());
        packages
    }

    /// False once the template has been rebuilt or removed. Costs one system call.
    pub fn is_current(&self) -> bool {
        self.lease.is_current()
    }

    pub fn info(&self) -> TemplateInfo {
        TemplateInfo {
            name: self.name.clone(),
            description: self.description.clone(),
            built_in: Recipe::named(&self.name).is_some(),
            built_at: self.built_at,
            python_version: self.python_version.clone(),
            typescript: self.has_typescript(),
            rootfs: self.system.is_own(),
            packages: TemplatePackages {
                python: self.packages.clone(),
                npm: self.all_npm_packages(),
                debian: self.debian_packages.clone(),
            },
            preload: self.preload.clone(),
            env_names: self.env.keys().cloned().collect(),
            startup: self.startup.clone(),
        }
    }
}
