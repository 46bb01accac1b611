//! Making and removing the host's folders that sandboxes use.

mod removal;

use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub(crate) use self::removal::{remove_tree, unlock};

/// What even an empty file counts for, so that a limit on size also bounds their number.
pub(crate) const BYTES_PER_ENTRY: u64 = 4096;
const MAX_REMOVAL_ATTEMPTS: u32 = 200;

pub(crate) fn create_private_folder(path: &Path) -> std::io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
}

/// Whatever the umask: a sandbox may have another user id.
pub(crate) fn create_readable_folder(path: &Path) -> std::io::Result<()> {
    fs::create_dir(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

/// The same for each folder of `path` that is missing.
pub(crate) fn create_readable_folders(path: &Path) -> std::io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_readable_folders)?;
    create_readable_folder(path)
}

/// Removed when dropped.
pub(crate) struct ScratchFolder(pub PathBuf);

impl ScratchFolder {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// Removes a session's or a volume's folder, however its code has arranged it. Blocks.
pub fn remove_folder(folder: &Path) -> std::io::Result<()> {
    let (Some(parent), Some(name)) = (folder.parent(), folder.file_name()) else {
        return Ok(());
    };
    let remove = || remove_tree(&fs::File::open(parent)?.into(), name);
    // A sweep may be removing it too, and then either can miss what the other has just taken.
    let mut outcome = Ok(());
    for _ in 0..MAX_REMOVAL_ATTEMPTS {
        outcome = remove();
        if folder.symlink_metadata().is_err() {
            return Ok(());
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    outcome
}

/// For calls that take no descriptor, or none that was only resolved.
pub(crate) fn path_of(file: &impl AsRawFd) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}
