//! Folders, with modes that do not depend on the umask: a sandbox may run as another user.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fumehood_types::msg;
use walkdir::WalkDir;

use crate::error::{Error, InCache, OnFile};

/// Creates `dir` and its missing parents. Folders that exist keep their modes.
pub(crate) fn create_readable(dir: &Path) -> Result<(), Error> {
    let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.exists()).collect();
    for dir in missing.into_iter().rev() {
        match fs::create_dir(dir) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
            other => other.in_cache("create", dir)?,
        }
        set_mode(dir, 0o755)?;
    }
    Ok(())
}

/// Lets everyone read all of `root`, and only its owner write.
pub(crate) fn make_readable(root: &Path) -> Result<(), Error> {
    for entry in WalkDir::new(root) {
        let entry = entry.in_cache("list", root)?;
        // Changing a link's mode would change its target: the host's interpreter.
        if entry.path_is_symlink() {
            continue;
        }
        let file = entry.metadata().in_cache("read", entry.path())?;
        let executable = file.is_dir() || file.permissions().mode() & 0o100 != 0;
        set_mode(entry.path(), if executable { 0o755 } else { 0o644 })?;
    }
    Ok(())
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> Result<(), Error> {
    fs::set_permissions(path, Permissions::from_mode(mode))
        .in_cache(msg!("template-set-mode"), path)
}

/// The absolute paths of the files in an operator's folder that end in `.extension`.
pub(crate) fn files_in(dir: &Path, extension: &str) -> Result<Vec<PathBuf>, Error> {
    let entries = dir.canonicalize().and_then(fs::read_dir);
    let entries = entries
        .on_file(msg!("template-read-folder"), dir)?
        .flatten();
    let paths = entries.map(|entry| entry.path());
    Ok(paths
        .filter(|path| path.extension() == Some(extension.as_ref()))
        .collect())
}
