//! Reads JSON as Python writes it, with `NaN` and `Infinity`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::Encoding;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use fumehood_types::msg;

use crate::text::reread;

const MAX_DEPTH: usize = 100;
const MAX_STRING_MIB: usize = 64;

/// For a parser that keeps what it reads, so depth and strings are bounded.
pub(super) fn open(content: &mut File) -> io::Result<impl Read> {
    Ok(BufReader::new(Lenient {
        is_bounded: true,
        // serde_json refuses a number that is out of range.
        infinity: b"null",
        ..Lenient::new(reread(content)?, None)
    }))
}

/// Yields UTF-8 without a BOM.
pub struct Lenient<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    is_bounded: bool,
    infinity: &'static [u8],
    pending: &'static [u8],
    depth: usize,
    /// The length so far of the string being read.
    string_bytes: Option<usize>,
    escaped: bool,
}

impl<R: Read> Lenient<R> {
    /// Without an encoding, invalid bytes are left for the parser to refuse.
    pub fn new(input: R, encoding: Option<&'static Encoding>) -> Self {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder
            .encoding(encoding)
            .bom_sniffing(false)
            .strip_bom(true);
        Self {
            input: BufReader::new(decoder.build(input)),
            is_bounded: false,
            infinity: b"1e999",
            pending: b"",
            depth: 0,
            string_bytes: None,
            escaped: false,
        }
    }

    fn next(&mut self) -> io::Result<Option<u8>> {
        if let Some(&byte) = self.pending.split_off_first() {
            return Ok(Some(byte));
        }
        let Some(&byte) = self.input.fill_buf()?.first() else {
            return Ok(None);
        };
        self.input.consume(1);
        if let Some(length) = self.string_bytes {
            if self.is_bounded && length > MAX_STRING_MIB << 20 {
                return Err(io::Error::other(msg!(
                    "content-long-string",
                    max = MAX_STRING_MIB
                )));
            }
            self.string_bytes = (self.escaped || byte != b'"').then_some(length + 1);
            self.escaped = !self.escaped && byte == b'\\';
            return Ok(Some(byte));
        }
        match byte {
            b'"' => self.string_bytes = Some(0),
            b'[' | b'{' if self.is_bounded && self.depth == MAX_DEPTH => {
                let message = msg!("content-json-too-deep", max = MAX_DEPTH);
                return Err(io::Error::other(message));
            }
            b'[' | b'{' => self.depth += 1,
            b']' | b'}' => self.depth = self.depth.saturating_sub(1),
            b'N' => return self.respell(byte, b"aN", b"null"),
            b'I' => return self.respell(byte, b"nfinity", self.infinity),
            b'-' if self.infinity == b"null" && self.input.fill_buf()?.starts_with(b"I") => {
                return self.respell(b'I', b"Infinity", self.infinity);
            }
            _ => {}
        }
        Ok(Some(byte))
    }

    /// Any other word yields `otherwise`, which the parser refuses with its position.
    fn respell(
        &mut self,
        otherwise: u8,
        rest: &[u8],
        valid: &'static [u8],
    ) -> io::Result<Option<u8>> {
        for expected in rest {
            if self.input.fill_buf()?.first() != Some(expected) {
                return Ok(Some(otherwise));
            }
            self.input.consume(1);
        }
        self.pending = valid;
        self.next()
    }
}

impl<R: Read> Read for Lenient<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        for (filled, slot) in buffer.iter_mut().enumerate() {
            match self.next()? {
                Some(byte) => *slot = byte,
                None => return Ok(filled),
            }
        }
        Ok(buffer.len())
    }
}
