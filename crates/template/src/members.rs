//! The contents of a tar archive or a folder, one member at a time.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use fumehood_types::{ToMessage, msg};
use tar::{Archive, Entry, EntryType};
use walkdir::WalkDir;

const MAX_MEMBERS: u64 = 2_000_000;
const MAX_DEPTH: usize = 100;
/// The reader keeps long names and extended headers in memory.
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// Even an empty member takes about this much of a disk.
const BLOCK_BYTES: u64 = 4096;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

pub(crate) struct Member<'a> {
    /// Relative, and without `.` or `..`.
    pub path: PathBuf,
    pub mode: u32,
    /// In seconds. Python trusts bytecode only while its source keeps this.
    pub modified: u64,
    pub kind: Kind<'a>,
}

pub(crate) enum Kind<'a> {
    Folder,
    File(&'a mut dyn Read, u64),
    Link(PathBuf),
    HardLink(PathBuf),
    /// A device, pipe or socket.
    Special,
}

pub(crate) type Visit<'a> = &'a mut dyn FnMut(Member) -> io::Result<()>;

/// Reads a tar archive, plain or gzipped, that unpacks to at most `max_bytes`.
pub(crate) fn of_archive(file: File, max_bytes: u64, visit: Visit) -> io::Result<()> {
    let mut file = BufReader::new(file);
    let stream: Box<dyn Read> = if file.fill_buf()?.starts_with(GZIP_MAGIC) {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    let allowance = &Cell::new(MAX_HEADER_BYTES);
    let mut archive = Archive::new(Metered { stream, allowance });
    let mut total: u64 = 0;
    for (count, entry) in (1..).zip(archive.entries()?) {
        let mut entry = entry?;
        total = total.saturating_add(entry.size().max(BLOCK_BYTES));
        if total > max_bytes || count > MAX_MEMBERS {
            return Err(io::Error::other(msg!(
                "template-archive-size",
                mib = max_bytes >> 20,
                max = MAX_MEMBERS
            )));
        }
        allowance.set(entry.size());
        visit_entry(&mut entry, visit)?;
        io::copy(&mut entry, &mut io::sink())?;
        if allowance.replace(MAX_HEADER_BYTES) > 0 {
            return Err(io::Error::other(msg!("template-cut-short")));
        }
    }
    // gzip's checksum comes after the archive's padding.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

fn visit_entry(entry: &mut Entry<impl Read>, visit: Visit) -> io::Result<()> {
    let path = plain_path(&entry.path()?)?;
    let header = entry.header();
    let entry_type = header.entry_type();
    let size = entry.size();
    if path.as_os_str().is_empty() || entry_type == EntryType::XGlobalHeader {
        return Ok(());
    }
    let mode = header.mode()?;
    let modified = header.mtime().unwrap_or(0);
    let target = entry.link_name()?.unwrap_or_default().into_owned();
    let kind = match entry_type {
        EntryType::Directory => Kind::Folder,
        EntryType::Regular | EntryType::Continuous => Kind::File(entry, size),
        EntryType::Symlink => Kind::Link(target),
        EntryType::Link => Kind::HardLink(plain_path(&target)?),
        EntryType::GNUSparse => return Err(about(&path, msg!("template-sparse"))),
        _ => Kind::Special,
    };
    visit(Member {
        path,
        mode,
        modified,
        kind,
    })
}

/// Walks in order of name, without following links. `wanted` is given each path and mode.
pub(crate) fn of_folder(
    root: &Path,
    mut wanted: impl FnMut(&Path, u32) -> bool,
    visit: Visit,
) -> io::Result<()> {
    let mut entries = WalkDir::new(root)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let path = entry.path().strip_prefix(root).map_err(io::Error::other)?;
        let status = entry.metadata()?;
        if !wanted(path, status.mode()) {
            if status.is_dir() {
                entries.skip_current_dir();
            }
            continue;
        }
        let mut file;
        let kind = if status.is_dir() {
            Kind::Folder
        } else if status.is_symlink() {
            Kind::Link(fs::read_link(entry.path())?)
        } else if status.is_file() {
            file = File::open(entry.path())
                .map_err(|error| about(path, msg!("template-unreadable", error)))?;
            Kind::File(&mut file, status.len())
        } else {
            Kind::Special
        };
        visit(Member {
            path: path.to_owned(),
            mode: status.mode(),
            modified: status.mtime().try_into().unwrap_or(0),
            kind,
        })?;
    }
    Ok(())
}

fn plain_path(path: &Path) -> io::Result<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    let plain: PathBuf = parts.collect();
    let is_name = |part| matches!(part, Component::Normal(_));
    if !plain.components().all(is_name) {
        return Err(about(path, msg!("template-escapes")));
    }
    if plain.components().count() > MAX_DEPTH {
        return Err(about(path, msg!("template-too-deep", max = MAX_DEPTH)));
    }
    Ok(plain)
}

/// An error that names a member, which may be named to mislead a terminal.
pub(crate) fn about(path: &Path, complaint: impl ToMessage) -> io::Error {
    let name: String = path.to_string_lossy().chars().take(200).collect();
    io::Error::other(msg!("template-member", name, complaint))
}

struct Metered<'a> {
    stream: Box<dyn Read>,
    allowance: &'a Cell<u64>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        let left = left.ok_or_else(|| io::Error::other(msg!("template-header-size")))?;
        self.allowance.set(left);
        Ok(count)
    }
}
