//! Builds and finds templates: the Python environments that sandboxes run in.
//!
//! A template is a folder in the cache. It is assembled under a temporary name and renamed
//! when complete, so one that can be found is whole.

mod build;
mod cache;
mod error;
mod folder;
mod index;
mod installer;
mod interpreter;
mod manifest;
mod pip;
mod recipe;
mod runner;
mod site;
mod typescript;
mod uv;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use crate::build::Build;
use crate::cache::Cache;
pub use crate::error::Error;
pub use crate::installer::Installer;
use crate::interpreter::Interpreter;
use crate::manifest::Manifest;
use crate::recipe::Recipe;
use crate::runner::Runner;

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
}

/// The step that a build has just begun. Step 0 is waiting for another build.
#[derive(Clone, Debug)]
pub struct Progress {
    pub step: u32,
    pub steps: u32,
    pub message: String,
}

/// A built template.
#[derive(Clone, Debug)]
pub struct Template {
    pub name: String,
    /// Holds `venv/` and perhaps `node/`, and is mounted at [`MOUNT_POINT`].
    pub dir: PathBuf,
    /// The canonical prefix of the base interpreter, which `venv/bin/python` links into.
    pub python_prefix: PathBuf,
    pub python_version: String,
    /// Installed versions, by normalised package name.
    pub packages: BTreeMap<String, String>,
    /// Runs when a session starts, unless the session brings a script of its own.
    pub startup: Option<fumehood_types::Startup>,
}

impl Template {
    pub fn has_typescript(&self) -> bool {
        typescript::is_installed(&self.dir)
    }
}

impl Templates {
    /// Returns the default template if it is built and its interpreter is still the right one.
    ///
    /// Starts no process, unless `python` is a launcher that the build did not go through.
    pub fn find_default(&self) -> Result<Option<Template>, Error> {
        self.find(&Recipe::DEFAULT)
    }

    /// Returns the default template, building it first if need be. Where there is npm, it tries
    /// once to add TypeScript, and does without if that fails.
    ///
    /// Setting `cancel` ends the build with [`Error::Cancelled`] and removes its files.
    pub fn ensure_default(
        &self,
        progress: &dyn Fn(Progress),
        cancel: &AtomicBool,
    ) -> Result<Template, Error> {
        let template = self.ensure(&Recipe::DEFAULT, progress, cancel)?;
        // In a read-only cache, the template does without.
        let _ = site::add_hook(&template.dir);
        if typescript::is_worth_trying(&template.dir)
            && let Err(Error::Cancelled) = self.add_typescript(&template, progress, cancel)
        {
            return Err(Error::Cancelled);
        }
        Ok(template)
    }

    /// Adds the TypeScript compiler if it is missing, even if an earlier attempt failed. Running
    /// sandboxes see it at once. After an error the template still runs every other language.
    pub fn add_typescript(
        &self,
        template: &Template,
        progress: &dyn Fn(Progress),
        cancel: &AtomicBool,
    ) -> Result<(), Error> {
        if template.has_typescript() {
            return Ok(());
        }
        let cache = Cache::new(&self.cache_dir)?;
        let lock = cache.lock(cancel, || progress(build::waiting()))?;
        if template.has_typescript() {
            return Ok(());
        }
        progress(build::adding_typescript());
        let staging = cache.staging(&lock)?;
        let runner = Runner::new(cancel).holding(&lock);
        let offline = self.wheel_dir.is_some();
        typescript::install(&template.dir, staging.path(), offline, runner)
    }

    fn find(&self, recipe: &Recipe) -> Result<Option<Template>, Error> {
        let dir = Cache::new(&self.cache_dir)?.place_of(recipe);
        let Some(manifest) = Manifest::read(&dir)? else {
            return Ok(None);
        };
        let usable = manifest.interpreter.is_unchanged()
            && dir.join("venv/bin/python").exists()
            && self.wants(&manifest.interpreter)?;
        usable.then(|| manifest.into_template(&dir)).transpose()
    }

    fn wants(&self, built_from: &Interpreter) -> Result<bool, Error> {
        match &self.python {
            Some(python) => built_from.is_named_by(python),
            None => Ok(true),
        }
    }

    fn ensure(
        &self,
        recipe: &Recipe,
        progress: &dyn Fn(Progress),
        cancel: &AtomicBool,
    ) -> Result<Template, Error> {
        let cache = Cache::new(&self.cache_dir)?;
        if let Some(template) = self.find(recipe)? {
            cache.sweep_if_idle();
            return Ok(template);
        }
        let lock = cache.lock(cancel, || progress(build::waiting()))?;
        cache.sweep(&lock);
        if let Some(template) = self.find(recipe)? {
            return Ok(template);
        }

        let staging = cache.staging(&lock)?;
        let dir = staging.path().join("template");
        let build = Build {
            settings: self,
            recipe,
            dir: &dir,
            scratch: staging.path(),
            runner: Runner::new(cancel).holding(&lock),
            progress,
        };
        let manifest = build.run()?;
        build.runner.check_cancelled()?;
        let place = cache.publish(&lock, &dir, recipe)?;
        manifest.into_template(&place)
    }
}
