//! Builds a template from an operator's definition.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use fumehood_types::{err, msg};

use crate::build::{Place, Steps};
use crate::cache::Cache;
use crate::definition::{Base, Definition, Mirror};
use crate::index::Source;
use crate::interpreter::Interpreter;
use crate::locks::{self, Locking, Locks};
use crate::manifest::Manifest;
use crate::npm::Npm;
use crate::recipe::{BUILD_FORMAT, Recipe};
use crate::requirements::{self, Resolver};
use crate::runner::Runner;
use crate::system::{self, Root, System};
use crate::venv::{self, Venv};
use crate::{Depth, Error, Extra, Progress, Template, Templates, debian, folder, origin, site};

const STEPS: u32 = 7;
const ADD_FONTS: &str = include_str!("../../../templates/add_fonts.py");

/// What came of [`Templates::build`].
pub struct Built {
    pub template: Template,
    pub was_up_to_date: bool,
    /// Why the TypeScript compiler could not be added. Every other language runs.
    pub without_typescript: Option<Error>,
}

impl Templates {
    /// Builds the template that the TOML file at `path` defines, unless it is up to date. If the
    /// build fails, the earlier one and the lock files stay as they were.
    pub fn build(
        &self,
        path: &Path,
        locking: Locking,
        progress: &dyn Fn(Progress),
        cancel: &AtomicBool,
    ) -> Result<Built, Error> {
        self.build_matching(path, None, locking, progress, cancel)
    }

    /// With a fingerprint, builds only if the definition and its locks still have it.
    pub(crate) fn build_matching(
        &self,
        path: &Path,
        fingerprint: Option<&str>,
        locking: Locking,
        progress: &dyn Fn(Progress),
        cancel: &AtomicBool,
    ) -> Result<Built, Error> {
        let definition = &Definition::read(path)?;
        let steps = Steps {
            template: &definition.name,
            count: STEPS,
            report: progress,
        };
        let cache = Cache::new(&self.cache_dir)?;
        let lock = cache.lock(cancel, || steps.waiting())?;
        cache.sweep(&lock);
        let staging = cache.staging(&lock)?;
        let place = Place {
            dir: &staging.path().join("template"),
            scratch: staging.path(),
            runner: Runner::new(cancel).with_lock(&lock),
        };
        let mut build = Build {
            settings: self,
            definition,
            locks: Locks::beside(path, locking)?,
            place,
            steps,
        };
        if let Some(source) = &definition.rootfs {
            system::settle_root(source, &mut build.locks.rootfs, place)?;
        }
        if fingerprint.is_some_and(|it| it != build.fingerprint()) {
            let reason = msg!("template-definition-changed");
            return err!(Other, "template-bad-definition", path, reason);
        }
        let current = cache.open(&cache.link_of(&definition.name))?;
        if let Some((manifest, lease)) = current
            && locking != Locking::Upgrade
            && build.would_make(&manifest)?
            && let Ok(template) = manifest.into_template(lease).intact(Depth::Full)
        {
            build.locks.save()?;
            origin::record(&cache, &definition.name, path, build.fingerprint())?;
            return Ok(Built {
                without_typescript: build.add_typescript(&template.dir)?,
                template,
                was_up_to_date: true,
            });
        }
        let manifest = build.run()?;
        let without_typescript = build.add_typescript(place.dir)?;
        steps.begin(7, msg!("template-step-saving"));
        folder::make_readable(place.dir)?;
        place.runner.check_cancelled()?;
        build.locks.save()?;
        origin::record(&cache, &definition.name, path, build.fingerprint())?;
        Ok(Built {
            template: cache.publish(&lock, staging, manifest)?,
            was_up_to_date: false,
            without_typescript,
        })
    }
}

struct Build<'a> {
    settings: &'a Templates,
    definition: &'a Definition,
    locks: Locks,
    place: Place<'a>,
    steps: Steps<'a>,
}

impl Build<'_> {
    fn fingerprint(&self) -> String {
        let Definition { base, .. } = self.definition;
        let inherited = (*base == Base::Default).then(|| Recipe::DEFAULT.folder_name());
        let has_root = self.definition.rootfs.is_some();
        let parts = (self.definition, has_root, inherited, self.locks.texts());
        locks::digest(&(BUILD_FORMAT, parts))
    }

    fn would_make(&self, built: &Manifest) -> Result<bool, Error> {
        if built.fingerprint != Some(self.fingerprint()) {
            return Ok(false);
        }
        let python = &built.interpreter;
        Ok(built.system.is_own()
            || (python.is_unchanged()
                && python.suits(self.host_python())?
                && built.host_needs.check().is_ok()))
    }

    fn host_python(&self) -> Option<&Path> {
        let named = self.definition.python.interpreter.as_deref();
        named.or(self.settings.python.as_deref())
    }

    fn mirror(&self, named: Option<&Mirror>) -> Option<Mirror> {
        Mirror::choose(named, self.settings.wheel_dir.as_deref())
    }

    fn run(&mut self) -> Result<Manifest, Error> {
        let definition = self.definition;
        let place = self.place;
        let mut root = None;
        if let Some(source) = &definition.rootfs {
            self.steps.begin(1, msg!("template-step-root"));
            root = Some(Root::unpack(source, place)?);
        }
        let mut added = debian::Added::default();
        if !definition.debian.packages.is_empty() {
            self.steps.begin(2, msg!("template-step-debian"));
            let mirror = self.mirror(definition.debian.mirror.as_ref());
            let section = &definition.debian;
            let lock = &mut self.locks.debian;
            added = debian::add(section, mirror.as_ref(), root.is_some(), lock, place)?;
        }

        self.steps.begin(3, msg!("template-step-python"));
        let interpreter = if let Some(root) = &root {
            root.lend_python(definition.python.interpreter.as_deref(), place)?
        } else {
            let found = Interpreter::find(self.host_python(), place.runner)?;
            venv::link(place.dir, &found.executable, &found)?;
            found
        };
        let venv = Venv { place };
        self.fill(&venv, &interpreter, root.as_ref())?;
        venv::link(place.dir, &interpreter.executable, &interpreter)?;
        site::add_hook(place.dir)?;

        let mut manifest = Manifest::new(&definition.name, interpreter);
        manifest.packages = venv.packages()?;
        if !definition.npm.packages.is_empty() {
            self.steps.begin(6, msg!("template-step-npm"));
            let npm = Npm::new(place, self.mirror(definition.npm.mirror.as_ref()))?;
            let lock = npm.settle(&definition.npm.packages, &mut self.locks.npm)?;
            manifest.npm_packages = npm.add_to_template(&lock)?;
        }
        manifest.system = match &root {
            Some(root) => System::Own {
                node: root.find_node(place.runner)?,
            },
            None if definition.debian.packages.is_empty() => System::Host,
            None => System::Layered,
        };
        manifest.system.link_host_files(place.dir)?;
        manifest.debian_packages = added.packages;
        manifest.host_needs = added.host_needs;
        manifest.description.clone_from(&definition.description);
        manifest.preload.clone_from(&definition.preload);
        manifest.env.clone_from(&definition.env);
        manifest.startup.clone_from(&definition.startup);
        manifest.fingerprint = Some(self.fingerprint());
        Ok(manifest)
    }

    fn fill(
        &mut self,
        venv: &Venv,
        python: &Interpreter,
        root: Option<&Root>,
    ) -> Result<(), Error> {
        let definition = self.definition;
        let has_packages = !requirements::wanted(definition).is_empty();
        if has_packages {
            self.steps.begin(4, msg!("template-step-pip"));
            self.install(venv, python, root.is_some())?;
        }
        if !definition.preload.is_empty() {
            venv.check_modules(&definition.preload)?;
        }
        self.steps.begin(5, msg!("template-step-finishing"));
        if let (Base::Default, Some(script)) = (definition.base, Recipe::DEFAULT.finish) {
            venv.prepare_fonts(script)?;
            venv.prepare_fonts(ADD_FONTS)?;
        }
        if has_packages {
            venv.compile()?;
        }
        match root {
            Some(root) => venv.compile_library(root.path(), &python.library()),
            None => Ok(()),
        }
    }

    fn install(&mut self, venv: &Venv, python: &Interpreter, in_root: bool) -> Result<(), Error> {
        let settings = self.settings;
        let place = self.place;
        // pip's settings are the host's, and a root filesystem seldom has pip.
        let host = in_root.then(|| Interpreter::find(settings.python.as_deref(), place.runner));
        let pip_python = match host {
            None => python.executable.clone(),
            Some(found) => found.map_or_else(|_| venv.python(), |found| found.executable),
        };
        let mirror = self.mirror(self.definition.python.mirror.as_ref());
        let source = &Source::of_mirror(mirror, &pip_python, place.runner)?;
        let on_fetch = || self.steps.begin(4, msg!("template-step-uv"));
        let uv = &match settings.uv(place, &pip_python, source, on_fetch) {
            // A mirror may hold only this template's packages.
            Err(Error::Step(_)) if self.definition.python.mirror.is_some() => {
                let usual = Source::find(settings.wheel_dir.as_deref(), &pip_python, place.runner)?;
                settings.uv(place, &pip_python, &usual, || ())?
            }
            other => other?,
        };
        let resolver = Resolver {
            venv,
            uv,
            source,
            python_series: python.series(),
        };
        let lock = resolver.settle(self.definition, &mut self.locks.python)?;
        venv.install(uv, source, &lock, &source.fix_for_definition())
    }

    /// Returns why the compiler is missing, unless the definition insists on it.
    fn add_typescript(&self, dir: &Path) -> Result<Option<Error>, Error> {
        if !self.definition.wants_typescript() || Extra::TypeScript.is_installed(dir) {
            return Ok(None);
        }
        self.steps.begin(6, msg!("template-step-typescript"));
        let mirror = self.mirror(self.definition.npm.mirror.as_ref());
        let outcome = Extra::TypeScript.install(Place { dir, ..self.place }, mirror);
        match outcome {
            Err(Error::Cancelled) => Err(Error::Cancelled),
            Err(error) if self.definition.npm.typescript.is_some() => Err(error),
            other => Ok(other.err()),
        }
    }
}
