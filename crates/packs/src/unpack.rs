//! Fills an empty folder from its packs.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{
    AtFlags, Gid, Mode, OFlags, Timespec, Timestamps, Uid, chownat, fchmod, fchown, fstat,
    futimens, mkdirat, symlinkat,
};

use crate::Index;
use crate::beneath::open;
use crate::index::{Entry, SavedFile, Stamp};
use crate::scan::PERMISSIONS;

/// `packs` is a folder that holds each of the index's packs under its id. Everything gets the
/// owner of `folder`, and the index can then be the earlier one of the next [`crate::pack`].
pub fn unpack(index: &mut Index, packs: &Path, folder: &Path) -> io::Result<()> {
    let root = File::open(folder)?;
    let owner = root.metadata()?;
    let (user, group) = (
        Some(Uid::from_raw(owner.uid())),
        Some(Gid::from_raw(owner.gid())),
    );
    for (name, entry) in &mut index.entries {
        let path = Path::new(".").join(name.path());
        let (Some(parent), Some(last)) = (path.parent(), path.file_name()) else {
            return Err(io::Error::other("a saved path is malformed"));
        };
        let parent = || open(&root, parent, OFlags::PATH | OFlags::DIRECTORY);
        match entry {
            Entry::Folder { .. } => mkdirat(parent()?, last, Mode::RWXU)?,
            Entry::Link { target } => {
                let parent = parent()?;
                symlinkat(target.path(), &parent, last)?;
                chownat(parent, last, user, group, AtFlags::SYMLINK_NOFOLLOW)?;
            }
            Entry::File(saved) => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
                let file = File::from(open(&root, &path, flags)?);
                fill(&file, saved, &packs.join(&saved.pack))?;
                fchown(&file, user, group)?;
                saved.stamp = Some(Stamp::from(&fstat(&file)?));
            }
        }
    }
    // Last, and from the inside out, since a folder may not be writable.
    for (name, entry) in index.entries.iter().rev() {
        if let Entry::Folder { mode } = entry {
            let folder = open(&root, &name.path(), OFlags::RDONLY | OFlags::DIRECTORY)?;
            fchmod(&folder, Mode::from_raw_mode(mode & PERMISSIONS))?;
            fchown(&folder, user, group)?;
        }
    }
    Ok(())
}

fn fill(mut file: &File, saved: &SavedFile, pack: &Path) -> io::Result<()> {
    let mut pack = File::open(pack)?;
    pack.seek(SeekFrom::Start(saved.offset))?;
    for &(start, length) in &saved.extents {
        file.seek(SeekFrom::Start(start))?;
        if io::copy(&mut (&pack).take(length), &mut file)? < length {
            return Err(io::Error::other("a pack of saved files is cut short"));
        }
    }
    file.set_len(saved.size)?;
    fchmod(file, Mode::from_raw_mode(saved.mode & PERMISSIONS))?;
    let time = Timespec {
        tv_sec: saved.modified.0,
        tv_nsec: saved.modified.1,
    };
    let times = Timestamps {
        last_access: time,
        last_modification: time,
    };
    Ok(futimens(file, &times)?)
}
