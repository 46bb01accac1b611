//! Listing an archive's entries without extracting them.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::rc::Rc;

use flate2::bufread::MultiGzDecoder;
use fumehood_types::{ArchiveEntry, Summary, msg};
use tar::{EntryType, PaxExtensions};
use zip::ZipArchive;
use zip::result::ZipError;

use crate::format::Format;
use crate::report::{Checked, MAX_LISTED, Stop, clip, hold};
use crate::text::reread;

const MAX_DIRECTORY_MIB: u64 = 16;
const MAX_TAR_BYTES: u64 = 512 << 20;
const MAX_LONG_NAME_BYTES: u64 = 8192;

#[derive(Default)]
struct Listing {
    count: u64,
    entries: Vec<ArchiveEntry>,
}

impl Listing {
    fn add(&mut self, name: &str, size_bytes: u64) {
        self.count += 1;
        if self.entries.len() < MAX_LISTED {
            self.entries.push(ArchiveEntry {
                name: clip(name),
                size_bytes,
            });
        }
    }
}

/// `None` when the file is no archive, or not one entry can be read.
pub(crate) fn list(content: &mut File, format: Format) -> io::Result<Option<Summary>> {
    let mut listing = Listing::default();
    let outcome = match format {
        Format::Zip => list_zip(content, &mut listing),
        Format::Tar => list_tar(reread(content)?, &mut listing),
        Format::Gzip => list_tar(MultiGzDecoder::new(reread(content)?), &mut listing),
        _ => return Ok(None),
    };
    match outcome {
        Err(Stop::Io(error)) => Err(error),
        Err(Stop::Review(_)) if listing.count == 0 => Ok(None),
        _ => Ok(Some(Summary::Archive {
            entry_count: listing.count,
            complete: outcome.is_ok(),
            entries: listing.entries,
        })),
    }
}

fn list_zip(content: &mut File, listing: &mut Listing) -> Checked<()> {
    let zip = open_zip(content)?;
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index)?;
        listing.add(&entry.name()?, entry.size());
    }
    Ok(())
}

fn list_tar(reader: impl Read, listing: &mut Listing) -> Checked<()> {
    let mut archive = tar::Archive::new(reader.take(MAX_TAR_BYTES));
    let mut long_name = None;
    // Raw, because the library would read a long name of any size into memory.
    for entry in archive.entries()?.raw(true) {
        let entry = entry?;
        match entry.header().entry_type() {
            kind @ (EntryType::GNULongName | EntryType::XHeader) => {
                let mut data = Vec::new();
                entry.take(MAX_LONG_NAME_BYTES).read_to_end(&mut data)?;
                long_name = if kind == EntryType::GNULongName {
                    Some(data)
                } else {
                    PaxExtensions::new(&data)
                        .map_while(Result::ok)
                        .find(|field| field.key_bytes() == b"path")
                        .map(|field| field.value_bytes().to_vec())
                };
            }
            EntryType::GNULongLink | EntryType::XGlobalHeader => {}
            _ => {
                let name = long_name
                    .take()
                    .unwrap_or_else(|| entry.path_bytes().into_owned());
                listing.add(
                    String::from_utf8_lossy(&name).trim_end_matches('\0'),
                    entry.size(),
                );
            }
        }
    }
    if archive.into_inner().limit() == 0 {
        return hold(msg!("content-too-large-to-list"));
    }
    Ok(())
}

pub(crate) type Zip<'a> = ZipArchive<Metered<'a>>;

/// The library keeps the whole directory in memory, so it may read only so much while opening.
pub(crate) fn open_zip(content: &mut File) -> Checked<Zip<'_>> {
    content.rewind()?;
    let allowance = Rc::new(Cell::new(MAX_DIRECTORY_MIB << 20));
    let opened = ZipArchive::new(Metered {
        file: BufReader::new(content),
        allowance: Rc::clone(&allowance),
    });
    if allowance.replace(u64::MAX) == 0 {
        return hold(msg!("content-zip-directory", max = MAX_DIRECTORY_MIB));
    }
    Ok(opened?)
}

pub(crate) struct Metered<'a> {
    file: BufReader<&'a mut File>,
    allowance: Rc<Cell<u64>>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = (&mut self.file).take(self.allowance.get()).read(buffer)?;
        self.allowance.update(|left| left - read as u64);
        Ok(read)
    }
}

impl Seek for Metered<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.file.stream_position()
    }
}

impl From<ZipError> for Stop {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            other => Self::damaged(other),
        }
    }
}
