//! Opens paths in a folder without following a link out of it.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags, ResolveFlags, chmod, fstat, openat2};
use rustix::io::Errno;

pub(crate) fn open(root: &File, path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
    let mode = if flags.contains(OFlags::CREATE) {
        Mode::RUSR | Mode::WUSR
    } else {
        Mode::empty()
    };
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    openat2(root, path, flags | OFlags::CLOEXEC, mode, resolve)
}

/// For reading, even if its owner has locked it. `None` if it is gone, or now of another type.
pub(crate) fn open_if_still(root: &File, path: &Path, kind: FileType) -> io::Result<Option<File>> {
    // By its path alone at first, since opening a pipe would disturb whoever writes to it.
    let found = match open(root, path, OFlags::PATH) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
        opened => opened?,
    };
    let mode = fstat(&found)?.st_mode;
    if FileType::from_raw_mode(mode) != kind {
        return Ok(None);
    }
    let again = format!("/proc/self/fd/{}", found.as_raw_fd());
    let mode = Mode::from_raw_mode(mode);
    if kind == FileType::Directory && !mode.contains(Mode::RUSR | Mode::XUSR) {
        // It stays unlocked, as it does once the workspace has been measured.
        chmod(&again, mode | Mode::RUSR | Mode::XUSR)?;
    }
    match File::open(&again) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            chmod(&again, mode | Mode::RUSR)?;
            let opened = File::open(&again);
            chmod(&again, mode)?;
            opened.map(Some)
        }
        opened => opened.map(Some),
    }
}
