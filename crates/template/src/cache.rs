//! The cache's `templates` folder: its lock, its leftovers and the rename that publishes.
//!
//! A built-in template is a folder `NAME-HASH`. Any other is a link `named/NAME` to a folder in
//! `builds`, where superseded builds also wait until nobody holds a lease on them.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use fumehood_types::{msg, random_token};
use tempfile::TempDir;

use crate::error::{Error, InCache};
use crate::lease::{self, Lease};
use crate::manifest::Manifest;
use crate::recipe::Recipe;
use crate::{Template, folder, inventory};

const LOCK_FILE: &str = ".lock";
const BUILDS: &str = "builds";
const NAMED: &str = "named";
const ORIGINS: &str = "origins";
const STAGING_PREFIX: &str = ".build-";
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub(crate) struct Cache {
    dir: PathBuf,
}

/// The right to change the cache. The kernel takes it back when its last holder exits.
pub(crate) struct Lock(File);

impl Lock {
    pub fn share(&self) -> io::Result<File> {
        self.0.try_clone()
    }
}

impl Cache {
    pub fn new(cache_dir: &Path) -> Result<Self, Error> {
        let dir = std::path::absolute(cache_dir.join("templates"));
        Ok(Self {
            dir: dir.in_cache("resolve", cache_dir)?,
        })
    }

    pub fn place_of(&self, recipe: &Recipe) -> PathBuf {
        self.dir.join(recipe.folder_name())
    }

    pub fn link_of(&self, name: &str) -> PathBuf {
        self.dir.join(NAMED).join(name)
    }

    pub fn origin_of(&self, name: &str) -> PathBuf {
        self.dir.join(ORIGINS).join(name)
    }

    pub fn names(&self) -> Vec<String> {
        let links = entries(&self.dir.join(NAMED));
        links.iter().map(|link| name_of(link).to_owned()).collect()
    }

    /// The build at `place`, which is then kept for as long as the lease is.
    pub fn open(&self, place: &Path) -> Result<Option<(Manifest, Lease)>, Error> {
        let Some(lease) = Lease::take(self, place).in_cache("open", place)? else {
            return Ok(None);
        };
        Ok(Manifest::read(lease.dir())?.map(|manifest| (manifest, lease)))
    }

    /// Takes the lock, calling `on_wait` first if another process has it.
    pub fn lock(&self, cancel: &AtomicBool, on_wait: impl FnOnce()) -> Result<Lock, Error> {
        folder::create_readable(&self.dir)?;
        let mut on_wait = Some(on_wait);
        while !cancel.load(Ordering::Relaxed) {
            if let Some(lock) = self.try_lock()? {
                return Ok(lock);
            }
            if let Some(announce) = on_wait.take() {
                announce();
            }
            sleep(POLL_INTERVAL);
        }
        Err(Error::Cancelled)
    }

    pub fn try_lock(&self) -> Result<Option<Lock>, Error> {
        let path = self.dir.join(LOCK_FILE);
        let mut options = File::options();
        options.read(true).append(true).create(true);
        let file = options.open(&path).in_cache("write", &path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).in_cache("lock", &path),
        }
    }

    /// Removes what killed builds left, and superseded builds that nobody uses. One that resists
    /// costs only space, so is no error.
    pub fn sweep(&self, lock: &Lock) {
        for build in self.superseded() {
            self.discard(lock, &build);
        }
        for leftover in self.staging_folders() {
            let _ = fs::remove_dir_all(leftover);
        }
    }

    /// Sweeps unless a build is running or the cache is read-only.
    pub fn sweep_if_idle(&self) {
        if !(self.staging_folders().is_empty() && self.superseded().is_empty())
            && let Ok(Some(lock)) = self.try_lock()
        {
            self.sweep(&lock);
        }
    }

    /// Also removes what other versions of Fumehood built from `recipe`, and do not use now.
    pub fn sweep_other_versions(&self, recipe: &Recipe, lock: &Lock) {
        for build in entries(&self.dir) {
            if recipe.supersedes(name_of(&build)) {
                self.discard(lock, &build);
            }
        }
        self.sweep(lock);
    }

    /// Leaves `build` for the next sweep, unless it is in use. Says whether it did.
    pub fn discard(&self, _: &Lock, build: &Path) -> bool {
        let bin = self.dir.join(STAGING_PREFIX.to_owned() + &random_token(8));
        lease::exclude(build).is_some_and(|_excluded| fs::rename(build, bin).is_ok())
    }

    fn superseded(&self) -> Vec<PathBuf> {
        let links = entries(&self.dir.join(NAMED));
        let current: Vec<_> = links.iter().flat_map(fs::read_link).collect();
        let mut builds = entries(&self.dir.join(BUILDS));
        builds.retain(|build| current.iter().all(|used| name_of(used) != name_of(build)));
        builds
    }

    fn staging_folders(&self) -> Vec<PathBuf> {
        let mut folders = entries(&self.dir);
        folders.retain(|folder| name_of(folder).starts_with(STAGING_PREFIX));
        folders
    }

    pub fn staging(&self, _: &Lock) -> Result<TempDir, Error> {
        TempDir::with_prefix_in(STAGING_PREFIX, &self.dir)
            .in_cache(msg!("template-write-to"), &self.dir)
    }

    /// Makes the folder `template` of `staging` the current build of the manifest's template.
    pub fn publish(
        &self,
        lock: &Lock,
        staging: TempDir,
        manifest: Manifest,
    ) -> Result<Template, Error> {
        let built = staging.path().join("template");
        inventory::write(&built)?;
        manifest.write(&built)?;
        // Otherwise a power cut could keep the rename and lose the files.
        let handle = File::open(&self.dir).in_cache("open", &self.dir)?;
        rustix::fs::syncfs(&handle).in_cache("sync", &self.dir)?;

        let recipe = Recipe::named(&manifest.name);
        let place = recipe.map_or_else(|| self.link_of(&manifest.name), |it| self.place_of(it));
        if recipe.is_none() {
            let target = self.move_to_builds(&built, &manifest.name)?;
            symlink(target, &built).in_cache("create", &built)?;
            folder::create_readable(&self.dir.join(NAMED))?;
        } else if place.symlink_metadata().is_ok() {
            self.move_to_builds(&place, &manifest.name)?;
        }
        fs::rename(&built, &place).in_cache("create", &place)?;
        let parent = File::open(place.parent().unwrap_or(&self.dir));
        let synced = parent.and_then(|parent| parent.sync_all());
        synced.in_cache("sync", &self.dir)?;

        drop(staging);
        match recipe {
            Some(recipe) => self.sweep_other_versions(recipe, lock),
            None => self.sweep(lock),
        }
        let lease = Lease::take(self, &place).and_then(|it| it.ok_or(ErrorKind::NotFound.into()));
        Ok(manifest.into_template(lease.in_cache("open", &place)?))
    }

    /// Moves `folder` into `builds`, and returns the way there from `named`.
    fn move_to_builds(&self, folder: &Path, name: &str) -> Result<PathBuf, Error> {
        folder::create_readable(&self.dir.join(BUILDS))?;
        let relative = Path::new(BUILDS).join(format!("{name}-{}", random_token(12)));
        fs::rename(folder, self.dir.join(&relative)).in_cache("move", folder)?;
        Ok(Path::new("..").join(relative))
    }
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn name_of(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or("")
}
