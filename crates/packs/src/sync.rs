//! Writes a folder's changes to the disk where it lies.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{FileType, fstat, syncfs};

use crate::beneath::open_if_still;
use crate::index::Stamp;
use crate::pack::CLOCK_TICK;
use crate::scan::{Found, scan};

/// Beyond this many, one sync of the whole file system is quicker than one for each.
const MAX_SYNCS: usize = 256;

/// Syncs each file and folder that changed after `since`, and no other.
pub fn sync_changes(folder: &Path, since: SystemTime) -> io::Result<()> {
    let since = since.duration_since(SystemTime::UNIX_EPOCH);
    let since = since.unwrap_or_default().saturating_sub(CLOCK_TICK);
    let root = File::open(folder)?;
    let found = match scan(&root) {
        Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Ok(syncfs(&root)?),
        found => found?,
    };
    let changed = found.into_iter().filter_map(|(name, found)| {
        let (kind, changed) = match found {
            Found::File(stamp) => (FileType::RegularFile, stamp.changed),
            Found::Folder { changed, .. } => (FileType::Directory, changed),
            // It is part of its folder.
            Found::Link { .. } => return None,
        };
        (changed >= since).then(|| (name.path(), kind))
    });
    let changed: Vec<(PathBuf, FileType)> = changed.take(MAX_SYNCS + 1).collect();
    if changed.len() > MAX_SYNCS {
        return Ok(syncfs(&root)?);
    }
    for (path, kind) in changed {
        if let Some(file) = open_if_still(&root, &path, kind)? {
            file.sync_all()?;
        }
    }
    if Stamp::from(&fstat(&root)?).changed >= since {
        root.sync_all()?;
    }
    Ok(())
}
