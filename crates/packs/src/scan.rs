//! Lists a folder's whole tree.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, readlinkat, statat};

use crate::beneath::open_if_still;
use crate::index::{Name, Stamp};

/// The kernel takes no path much longer.
const MAX_PATH_BYTES: usize = 4000;
const MAX_ENTRIES: usize = 1_000_000;
/// Without set-user-id and its like.
pub(crate) const PERMISSIONS: u32 = 0o777;

pub(crate) enum Found {
    Folder { mode: u32 },
    Link { target: Name },
    File(Stamp),
}

/// Leaves out sockets, pipes and paths that are too long.
pub(crate) fn scan(root: &File) -> io::Result<BTreeMap<Name, Found>> {
    let (mut all, mut folders) = (BTreeMap::new(), vec![PathBuf::new()]);
    while let Some(parent) = folders.pop() {
        let whole = Path::new(".").join(&parent);
        let Some(folder) = open_if_still(root, &whole, FileType::Directory)? else {
            continue;
        };
        for entry in Dir::read_from(&folder)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let path = parent.join(name);
            if name == "." || name == ".." || path.as_os_str().len() > MAX_PATH_BYTES {
                continue;
            }
            if all.len() == MAX_ENTRIES {
                return Err(io::Error::new(
                    io::ErrorKind::FileTooLarge,
                    format!("there are more than {MAX_ENTRIES} files"),
                ));
            }
            if let Some(found) = look_at(&folder, name)? {
                if matches!(found, Found::Folder { .. }) {
                    folders.push(path.clone());
                }
                all.insert(Name::of(&path), found);
            }
        }
    }
    Ok(all)
}

fn look_at(folder: &File, name: &OsStr) -> io::Result<Option<Found>> {
    let status = match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
        Err(rustix::io::Errno::NOENT) => return Ok(None),
        status => status?,
    };
    Ok(match FileType::from_raw_mode(status.st_mode) {
        FileType::RegularFile => Some(Found::File(Stamp::from(&status))),
        FileType::Directory => Some(Found::Folder {
            mode: status.st_mode & PERMISSIONS,
        }),
        FileType::Symlink => readlinkat(folder, name, Vec::new()).ok().map(|target| {
            let target = Name::of(Path::new(OsStr::from_bytes(target.to_bytes())));
            Found::Link { target }
        }),
        _ => None,
    })
}
