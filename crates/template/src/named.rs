//! Finds, lists and removes templates by name.

use std::fs;
use std::io::ErrorKind;
use std::sync::atomic::AtomicBool;

use fumehood_types::{err, msg};

use crate::cache::Cache;
use crate::definition::check_name;
use crate::error::{Error, InCache};
use crate::recipe::Recipe;
use crate::{Template, Templates, origin};

pub struct Listed {
    pub name: String,
    /// Or why it cannot run.
    pub template: Result<Template, Error>,
}

impl Templates {
    /// The current build of a template, if there is one. Any text may be given as the name.
    pub fn find_named(&self, name: &str) -> Result<Option<Template>, Error> {
        if let Some(recipe) = Recipe::named(name) {
            return self.find_built_in(recipe);
        }
        if check_name(name).is_err() {
            return Ok(None);
        }
        let cache = Cache::new(&self.cache_dir)?;
        let link = cache.link_of(name);
        let Some((manifest, lease)) = cache.open(&link)? else {
            let damaged = link
                .is_symlink()
                .then(|| Error::unusable(name, msg!("template-damaged")));
            return damaged.map_or(Ok(None), Err);
        };
        manifest.into_template(lease).intact(self.depth).map(Some)
    }

    /// Each built template: the built-in ones, then the others by name.
    pub fn list(&self) -> Result<Vec<Listed>, Error> {
        let built_in = Recipe::ALL.iter().map(|recipe| recipe.name.to_owned());
        let names = built_in.chain(Cache::new(&self.cache_dir)?.names());
        let found = names.filter_map(|name| {
            let template = self.find_named(&name).transpose()?;
            Some(Listed { name, template })
        });
        Ok(found.collect())
    }

    /// Nothing new starts in the template. Returns whether its files have to stay for now,
    /// because something still uses them.
    pub fn remove(
        &self,
        name: &str,
        on_wait: impl FnOnce(),
        cancel: &AtomicBool,
    ) -> Result<bool, Error> {
        if check_name(name).is_err() {
            return Err(Error::unknown(name));
        }
        let cache = Cache::new(&self.cache_dir)?;
        let lock = cache.lock(cancel, on_wait)?;
        if let Some(recipe) = Recipe::named(name) {
            let place = cache.place_of(recipe);
            if !place.exists() {
                return Err(Error::unknown(name));
            }
            if !cache.discard(&lock, &place) {
                return err!(Other, "template-in-use", name);
            }
            cache.sweep_other_versions(recipe, &lock);
            return Ok(false);
        }
        let link = cache.link_of(name);
        let build = link.canonicalize();
        match fs::remove_file(&link) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(Error::unknown(name));
            }
            other => other.in_cache("remove", &link)?,
        }
        origin::forget(&cache, name)?;
        cache.sweep(&lock);
        Ok(build.is_ok_and(|build| build.exists()))
    }

    /// Removes what other versions of Fumehood built and do not use now, unless a build is
    /// running. An ordinary start leaves those, so that two versions can take turns.
    pub fn remove_other_versions(&self) {
        if let Ok(cache) = Cache::new(&self.cache_dir)
            && let Ok(Some(lock)) = cache.try_lock()
        {
            for recipe in Recipe::ALL {
                cache.sweep_other_versions(recipe, &lock);
            }
        }
    }
}
