//! Lists a folder's whole tree.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{AtFlags, Dir, FileType, readlinkat, statat};

use crate::beneath::open_if_still;
use crate::index::{Name, Stamp};

/// The kernel takes no path much longer.
const MAX_PATH_BYTES: usize = 4000;
const MAX_ENTRIES: usize = 1_000_000;
/// For paths and links' targets as encoded, all of which the server holds in memory.
const MAX_NAMES_MIB: usize = 128;
/// Without set-user-id and its like.
pub(crate) const PERMISSIONS: u32 = 0o777;

pub(crate) enum Found {
    Folder { mode: u32, changed: Duration },
    Link { target: Name },
    File(Stamp),
}

/// Leaves out sockets, pipes and paths that are too long.
pub(crate) fn scan(root: &File) -> io::Result<BTreeMap<Name, Found>> {
    let mut all = BTreeMap::new();
    let mut folders = vec![PathBuf::new()];
    let mut name_bytes = 0;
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
            let Some(found) = look_at(&folder, name)? else {
                continue;
            };
            let name = Name::of(&path);
            name_bytes += name.len();
            match &found {
                Found::Folder { .. } => folders.push(path),
                Found::Link { target } => name_bytes += target.len(),
                Found::File(_) => {}
            }
            all.insert(name, found);
            check_size(all.len(), name_bytes)?;
        }
    }
    Ok(all)
}

fn check_size(entries: usize, name_bytes: usize) -> io::Result<()> {
    let excess = if entries > MAX_ENTRIES {
        format!("there are more than {MAX_ENTRIES} files")
    } else if name_bytes > MAX_NAMES_MIB << 20 {
        format!("the files' paths take more than {MAX_NAMES_MIB} MiB")
    } else {
        return Ok(());
    };
    Err(io::Error::new(io::ErrorKind::FileTooLarge, excess))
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
            changed: Stamp::from(&status).changed,
        }),
        FileType::Symlink => readlinkat(folder, name, Vec::new()).ok().map(|target| {
            let target = Name::of(Path::new(OsStr::from_bytes(target.to_bytes())));
            Found::Link { target }
        }),
        _ => None,
    })
}
