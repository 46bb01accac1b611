//! The templates whose recipes are in the binary. Each is built when it is first needed.

use std::sync::atomic::AtomicBool;

use fumehood_types::msg;

use crate::build::{Place, Steps};
use crate::cache::Cache;
use crate::definition::Mirror;
use crate::index::Source;
use crate::interpreter::Interpreter;
use crate::manifest::Manifest;
use crate::recipe::Recipe;
use crate::runner::Runner;
use crate::venv::Venv;
use crate::{Error, Extra, Progress, Template, Templates, folder, site};

const STEPS: u32 = 6;

impl Templates {
    /// Returns the default template, building it first if need be. Where there is npm, it tries
    /// once to add each [`Extra`], and does without if that fails.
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
        for extra in Extra::ALL {
            if extra.is_worth_trying(&template.dir)
                && let Err(Error::Cancelled) = self.add_extra(&template, extra, progress, cancel)
            {
                return Err(Error::Cancelled);
            }
        }
        Ok(template)
    }

    /// Adds `extra` to the default template if it is missing, even if an earlier attempt failed.
    /// Running sandboxes see it at once. After an error the template is still usable.
    pub fn add_extra(
        &self,
        template: &Template,
        extra: Extra,
        progress: &dyn Fn(Progress),
        cancel: &AtomicBool,
    ) -> Result<(), Error> {
        if extra.is_installed(&template.dir) {
            return Ok(());
        }
        let steps = steps(&template.name, progress);
        let cache = Cache::new(&self.cache_dir)?;
        let lock = cache.lock(cancel, || steps.waiting())?;
        if extra.is_installed(&template.dir) {
            return Ok(());
        }
        steps.begin(STEPS, extra.step());
        let staging = cache.staging(&lock)?;
        let place = Place {
            dir: &template.dir,
            scratch: staging.path(),
            runner: Runner::new(cancel).with_lock(&lock),
        };
        extra.install(place, Mirror::choose(None, self.wheel_dir.as_deref()))
    }

    /// Starts no process, unless `python` is a launcher that the build did not go through.
    pub(crate) fn find_built_in(&self, recipe: &Recipe) -> Result<Option<Template>, Error> {
        let cache = Cache::new(&self.cache_dir)?;
        let place = cache.place_of(recipe);
        let Some((manifest, lease)) = cache.open(&place)? else {
            let damaged = place
                .exists()
                .then(|| Error::unusable(recipe.name, msg!("template-damaged")));
            return damaged.map_or(Ok(None), Err);
        };
        let template = manifest.into_template(lease).intact(self.depth)?;
        if !template.interpreter.is_unchanged() {
            return Err(Error::unusable(
                recipe.name,
                msg!("template-python-updated"),
            ));
        }
        let suits = template.interpreter.suits(self.python.as_deref())?;
        Ok(suits.then_some(template))
    }

    fn ensure(
        &self,
        recipe: &Recipe,
        progress: &dyn Fn(Progress),
        cancel: &AtomicBool,
    ) -> Result<Template, Error> {
        let cache = Cache::new(&self.cache_dir)?;
        let steps = steps(recipe.name, progress);
        match self.find_built_in(recipe) {
            Ok(Some(template)) => {
                cache.sweep_if_idle();
                return Ok(template);
            }
            Ok(None) => {}
            Err(Error::Unusable { reason, .. }) => {
                steps.begin(0, msg!("template-step-rebuilding", reason));
            }
            Err(error) => return Err(error),
        }
        let lock = cache.lock(cancel, || steps.waiting())?;
        cache.sweep(&lock);
        if let Ok(Some(template)) = self.find_built_in(recipe) {
            return Ok(template);
        }

        let staging = cache.staging(&lock)?;
        let place = Place {
            dir: &staging.path().join("template"),
            scratch: staging.path(),
            runner: Runner::new(cancel).with_lock(&lock),
        };
        let manifest = self.follow(recipe, place, steps)?;
        place.runner.check_cancelled()?;
        cache.publish(&lock, staging, manifest)
    }

    fn follow(&self, recipe: &Recipe, place: Place, steps: Steps) -> Result<Manifest, Error> {
        steps.begin(1, msg!("template-step-tools"));
        let interpreter = Interpreter::find(self.python.as_deref(), place.runner)?;
        let base = &interpreter.executable;
        let version = &interpreter.version;
        let source = Source::find(self.wheel_dir.as_deref(), base, place.runner)?;
        let uv = self.uv(place, base, &source, || {
            steps.begin(1, msg!("template-step-uv"));
        })?;

        steps.begin(2, msg!("template-step-environment", version));
        let venv = Venv { place };
        venv.create_with(&uv, &interpreter)?;
        let mut manifest = Manifest::new(recipe.name, interpreter);
        steps.begin(3, msg!("template-step-packages"));
        venv.install(&uv, &source, recipe.python_lock, &source.fix())?;
        if let Some(script) = recipe.finish {
            steps.begin(4, msg!("template-step-fonts"));
            venv.prepare_fonts(script)?;
        }
        steps.begin(5, msg!("template-step-bytecode"));
        venv.compile()?;

        steps.begin(6, msg!("template-step-saving"));
        manifest.packages = venv.packages()?;
        site::add_hook(place.dir)?;
        folder::make_readable(place.dir)?;
        Ok(manifest)
    }
}

fn steps<'a>(template: &'a str, report: &'a dyn Fn(Progress)) -> Steps<'a> {
    Steps {
        template,
        count: STEPS,
        report,
    }
}
