//! An xlsx file from its parts in plain text. Mutating the archive itself only breaks a checksum.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

const OPENING: &[u8] = b"XLSX";
const SEPARATOR: u8 = 0x1e;

/// `None` unless `content` is `OPENING` and then parts: each a separator, a line with its name,
/// and its bytes.
pub fn zipped(content: &[u8]) -> Option<Vec<u8>> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for part in (content.strip_prefix(OPENING)?).split(|byte| *byte == SEPARATOR) {
        let mut halves = part.splitn(2, |byte| *byte == b'\n');
        if let (Some(name), Some(bytes)) = (halves.next(), halves.next()) {
            let name = String::from_utf8_lossy(name);
            archive.start_file(name, options).ok()?;
            archive.write_all(bytes).ok()?;
        }
    }
    Some(archive.finish().ok()?.into_inner())
}
