//! The sizes that Parquet's pages claim. The library sets that much memory aside before it reads
//! a page, and does not show its header.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};

use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;

/// Zstandard's, which is the best of any codec here.
const MAX_EXPANSION: i64 = 1 << 15;
const MAX_DEPTH: usize = 4;

/// The ids of a page header's fields, as paths.
const UNPACKED_SIZE: &[i64] = &[2];
const PACKED_SIZE: &[i64] = &[3];
const DICTIONARY_LENGTH: &[i64] = &[7, 1];

/// Fails if a page of the chunk claims more than its bytes can hold.
pub(super) fn check(file: &File, chunk: &ColumnChunkMetaData) -> io::Result<()> {
    let (mut position, length) = chunk.byte_range();
    let end = position + length;
    let mut source = BufReader::with_capacity(256, file);
    require(end <= file.metadata()?.len())?;
    let expansion = match chunk.compression() {
        Compression::UNCOMPRESSED => 1,
        _ => MAX_EXPANSION,
    };
    while position < end {
        source.seek(SeekFrom::Start(position))?;
        let mut header = Header::default();
        header.read_fields(&mut source, &mut Vec::new())?;
        require(header.packed <= chunk.compressed_size())?;
        require(header.unpacked <= header.packed * expansion)?;
        // No value takes less than a byte, except a truth or a text of no width.
        require(header.dictionary_length <= header.unpacked.max(2))?;
        position = source.stream_position()? + header.packed.unsigned_abs();
    }
    Ok(())
}

#[derive(Default)]
struct Header {
    unpacked: i64,
    packed: i64,
    dictionary_length: i64,
}

impl Header {
    /// Reads one structure in Thrift's compact protocol. A header has no lists or maps.
    fn read_fields(
        &mut self,
        source: &mut BufReader<&File>,
        path: &mut Vec<i64>,
    ) -> io::Result<()> {
        require(path.len() < MAX_DEPTH)?;
        let mut id = 0;
        while let opening @ 1.. = byte(source)? {
            id = match opening >> 4 {
                0 => signed(source)?,
                step => id + i64::from(step),
            };
            require(i16::try_from(id).is_ok())?;
            path.push(id);
            let wanted = match &path[..] {
                UNPACKED_SIZE => Some(&mut self.unpacked),
                PACKED_SIZE => Some(&mut self.packed),
                DICTIONARY_LENGTH => Some(&mut self.dictionary_length),
                _ => None,
            };
            let kind = opening & 15;
            require(suits(path, kind))?;
            match (kind, wanted) {
                (INTEGER_32, Some(place)) => {
                    *place = signed(source)?;
                    require((0..=i32::MAX.into()).contains(place))?;
                }
                (TRUE | FALSE, None) => {}
                (INTEGER_16..=INTEGER_64, None) => _ = signed(source)?,
                (BINARY, None) => {
                    let length = u32::try_from(unsigned(source)?).map_err(io::Error::other)?;
                    source.seek_relative(length.into())?;
                }
                (STRUCTURE, None) => self.read_fields(source, path)?,
                _ => return Err(ErrorKind::InvalidData.into()),
            }
            path.pop();
        }
        Ok(())
    }
}

/// The library reads a field that it knows as the format's type, whatever the file declares. If
/// the two differed, it would find other fields in these bytes than were checked.
fn suits(path: &[i64], kind: u8) -> bool {
    match path {
        [1..=4] | [5, 1..=4] | [7, 1 | 2] | [8, 1..=6] => kind == INTEGER_32,
        [5..=8] | [5, 5] | [8, 8] => kind == STRUCTURE,
        [7, 3] | [8, 7] | [5, 5, 7 | 8] | [8, 8, 7 | 8] => matches!(kind, TRUE | FALSE),
        [5, 5, 1 | 2 | 5 | 6] | [8, 8, 1 | 2 | 5 | 6] => kind == BINARY,
        [5, 5, 3 | 4 | 9] | [8, 8, 3 | 4 | 9] => kind == INTEGER_64,
        _ => true,
    }
}

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const INTEGER_16: u8 = 4;
const INTEGER_32: u8 = 5;
const INTEGER_64: u8 = 6;
const BINARY: u8 = 8;
const STRUCTURE: u8 = 12;

fn require(holds: bool) -> io::Result<()> {
    holds.then_some(()).ok_or(ErrorKind::InvalidData.into())
}

fn byte(source: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    source.read_exact(&mut byte).map(|()| byte[0])
}

fn unsigned(source: &mut impl Read) -> io::Result<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let part = byte(source)?;
        number |= u64::from(part & 0x7f) << shift;
        if part < 0x80 {
            return Ok(number);
        }
    }
    Err(ErrorKind::InvalidData.into())
}

fn signed(source: &mut impl Read) -> io::Result<i64> {
    unsigned(source).map(|zigzag| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
}
