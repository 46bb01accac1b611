//! What a folder held when it was saved.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use rustix::fs::Stat;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

#[derive(Debug, Serialize, Deserialize)]
pub struct Index {
    format: u32,
    /// By path, so a folder comes before what it holds.
    pub(crate) entries: BTreeMap<Name, Entry>,
    /// How many bytes of content each pack has, whether still needed or not.
    pub(crate) packs: BTreeMap<String, u64>,
}

/// A path, which need not be UTF-8, percent-encoded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Name(String);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Folder { mode: u32 },
    Link { target: Name },
    File(SavedFile),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedFile {
    pub mode: u32,
    pub modified: (i64, i64),
    pub size: u64,
    pub pack: String,
    pub offset: u64,
    /// The start and length of each part that is no hole. They follow each other in the pack.
    pub extents: Vec<(u64, u64)>,
    /// `None` if a later change might not show in it.
    #[serde(skip)]
    pub stamp: Option<Stamp>,
}

/// What differs once a file on this machine has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    inode: u64,
    pub size: u64,
    pub modified: (i64, i64),
    /// Since 1970.
    pub changed: Duration,
}

impl From<&Stat> for Stamp {
    fn from(status: &Stat) -> Self {
        let time = |seconds, nanoseconds| (seconds, i64::try_from(nanoseconds).unwrap_or(0));
        let (seconds, nanoseconds): (i64, i64) = time(status.st_ctime, status.st_ctime_nsec);
        Self {
            inode: status.st_ino,
            size: status.st_size.cast_unsigned(),
            modified: time(status.st_mtime, status.st_mtime_nsec),
            changed: Duration::from_secs(seconds.unsigned_abs())
                + Duration::from_nanos(nanoseconds.unsigned_abs()),
        }
    }
}

impl SavedFile {
    pub fn packed_bytes(&self) -> u64 {
        self.extents.iter().map(|(_, length)| length).sum()
    }
}

impl Name {
    pub fn of(path: &Path) -> Self {
        Self(percent_encode(path.as_os_str().as_bytes(), ESCAPED).to_string())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn path(&self) -> PathBuf {
        OsString::from_vec(percent_decode_str(&self.0).collect()).into()
    }
}

impl Default for Index {
    fn default() -> Self {
        Self {
            format: FORMAT,
            entries: BTreeMap::new(),
            packs: BTreeMap::new(),
        }
    }
}

impl Index {
    pub fn read(pack: &Path) -> io::Result<Self> {
        let mut file = File::open(pack)?;
        let mut length = [0; 8];
        let end = file.seek(SeekFrom::End(-8))?;
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        file.seek(SeekFrom::Start(end.saturating_sub(length)))?;
        let index: Self = serde_json::from_reader(BufReader::new(file.take(length)))?;
        if index.format > FORMAT {
            return Err(io::Error::other(
                "a newer release of Fumehood saved these files. Upgrade Fumehood",
            ));
        }
        Ok(index)
    }

    pub(crate) fn append_to(&self, pack: &mut File) -> io::Result<()> {
        let start = pack.stream_position()?;
        let mut writer = BufWriter::new(pack);
        serde_json::to_writer(&mut writer, self)?;
        let length = writer.stream_position()? - start;
        writer.write_all(&length.to_le_bytes())?;
        writer.flush()
    }

    /// The packs that a restore needs.
    pub fn packs(&self) -> impl Iterator<Item = &str> {
        self.packs.keys().map(String::as_str)
    }

    /// No less than a restore takes, on a disk with blocks of up to 64 KiB.
    pub fn room_needed(&self) -> u64 {
        let extents: usize = self.files().map(|file| file.extents.len()).sum();
        let content: u64 = self.files().map(SavedFile::packed_bytes).sum();
        content + (1 + self.entries.len() + 2 * extents) as u64 * 64 * 1024
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &SavedFile> {
        self.entries.values().filter_map(|entry| match entry {
            Entry::File(file) => Some(file),
            _ => None,
        })
    }
}
