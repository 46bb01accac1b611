//! Project quotas: a size limit on one folder that the file system itself enforces.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::sys;

/// Keeps our ids apart from those that an administrator assigns, which count up from 1.
const OWN_RANGE: u64 = 0x4000_0000;

/// Whether this process can limit folders on the file system of `folder`. That takes root, and
/// XFS or ext4 mounted with `prjquota`.
pub fn can_limit_folders(folder: &Path) -> bool {
    // Reading another project's quota takes the same privilege as setting one.
    File::open(folder).is_ok_and(|folder| {
        sys::quota::is_enforced(folder.as_fd()) && sys::quota::may_manage(folder.as_fd())
    })
}

/// Limits what is created in `folder` from now on. No process in a user namespace can take a
/// file out of its project.
pub fn limit_folder(folder: &Path, bytes: u64, files: u64) -> io::Result<()> {
    let folder = File::open(folder)?;
    let inode = folder.metadata()?.ino();
    let project = u32::try_from(OWN_RANGE + inode % (u64::from(u32::MAX) - OWN_RANGE))
        .map_err(io::Error::other)?;
    sys::quota::set_limits(folder.as_fd(), project, bytes, files)?;
    sys::quota::assign_project(folder.as_fd(), project)
}
