//! From a path to a descriptor, without leaving the workspace.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use fumehood_types::msg;
use rustix::fs::{Mode, OFlags, ResolveFlags, mkdirat, openat2};
use rustix::io::Errno;

/// Follows a link only while it stays beneath the workspace.
pub(super) fn open(root: &OwnedFd, path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    let path = Path::new(".").join(path);
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_MAGICLINKS;
    // The kernel asks for a retry when a rename anywhere races with a `..` in a link.
    let mut attempts = std::iter::repeat_with(|| {
        openat2(root, &path, flags | OFlags::CLOEXEC, Mode::empty(), resolve)
    })
    .take(100);
    Ok(attempts
        .find(|opened| !matches!(opened, Err(Errno::AGAIN)))
        .unwrap_or(Err(Errno::AGAIN))?)
}

/// The kernel protects a mount point only from those in its own mount namespace.
pub(super) fn refuse_mount(folder: &OwnedFd, name: &OsStr) -> io::Result<()> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    match openat2(folder, name, flags, Mode::empty(), ResolveFlags::NO_XDEV) {
        Err(Errno::XDEV) => Err(Errno::BUSY.into()),
        _ => Ok(()),
    }
}

pub(super) fn open_folder(root: &OwnedFd, path: &Path) -> io::Result<OwnedFd> {
    open(root, path, OFlags::PATH | OFlags::DIRECTORY)
}

pub(crate) fn create_folders(root: &OwnedFd, path: &Path) -> io::Result<OwnedFd> {
    let mut folder = open_folder(root, Path::new(""))?;
    let mut reached = PathBuf::new();
    for name in path {
        match mkdirat(&folder, name, Mode::from_raw_mode(0o755)) {
            Ok(()) | Err(Errno::EXIST) => reached.push(name),
            Err(error) => return Err(error.into()),
        }
        folder = open_folder(root, &reached)?;
    }
    Ok(folder)
}

pub(super) fn parent_of<'a>(
    root: &OwnedFd,
    path: &'a Path,
    create: bool,
) -> io::Result<(OwnedFd, &'a OsStr)> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(super::invalid(msg!("sandbox-workspace-itself")));
    };
    let reach = if create { create_folders } else { open_folder };
    Ok((reach(root, parent)?, name))
}
