//! Copies an operator's root filesystem into a template.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fumehood_types::{ToMessage, msg};
use sha2::{Digest, Sha256};

use super::{FOLDER, PROGRAM_FOLDERS};
use crate::build::Place;
use crate::error::{Error, InCache, OnFile};
use crate::locks::LockFile;
use crate::members::{self, Kind, Member, Visit};
use crate::tree::Tree;

pub(crate) const MAX_UNPACKED_BYTES: u64 = 64 << 30;

/// The formats that a program has to decompress, by how they begin.
const DECOMPRESSORS: [(&[u8], &str); 3] = [
    (b"\xfd7zXZ", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"BZh", "bzip2"),
];

pub(crate) struct Root {
    pub(super) source: PathBuf,
    pub(super) tree: Tree,
}

impl Root {
    pub fn unpack(source: &Path, place: Place) -> Result<Self, Error> {
        let folder = place.dir.join(FOLDER);
        let tree = Tree::as_root(&folder).in_cache("create", &folder)?;
        read(source, place, &mut |member| match &member.kind {
            // Its original was left out.
            Kind::HardLink(original) if tree.locate(original).is_none() => Ok(()),
            _ => tree.add(member),
        })?;
        let source = source.to_owned();
        let root = Self { source, tree };
        if root.tree.locate("usr").is_none() {
            return Err(root.unusable(msg!("template-no-usr")));
        }
        Ok(root)
    }

    pub fn path(&self) -> &Path {
        self.tree.path()
    }

    pub(super) fn unusable(&self, reason: impl ToMessage) -> Error {
        Error::Other(msg!("template-bad-root", path = self.source, reason))
    }
}

/// Locks the contents of what a build would copy, however they are packed.
pub(crate) fn settle_root(source: &Path, lock: &mut LockFile, place: Place) -> Result<(), Error> {
    let mut hashes = Vec::new();
    read(source, place, &mut |member| {
        let mut hash = Sha256::new();
        hash.update(member.path.as_os_str().as_bytes());
        match member.kind {
            Kind::File(content, _) => {
                hash.update([0, u8::from(member.mode & 0o100 != 0)]);
                io::copy(content, &mut hash)?;
            }
            Kind::Link(target) | Kind::HardLink(target) => {
                hash.update([0, 2]);
                hash.update(target.as_os_str().as_bytes());
            }
            Kind::Folder | Kind::Special => return Ok(()),
        }
        hashes.push(<[u8; 32]>::from(hash.finalize()));
        Ok(())
    })?;
    hashes.sort_unstable();
    let hash = hex::encode(Sha256::digest(hashes.concat()));
    let text = format!("# Written by `fumehood template build`.\nsha256:{hash}\n");
    let settled = lock.settle(|locked| locked == text, |_| Ok(text.clone()));
    settled.map(drop)
}

fn read(source: &Path, place: Place, visit: Visit) -> Result<(), Error> {
    let mut filter = Filter::default();
    let mut visit = |member: Member| {
        place
            .runner
            .stop_if_cancelled()
            .and_then(|()| visit(member))
    };
    let outcome = if would_copy(source, place.scratch) {
        Err(io::Error::other(msg!("template-holds-cache")))
    } else if source.is_dir() {
        members::of_folder(source, |path, mode| filter.keeps(path, mode), &mut visit)
    } else {
        members::of_archive(open(source, place)?, MAX_UNPACKED_BYTES, &mut |member| {
            if filter.keeps(&member.path, member.mode) {
                visit(member)?;
            }
            Ok(())
        })
    };
    place.runner.check_cancelled()?;
    outcome.map_err(|reason| Error::Other(msg!("template-bad-root", path = source, reason)))
}

fn would_copy(source: &Path, folder: &Path) -> bool {
    let (Ok(source), Ok(folder)) = (source.canonicalize(), folder.canonicalize()) else {
        return false;
    };
    let inside = folder.strip_prefix(source);
    inside.is_ok_and(|path| Filter::default().keeps(path, 0o755))
}

fn open(archive: &Path, place: Place) -> Result<File, Error> {
    let mut file = File::open(archive).on_file(msg!("template-read-root"), archive)?;
    let mut start = Vec::new();
    let read = file.by_ref().take(8).read_to_end(&mut start);
    read.and_then(|_| file.rewind()).on_file("read", archive)?;
    let mut formats = DECOMPRESSORS.into_iter();
    let Some((_, program)) = formats.find(|(magic, _)| start.starts_with(magic)) else {
        return Ok(file);
    };
    let plain = place.scratch.join("rootfs.tar");
    if let Ok(decompressed_before) = File::open(&plain) {
        return Ok(decompressed_before);
    }
    let mut command = Command::new(program);
    let (output, plain) = place
        .runner
        .run_into(command.arg("-dc").arg(archive), &plain)?;
    output.or_fail(
        msg!("template-decompress-root"),
        msg!("template-fix-archive"),
    )?;
    Ok(plain)
}

/// Everything in a template is readable in its sandboxes, so homes and private settings stay out.
#[derive(Default)]
struct Filter {
    private: Vec<PathBuf>,
}

impl Filter {
    fn keeps(&mut self, path: &Path, mode: u32) -> bool {
        let is_in = |folder: &&str| path.starts_with(folder);
        if PROGRAM_FOLDERS.iter().chain(&["opt"]).any(is_in) || path == Path::new("var") {
            return true;
        }
        if !["etc", "var/lib"].iter().any(is_in)
            || path.starts_with("var/lib/apt")
            || self.private.iter().any(|private| path.starts_with(private))
        {
            return false;
        }
        let is_public = mode & 0o004 != 0;
        self.private.extend((!is_public).then(|| path.to_owned()));
        is_public
    }
}
