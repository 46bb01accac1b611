//! Telling text from binary data, in any encoding that people save.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, Encoding, GB18030, GBK, UTF_8, UTF_16BE, UTF_16LE};
use fumehood_types::msg;

use crate::report::{Checked, hold};

pub(crate) const BUFFER_BYTES: usize = 64 * 1024;
const SAMPLE_BYTES: usize = 64 * 1024;

/// Reads `file` from its start.
pub(crate) fn reread(file: &mut File) -> io::Result<BufReader<&mut File>> {
    file.rewind()?;
    Ok(BufReader::with_capacity(BUFFER_BYTES, file))
}

/// UTF-16 where a BOM or the pattern of zero bytes shows it. UTF-8 otherwise, which also
/// stands for every other encoding that agrees with ASCII.
pub fn unicode_form(head: &[u8]) -> &'static Encoding {
    if let Some((encoding, _)) = Encoding::for_bom(head) {
        return encoding;
    }
    let (units, _) = head.as_chunks::<2>();
    let is_ascii =
        |high: u8, low: u8| high == 0 && (low.is_ascii_graphic() || low.is_ascii_whitespace());
    let little = units
        .iter()
        .filter(|[low, high]| is_ascii(*high, *low))
        .count();
    let big = units
        .iter()
        .filter(|[high, low]| is_ascii(*high, *low))
        .count();
    if little.max(big) < (units.len() / 10).max(3) {
        UTF_8
    } else if little >= big {
        UTF_16LE
    } else {
        UTF_16BE
    }
}

/// The encoding of a table that has no BOM and is not UTF-16.
pub fn guess_encoding(table: impl BufRead) -> io::Result<&'static Encoding> {
    let sample = lines_beyond_ascii(table)?;
    // One damaged byte rules UTF-8 out for the detector, and the whole table would be garbled.
    let letters = sample.utf8_chunks().flat_map(|it| it.valid().chars());
    let damage = sample.utf8_chunks().filter(|it| !it.invalid().is_empty());
    if damage.count() * 4 <= letters.filter(|it| !it.is_ascii()).count() {
        return Ok(UTF_8);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, false);
    let guess = detector.guess(None, Utf8Detection::Deny);
    Ok(if guess == GBK { GB18030 } else { guess })
}

/// The first accent may come after a gigabyte of ASCII.
fn lines_beyond_ascii(mut reader: impl BufRead) -> io::Result<Vec<u8>> {
    let mut sample = Vec::new();
    while sample.len() < SAMPLE_BYTES {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            break;
        }
        let is_within_line = |sample: &[u8]| sample.last().is_some_and(|last| *last != b'\n');
        if !chunk.is_ascii() || is_within_line(&sample) {
            for line in chunk.split_inclusive(|byte| *byte == b'\n') {
                if !line.is_ascii() || is_within_line(&sample) {
                    sample.extend(line);
                }
            }
        }
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(sample)
}

/// The start of a file as text, or `None` when it is binary.
pub(crate) fn decode_head(head: &[u8]) -> Option<String> {
    let (text, _) = unicode_form(head).decode_with_bom_removal(head);
    // Logs hold bells, backspaces and colour codes, and exports the odd stray byte.
    let unprintable = text
        .bytes()
        .filter(|byte| matches!(byte, 0..=6 | 14..=25))
        .count();
    (unprintable <= head.len() / 100 + 1).then(|| text.into_owned())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repertoire {
    Ascii,
    Unicode,
    /// Not valid in its Unicode form: GB18030, Windows-1252 and the like.
    Legacy,
}

/// Reads the whole file, and holds it if binary data follows a start that looked like text.
pub(crate) fn scan(content: &mut File, form: &'static Encoding) -> Checked<Repertoire> {
    let mut reader = reread(content)?;
    let mut decoder = form.new_decoder_with_bom_removal();
    let mut utf8 = vec![0; BUFFER_BYTES];
    let mut ascii = true;
    let mut valid = true;
    loop {
        let chunk = reader.fill_buf()?;
        let last = chunk.is_empty();
        let (result, read, written) =
            decoder.decode_to_utf8_without_replacement(chunk, &mut utf8, last);
        if utf8[..written].contains(&0) {
            return hold(msg!("content-not-text"));
        }
        ascii &= utf8[..written].is_ascii();
        valid &= !matches!(result, DecoderResult::Malformed(..));
        reader.consume(read);
        if last {
            return Ok(match (valid, ascii) {
                (false, _) => Repertoire::Legacy,
                (true, false) => Repertoire::Unicode,
                (true, true) => Repertoire::Ascii,
            });
        }
    }
}
