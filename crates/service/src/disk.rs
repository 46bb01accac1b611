//! Work on this machine's disk.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use fumehood_types::random_token;

/// A folder that is removed, off the async threads, when dropped.
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    pub fn within(parent: &Path) -> io::Result<Self> {
        let path = parent.join(format!("folder-{}", random_token(16)));
        create_readable(&path).map(|()| Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(move || fumehood_engine::remove_folder(&path));
        }
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

pub(crate) async fn remove_folder(folder: PathBuf) -> io::Result<()> {
    blocking(move || fumehood_engine::remove_folder(&folder)).await
}

/// Whatever the umask, since a sandbox may have another user id. The folder may exist.
pub(crate) fn create_readable(folder: &Path) -> io::Result<()> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        created => {
            created.and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o755)))
        }
    }
}

/// Also creates the folders above it, which keep the machine's other users out.
pub(crate) fn create_readable_in_private(folder: &Path) -> io::Result<()> {
    if let Some(parent) = folder.parent() {
        let mut private = fs::DirBuilder::new();
        private.recursive(true).mode(0o700).create(parent)?;
    }
    create_readable(folder)
}

/// Removed when dropped, unless the store has taken it.
pub(crate) struct ScratchFile(PathBuf);

impl ScratchFile {
    pub fn create(folder: &Path) -> io::Result<(Self, File)> {
        let path = folder.join(random_token(16));
        let file = File::create_new(&path)?;
        Ok((Self(path), file))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}
