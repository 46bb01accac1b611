//! Folders that belong to one running instance. The owner holds a lock on its folder, and the
//! kernel releases that however the owner ends, so an unlocked folder is safe to sweep.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const PREFIX: &str = "fumehood-";

/// Removes a folder and what is in it.
pub type Remove = fn(&Path) -> io::Result<()>;

#[derive(Debug)]
pub struct ClaimedDir {
    path: PathBuf,
    remove: Remove,
    _lock: File,
}

impl ClaimedDir {
    /// Sweeps what dead instances left in `parent`, then makes a folder for this one.
    pub fn claim(parent: &Path, instance: &str, remove: Remove) -> io::Result<Self> {
        sweep(parent, remove)?;
        let path = parent.join(format!("{PREFIX}{instance}"));
        loop {
            fs::create_dir(&path)?;
            let locked = File::open(&path).and_then(|folder| folder.lock().map(|()| folder));
            // Another instance may sweep the folder in the moment before it is locked.
            if path.exists() {
                return Ok(Self {
                    path,
                    remove,
                    _lock: locked?,
                });
            }
        }
    }

    /// Whether the instance that claimed a folder in `parent` is still running.
    pub fn is_held(parent: &Path, instance: &str) -> bool {
        File::open(parent.join(format!("{PREFIX}{instance}")))
            .is_ok_and(|folder| folder.try_lock_shared().is_err())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ClaimedDir {
    fn drop(&mut self) {
        let _ = (self.remove)(&self.path);
    }
}

fn sweep(parent: &Path, remove: Remove) -> io::Result<()> {
    for entry in fs::read_dir(parent)?.flatten() {
        let name = entry.file_name();
        // Only names that an instance would choose: `fumehood-1.scope` is someone else's.
        let is_ours = name
            .to_str()
            .and_then(|name| name.strip_prefix(PREFIX))
            .is_some_and(is_instance_name);
        if is_ours
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock_shared().is_ok()
        {
            // It may belong to another user; then it is theirs to sweep.
            let _ = remove(&entry.path());
        }
    }
    Ok(())
}

const INSTANCE_LENGTH: usize = 12;

/// A name for this run of the program, to claim folders under.
pub fn new_instance_name() -> String {
    fumehood_types::random_token(INSTANCE_LENGTH)
}

fn is_instance_name(name: &str) -> bool {
    name.len() == INSTANCE_LENGTH && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_folders_of_dead_owners_are_swept() {
        let parent = tempfile::tempdir().unwrap();
        let claim = || {
            ClaimedDir::claim(parent.path(), &new_instance_name(), |path| {
                fs::remove_dir_all(path)
            })
            .unwrap()
        };
        let live = claim();
        let dead = parent
            .path()
            .join(format!("{PREFIX}{}", new_instance_name()));
        let foreign = parent.path().join("fumehood-web.service");
        fs::create_dir_all(dead.join("leftover")).unwrap();
        fs::create_dir(&foreign).unwrap();

        let newcomer = claim();

        assert!(live.path().exists() && foreign.exists() && !dead.exists());
        let path = newcomer.path().to_owned();
        drop(newcomer);
        assert!(!path.exists());
    }
}
