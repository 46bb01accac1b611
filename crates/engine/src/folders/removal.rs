//! Removes a tree that hostile code built: any depth, any permissions, and links anywhere.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use fumehood_types::random_token;
use rustix::fs::{AtFlags, Dir, Mode, OFlags, ResolveFlags, chmod, openat2, renameat, unlinkat};
use rustix::io::Errno;

/// Deeper folders are first moved up, so that neither the stack nor descriptors run out.
const MAX_DEPTH: usize = 32;
/// Code that is still running could refill a folder for ever.
const MAX_REMOVALS: usize = 50_000_000;
const SAME_MOUNT: ResolveFlags = ResolveFlags::NO_SYMLINKS.union(ResolveFlags::NO_XDEV);

/// Never enters another mount.
pub(crate) fn remove_tree(parent: &OwnedFd, name: &OsStr) -> io::Result<()> {
    match unlinkat(parent, name, AtFlags::empty()) {
        Err(Errno::ISDIR) => {}
        other => return Ok(other?),
    }
    let top = open_unlocked(parent.as_fd(), name)?;
    let mut removal = Removal {
        top: top.as_fd(),
        moved_up: Vec::new(),
        budget: MAX_REMOVALS,
    };
    removal.empty(top.as_fd(), 0)?;
    while let Some(name) = removal.moved_up.pop() {
        removal.remove(top.as_fd(), &name, 0)?;
    }
    Ok(unlinkat(parent, name, AtFlags::REMOVEDIR)?)
}

struct Removal<'a> {
    top: BorrowedFd<'a>,
    moved_up: Vec<OsString>,
    budget: usize,
}

impl Removal<'_> {
    fn empty(&mut self, folder: BorrowedFd<'_>, depth: usize) -> io::Result<()> {
        for entry in Dir::read_from(folder)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name != "." && name != ".." {
                self.remove(folder, name, depth)?;
            }
        }
        Ok(())
    }

    fn remove(&mut self, parent: BorrowedFd<'_>, name: &OsStr, depth: usize) -> io::Result<()> {
        self.budget = self.budget.checked_sub(1).ok_or(Errno::NOTEMPTY)?;
        match unlinkat(parent, name, AtFlags::empty()) {
            Err(Errno::ISDIR) => {}
            Ok(()) | Err(Errno::NOENT) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
        let folder = open_unlocked(parent, name)?;
        if depth == MAX_DEPTH {
            let new_name = OsString::from(random_token(16));
            renameat(parent, name, self.top, &new_name)?;
            self.moved_up.push(new_name);
            return Ok(());
        }
        self.empty(folder.as_fd(), depth + 1)?;
        Ok(unlinkat(parent, name, AtFlags::REMOVEDIR)?)
    }
}

fn open_unlocked(parent: BorrowedFd<'_>, name: &OsStr) -> io::Result<OwnedFd> {
    unlock(parent, name);
    match openat2(
        parent,
        name,
        OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC,
        Mode::empty(),
        SAME_MOUNT,
    ) {
        Err(Errno::XDEV) => Err(Errno::BUSY.into()),
        opened => Ok(opened?),
    }
}

/// Gives a folder's owner back their permissions. It goes through a descriptor, because a name
/// could have become a link by now.
pub(crate) fn unlock(parent: BorrowedFd<'_>, name: &OsStr) {
    if let Ok(folder) = openat2(
        parent,
        name,
        OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
        Mode::empty(),
        SAME_MOUNT,
    ) {
        let _ = chmod(super::path_of(&folder), Mode::from_raw_mode(0o755));
    }
}

#[cfg(test)]
mod tests {
    use rustix::fs::{fchmod, mkdirat, openat, symlinkat};

    use super::*;

    #[test]
    fn a_deep_locked_tree_goes_and_what_it_links_to_stays() {
        let scratch = tempfile::tempdir().unwrap();
        let canary = scratch.path().join("outside/canary");
        std::fs::create_dir_all(&canary).unwrap();
        let parent = OwnedFd::from(std::fs::File::open(scratch.path()).unwrap());
        let mut folder = parent.try_clone().unwrap();
        for level in 0..3000 {
            mkdirat(&folder, "deep", Mode::RWXU).unwrap();
            let inner = openat(&folder, "deep", OFlags::RDONLY, Mode::empty()).unwrap();
            symlinkat(canary.parent().unwrap(), &inner, "link").unwrap();
            if level > 0 {
                fchmod(&folder, Mode::empty()).unwrap();
            }
            folder = inner;
        }

        remove_tree(&parent, "deep".as_ref()).unwrap();

        assert!(canary.exists() && !scratch.path().join("deep").exists());
    }
}
