//! Writes what has changed in a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{FileType, SeekFrom, fstat, seek};
use rustix::io::Errno;

use crate::Index;
use crate::beneath::open_if_still;
use crate::index::{Entry, SavedFile, Stamp};
use crate::scan::{Found, PERMISSIONS, scan};

/// Two writes this close together can leave a file with the same times.
pub(crate) const CLOCK_TICK: Duration = Duration::from_millis(11);
/// A restore downloads each.
const MAX_PACKS: usize = 32;

/// Writes the pack `id` to `target`, and returns its index. Writes nothing if the folder is as
/// `earlier` has it. Fails with [`io::ErrorKind::FileTooLarge`] beyond `max_bytes` of content.
pub fn pack(
    folder: &Path,
    earlier: Option<&Index>,
    (id, target): (&str, &Path),
    max_bytes: u64,
) -> io::Result<Option<Index>> {
    let root = File::open(folder)?;
    let found = scan(&root)?;
    let mut index = Index::default();
    let mut changed = Vec::new();
    let mut is_same = earlier.is_some_and(|earlier| earlier.entries.len() == found.len());
    for (name, found) in found {
        let before = earlier.and_then(|earlier| earlier.entries.get(&name));
        let entry = match (found, before) {
            (Found::File(stamp), Some(Entry::File(file))) if file.stamp == Some(stamp) => {
                Entry::File(file.clone())
            }
            (Found::File(stamp), _) => {
                changed.push((name, stamp));
                continue;
            }
            (Found::Folder { mode, .. }, _) => {
                is_same &= matches!(before, Some(Entry::Folder { mode: old }) if *old == mode);
                Entry::Folder { mode }
            }
            (Found::Link { target }, _) => {
                is_same &= matches!(before, Some(Entry::Link { target: old }) if *old == target);
                Entry::Link { target }
            }
        };
        index.entries.insert(name, entry);
    }
    if is_same && changed.is_empty() {
        return Ok(None);
    }
    let newest = changed.iter().map(|(_, stamp)| unsettled_for(stamp)).max();
    std::thread::sleep(newest.unwrap_or_default());

    index.packs = earlier
        .map(|earlier| worth_keeping(earlier, &index))
        .unwrap_or_default();
    let mut names: BTreeSet<_> = changed.into_iter().map(|(name, _)| name).collect();
    names.extend(
        (index.entries)
            .extract_if(.., |_, entry| {
                matches!(entry, Entry::File(file) if !index.packs.contains_key(&file.pack))
            })
            .map(|(name, _)| name),
    );
    let mut budget = max_bytes.saturating_sub(index.files().map(SavedFile::packed_bytes).sum());
    let mut pack = File::create(target)?;
    for name in names {
        if let Some(source) = open_if_still(&root, &name.path(), FileType::RegularFile)? {
            let file = append(source, id, &mut pack, &mut budget)?;
            index.entries.insert(name, Entry::File(file));
        }
    }
    index.packs.insert(id.to_owned(), pack.stream_position()?);
    index.append_to(&mut pack)?;
    Ok(Some(index))
}

/// How long until a further change is sure to show in the stamp.
fn unsettled_for(stamp: &Stamp) -> Duration {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    CLOCK_TICK.saturating_sub(now.saturating_sub(stamp.changed))
}

/// The earlier packs of which at least half is still needed, and only the larger if they are many.
fn worth_keeping(earlier: &Index, unchanged: &Index) -> BTreeMap<String, u64> {
    let mut needed = BTreeMap::<&str, u64>::new();
    for file in unchanged.files() {
        *needed.entry(&file.pack).or_default() += file.packed_bytes();
    }
    let is_worth_it =
        |(id, bytes): &(&String, &u64)| needed.get(id.as_str()).is_some_and(|it| it * 2 >= **bytes);
    let mut kept: Vec<_> = earlier.packs.iter().filter(is_worth_it).collect();
    if kept.len() >= MAX_PACKS {
        kept.sort_by_key(|(_, bytes)| std::cmp::Reverse(**bytes));
        kept.truncate(MAX_PACKS / 2);
    }
    kept.into_iter()
        .map(|(id, bytes)| (id.clone(), *bytes))
        .collect()
}

fn append(mut source: File, id: &str, pack: &mut File, budget: &mut u64) -> io::Result<SavedFile> {
    let status = fstat(&source)?;
    let stamp = Stamp::from(&status);
    let mut file = SavedFile {
        mode: status.st_mode & PERMISSIONS,
        modified: stamp.modified,
        size: stamp.size,
        pack: id.to_owned(),
        offset: pack.stream_position()?,
        extents: Vec::new(),
        stamp: Some(stamp).filter(|stamp| unsettled_for(stamp).is_zero()),
    };
    let mut position = 0;
    while let Some((start, end)) = next_data(&source, position, stamp.size)? {
        *budget = budget.checked_sub(end - start).ok_or_else(|| {
            io::Error::new(
                io::ErrorKind::FileTooLarge,
                "the files are far over their limit",
            )
        })?;
        source.seek(io::SeekFrom::Start(start))?;
        let copied = io::copy(&mut (&source).take(end - start), pack)?;
        file.extents.push((start, copied));
        position = end;
    }
    Ok(file)
}

fn next_data(file: &File, from: u64, size: u64) -> io::Result<Option<(u64, u64)>> {
    let found = seek(file, SeekFrom::Data(from))
        .and_then(|start| Ok((start, seek(file, SeekFrom::Hole(start))?.min(size))));
    match found {
        Err(Errno::NXIO) => Ok(None),
        found => Ok(Some(found?).filter(|(start, end)| start < end)),
    }
}
