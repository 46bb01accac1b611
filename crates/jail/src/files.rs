//! A container's files, from outside. The code inside is hostile, so no path follows a link.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, fstatvfs, mkdirat, openat2, readlinkat,
    statat, symlinkat, unlinkat,
};

use crate::Identity;

pub struct ContainerFiles {
    root: OwnedFd,
    scratch: OwnedFd,
    identity: Identity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    Link,
    /// A FIFO, socket or device.
    Special,
}

impl EntryKind {
    pub fn of(mode: u32) -> Self {
        match FileType::from_raw_mode(mode) {
            FileType::RegularFile => Self::File,
            FileType::Directory => Self::Folder,
            FileType::Symlink => Self::Link,
            _ => Self::Special,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: OsString,
    pub kind: EntryKind,
    pub size: u64,
    /// Differs whenever the entry was changed or replaced.
    pub version: [u64; 4],
}

impl ContainerFiles {
    pub(crate) fn new(root: OwnedFd, scratch: OwnedFd, identity: Identity) -> Self {
        Self {
            root,
            scratch,
            identity,
        }
    }

    pub fn identity(&self) -> Identity {
        self.identity
    }

    /// Opens an absolute path of the container.
    pub(crate) fn open(&self, path: impl AsRef<Path>, flags: OFlags) -> io::Result<OwnedFd> {
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        Ok(openat2(
            &self.root,
            path.as_ref(),
            flags | OFlags::CLOEXEC,
            Mode::empty(),
            resolve,
        )?)
    }

    pub fn open_folder(&self, path: &str) -> io::Result<OwnedFd> {
        self.open(path, OFlags::PATH | OFlags::DIRECTORY)
    }

    /// Opens a regular file for reading. Never blocks on a FIFO that took its place.
    pub fn open_file(&self, path: &Path) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = File::from(self.open(path, flags)?);
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::other("not a regular file"))
        }
    }

    /// At most `limit` entries of a folder, in no order.
    pub fn list(&self, path: &Path, limit: usize) -> io::Result<Vec<Entry>> {
        let mut folder = Dir::new(self.open(path, OFlags::RDONLY | OFlags::DIRECTORY)?)?;
        let mut entries = Vec::new();
        while entries.len() < limit
            && let Some(entry) = folder.read().transpose()?
        {
            let name = entry.file_name();
            if name == c"." || name == c".." {
                continue;
            }
            // An entry may vanish between the listing and this look.
            let Ok(status) = statat(folder.fd()?, name, AtFlags::SYMLINK_NOFOLLOW) else {
                continue;
            };
            entries.push(Entry {
                name: OsString::from_vec(name.to_bytes().to_vec()),
                kind: EntryKind::of(status.st_mode),
                size: status.st_size.cast_unsigned(),
                version: [
                    status.st_ino,
                    status.st_size.cast_unsigned(),
                    status.st_ctime.cast_unsigned(),
                    status.st_ctime_nsec,
                ],
            });
        }
        Ok(entries)
    }

    pub fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        let link = self.open(path, OFlags::PATH | OFlags::NOFOLLOW)?;
        Ok(OsString::from_vec(readlinkat(link, "", Vec::new())?.into_bytes()).into())
    }

    pub fn create_folder(&self, parent: &str, name: &str) -> io::Result<()> {
        let parent = self.open_folder(parent)?;
        Ok(self
            .identity
            .act(|| mkdirat(parent, name, Mode::from_raw_mode(0o755)))?)
    }

    pub fn create_link(&self, parent: &str, name: &str, target: &str) -> io::Result<()> {
        let parent = self.open_folder(parent)?;
        Ok(self.identity.act(|| symlinkat(target, parent, name))?)
    }

    pub fn remove_file(&self, parent: &str, name: &str) -> io::Result<()> {
        let parent = self.open_folder(parent)?;
        Ok(self
            .identity
            .act(|| unlinkat(parent, name, AtFlags::empty()))?)
    }

    /// How much the in-memory file system holds.
    pub fn scratch_bytes(&self) -> io::Result<u64> {
        let status = fstatvfs(&self.scratch)?;
        Ok((status.f_blocks - status.f_bfree) * status.f_frsize)
    }
}
