//! Which encoding a text file is in.

use std::fs::File;
use std::io::{self, BufRead};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GB18030, GBK, UTF_8};
use fumehood_types::{InspectOptions, Inspection};

use super::reread;
use crate::report::warn;
use crate::row::clipped;

const EVIDENCE_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub(super) struct Charset {
    pub encoding: &'static Encoding,
    is_guess: bool,
}

impl Charset {
    pub fn describe(self, inspection: &mut Inspection) {
        let name = self.encoding.name().to_ascii_lowercase();
        if self.is_guess {
            let message = format!(
                "The file is not Unicode, and reads best as {name}. If its text looks wrong, set `encoding`."
            );
            warn(inspection, "encoding_guessed", message);
        }
        inspection.encoding = Some(name);
    }
}

/// Takes the web's labels and Python's.
pub(crate) fn chosen_encoding(
    options: &InspectOptions,
) -> Result<Option<&'static Encoding>, String> {
    let Some(given) = &options.encoding else {
        return Ok(None);
    };
    let label = given.to_ascii_lowercase().replace('_', "-");
    let label = match label.as_str() {
        "utf-8-sig" => "utf-8",
        "utf-16-le" => "utf-16le",
        "utf-16-be" => "utf-16be",
        "latin-1" => "latin1",
        "cp932" => "shift-jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "cp950" => "big5",
        other => other,
    };
    Encoding::for_label_no_replacement(label.as_bytes()).map(Some).ok_or_else(|| {
        format!(
            "{:?} is not a known encoding. Use a name such as utf-8, utf-16le, gb18030, big5, shift_jis or windows-1252",
            clipped(given, 40)
        )
    })
}

pub(super) fn detect(file: &File, head: &[u8], options: &InspectOptions) -> io::Result<Charset> {
    let known = Encoding::for_bom(head)
        .map(|(encoding, _)| encoding)
        .or(chosen_encoding(options).ok().flatten())
        .or(Some(fumehood_content::unicode_form(head)).filter(|form| *form != UTF_8));
    if let Some(encoding) = known {
        return Ok(Charset {
            encoding,
            is_guess: false,
        });
    }
    let evidence = lines_beyond_ascii(file)?;
    let (mut valid, mut invalid) = (0, 0);
    for chunk in evidence.utf8_chunks() {
        valid += chunk
            .valid()
            .chars()
            .filter(|letter| !letter.is_ascii())
            .count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    // Other encodings are seldom valid UTF-8 by chance, so a few bad bytes are damage.
    if valid >= invalid * 4 {
        return Ok(Charset {
            encoding: UTF_8,
            is_guess: false,
        });
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&evidence, false);
    let guess = detector.guess(None, Utf8Detection::Deny);
    Ok(Charset {
        encoding: if guess == GBK { GB18030 } else { guess },
        is_guess: true,
    })
}

/// The first accent may come after a gigabyte of ASCII.
fn lines_beyond_ascii(file: &File) -> io::Result<Vec<u8>> {
    let (mut reader, mut evidence) = (reread(file)?, Vec::new());
    while evidence.len() < EVIDENCE_BYTES {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            break;
        }
        let is_within_line = |evidence: &[u8]| evidence.last().is_some_and(|last| *last != b'\n');
        if !chunk.is_ascii() || is_within_line(&evidence) {
            for line in chunk.split_inclusive(|byte| *byte == b'\n') {
                if !line.is_ascii() || is_within_line(&evidence) {
                    evidence.extend(line);
                }
            }
        }
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(evidence)
}
