//! A session's files, for its owner. Every path is resolved by the kernel beneath `/workspace`,
//! with the sandbox's own permissions, so no link or race leads anywhere else.

mod attributes;
mod resolve;
mod watch;

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use fumehood_types::{Message, Timestamp, msg, random_token};
use rustix::fs::{
    AtFlags, Dir, Mode, OFlags, RenameFlags, chmod, fchmod, openat, readlinkat, renameat,
    renameat_with, statat, unlinkat,
};
use rustix::io::Errno;

pub(crate) use self::resolve::create_folders;
use self::resolve::{open, open_folder, parent_of, refuse_mount};
pub use self::watch::{Change, ChangeKind, Watcher};
use super::Shared;
use crate::backend::EntryKind;
use crate::folders::{path_of, remove_tree};
use crate::layout::WORKSPACE;

const MAX_PATH_BYTES: usize = 4000;

/// Every method blocks. A path that leads outside fails with `CrossesDevices`.
#[derive(Clone)]
pub struct Workspace {
    session: Arc<Shared>,
    /// The folder that no path leaves.
    root: &'static str,
}

#[derive(Clone, Debug)]
pub struct Stat {
    /// Relative to the workspace.
    pub path: PathBuf,
    pub kind: EntryKind,
    pub size: u64,
    pub mode: u32,
    pub modified: Timestamp,
    pub link_target: Option<String>,
}

/// A file being written under a temporary name. Dropping it leaves things as they were.
pub struct Draft {
    workspace: Workspace,
    folder: OwnedFd,
    temporary: String,
    path: PathBuf,
    /// How many bytes the workspace has room for.
    pub room: u64,
}

impl Workspace {
    pub(super) fn new(session: Arc<Shared>, root: &'static str) -> Self {
        Self { session, root }
    }

    /// Accepts a path relative to the workspace, or an absolute one in it. Empty is its root.
    pub fn parse_path(text: &str) -> io::Result<PathBuf> {
        if text.len() > MAX_PATH_BYTES || text.contains('\0') {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let parts = Path::new(text)
            .strip_prefix(WORKSPACE)
            .unwrap_or(Path::new(text))
            .components();
        parts
            .filter(|part| *part != Component::CurDir)
            .map(|part| {
                if let Component::Normal(name) = part {
                    Ok(name)
                } else {
                    Err(Errno::XDEV.into())
                }
            })
            .collect()
    }

    fn act<T>(&self, action: impl FnOnce(&OwnedFd) -> io::Result<T>) -> io::Result<T> {
        let files = self.session.sandbox.files();
        let root = files.open_folder(self.root)?;
        files.identity().act(|| action(&root))
    }

    /// `None` when over the limit. `/tmp` is bounded by its own file system.
    fn room(&self) -> Option<u64> {
        if self.root == "/tmp" {
            return Some(u64::MAX);
        }
        self.limit()
            .checked_sub(self.session.meter.workspace_bytes())
    }

    fn limit(&self) -> u64 {
        self.session.spec.limits.workspace_bytes()
    }

    fn change<T>(&self, action: impl FnOnce(&OwnedFd) -> io::Result<T>) -> io::Result<T> {
        let changed = self.act(action);
        self.session.note_change();
        changed
    }

    /// Describes a link itself, not what it points to.
    pub fn stat(&self, path: &Path) -> io::Result<Stat> {
        self.act(|root| {
            let folder = open_folder(root, path.parent().unwrap_or(path))?;
            describe(&folder, path.file_name().unwrap_or(".".as_ref()), path)
        })
    }

    /// Up to `limit` entries, `depth` levels down, and whether there are more.
    pub fn list(&self, path: &Path, depth: usize, limit: usize) -> io::Result<(Vec<Stat>, bool)> {
        self.act(|root| {
            let mut found = Vec::new();
            let mut folders = VecDeque::from([(path.to_owned(), 1)]);
            while found.len() <= limit
                && let Some((path, level)) = folders.pop_front()
            {
                let folder = match open(root, &path, OFlags::RDONLY | OFlags::DIRECTORY) {
                    Err(_) if level > 1 => continue,
                    opened => opened?,
                };
                let names = Dir::read_from(&folder)?
                    .map_while(Result::ok)
                    .map(|entry| OsStr::from_bytes(entry.file_name().to_bytes()).to_owned());
                for name in names
                    .filter(|name| name != "." && name != "..")
                    .take(limit + 1 - found.len())
                {
                    let Ok(stat) = describe(&folder, &name, &path.join(&name)) else {
                        continue;
                    };
                    if stat.kind == EntryKind::Folder && level < depth {
                        folders.push_back((stat.path.clone(), level + 1));
                    }
                    found.push(stat);
                }
            }
            let has_more = found.len() > limit;
            found.truncate(limit);
            found.sort_by(|first, second| first.path.cmp(&second.path));
            Ok((found, has_more))
        })
    }

    /// A regular file and its size.
    pub fn read(&self, path: &Path) -> io::Result<(File, u64)> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = File::from(self.act(|root| open(root, path, flags))?);
        match file.metadata()? {
            found if found.is_file() => Ok((file, found.len())),
            found if found.is_dir() => Err(Errno::ISDIR.into()),
            _ => Err(invalid(msg!("sandbox-not-regular"))),
        }
    }

    /// Starts writing a file, creating the folders above it.
    pub fn draft(&self, path: &Path) -> io::Result<(Draft, File)> {
        let room = self.room().unwrap_or(0);
        let temporary = format!(".upload-{}", random_token(12));
        self.change(|root| {
            let (folder, name) = parent_of(root, path, true)?;
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let file = openat(&folder, &temporary, flags, Mode::RUSR | Mode::WUSR)?;
            // A script that is replaced stays executable.
            let replaced = describe(&folder, name, path)
                .ok()
                .filter(|old| old.kind == EntryKind::File);
            let mode = replaced.as_ref().map_or(0o644, |old| old.mode & 0o777);
            fchmod(&file, Mode::from_raw_mode(mode))?;
            let room = room
                .saturating_add(replaced.map_or(0, |old| old.size))
                .min(self.limit());
            let draft = Draft {
                workspace: self.clone(),
                folder,
                temporary,
                path: path.to_owned(),
                room,
            };
            Ok((draft, file.into()))
        })
    }

    pub fn create_folder(&self, path: &Path) -> io::Result<Stat> {
        if self.room().is_none_or(|room| room == 0) {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        self.change(|root| describe(&create_folders(root, path)?, ".".as_ref(), path))
    }

    pub fn rename(
        &self,
        from: &Path,
        (into, to): (&Self, &Path),
        overwrite: bool,
    ) -> io::Result<Stat> {
        let other_root = self.session.sandbox.files().open_folder(into.root)?;
        self.change(|root| {
            let (source, old_name) = parent_of(root, from, false)?;
            statat(&source, old_name, AtFlags::SYMLINK_NOFOLLOW)?;
            refuse_mount(&source, old_name)?;
            let (target, new_name) = parent_of(&other_root, to, true)?;
            refuse_mount(&target, new_name)?;
            let flags = if overwrite {
                RenameFlags::empty()
            } else {
                RenameFlags::NOREPLACE
            };
            match renameat_with(&source, old_name, &target, new_name, flags) {
                Err(Errno::XDEV) => Err(invalid(msg!("sandbox-move-across-mounts"))),
                moved => moved
                    .map_err(io::Error::from)
                    .and_then(|()| describe(&target, new_name, to)),
            }
        })
    }

    /// Sets the nine permission bits.
    pub fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        self.change(|root| {
            // Only the descriptor is sure to be what was resolved.
            let found = open(root, path, OFlags::PATH)?;
            Ok(chmod(path_of(&found), Mode::from_raw_mode(mode & 0o777))?)
        })
    }

    /// Removes a file, a link, or a folder with all that is in it.
    pub fn delete(&self, path: &Path) -> io::Result<()> {
        self.change(|root| {
            parent_of(root, path, false).and_then(|(folder, name)| remove_tree(&folder, name))
        })
    }
}

impl Draft {
    /// Puts the file in place, in one step.
    pub fn commit(self) -> io::Result<Stat> {
        let name = self.path.file_name().unwrap_or_default();
        // Other writers may have taken the same room meanwhile.
        if describe(&self.folder, name, &self.path).is_err() && self.workspace.room().is_none() {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        self.workspace.change(|_| {
            renameat(&self.folder, &self.temporary, &self.folder, name)?;
            describe(&self.folder, name, &self.path)
        })
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = unlinkat(&self.folder, &self.temporary, AtFlags::empty());
    }
}

fn describe(folder: &OwnedFd, name: &OsStr, path: &Path) -> io::Result<Stat> {
    let status = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
    let kind = EntryKind::of(status.st_mode);
    let target = (kind == EntryKind::Link)
        .then(|| readlinkat(folder, name, Vec::new()))
        .transpose()?;
    // The code chooses this time, and RFC 3339 has no form for one before the year 0.
    let micros = status
        .st_mtime
        .max(0)
        .saturating_mul(1_000_000)
        .saturating_add((status.st_mtime_nsec / 1000).cast_signed());
    Ok(Stat {
        path: path.to_owned(),
        kind,
        size: status.st_size.cast_unsigned(),
        mode: status.st_mode & 0o7777,
        modified: Timestamp::from_micros(micros),
        link_target: target.map(|target| target.to_string_lossy().into_owned()),
    })
}

fn invalid(reason: Message) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, reason)
}
