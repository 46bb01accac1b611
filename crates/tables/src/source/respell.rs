//! Python writes `NaN` and `Infinity` into JSON, which has no such words.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

/// With valid JSON of the same meaning.
const WORDS: [(&[u8], &[u8]); 2] = [(b"NaN", b"null"), (b"Infinity", b"1e999")];

pub(super) struct Respelled<R> {
    source: R,
    ready: VecDeque<u8>,
    /// The letters in hand, outside a string.
    word: Vec<u8>,
    is_in_string: bool,
    is_escaped: bool,
}

impl<R> Respelled<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            ready: VecDeque::new(),
            word: Vec::new(),
            is_in_string: false,
            is_escaped: false,
        }
    }
}

impl<R: BufRead> Read for Respelled<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.is_empty() {
            let piece = self.source.fill_buf()?;
            if piece.is_empty() {
                self.ready.extend(self.word.drain(..));
                break;
            }
            for byte in piece {
                let may_be_word =
                    !self.is_in_string && (matches!(byte, b'N' | b'I') || !self.word.is_empty());
                if may_be_word && byte.is_ascii_alphabetic() {
                    self.word.push(*byte);
                    if let Some((_, valid)) = WORDS.iter().find(|(word, _)| *word == self.word) {
                        self.ready.extend(*valid);
                        self.word.clear();
                    }
                    continue;
                } else if may_be_word {
                    self.ready.extend(self.word.drain(..));
                }
                self.is_in_string ^= *byte == b'"' && !self.is_escaped;
                self.is_escaped = *byte == b'\\' && !self.is_escaped;
                self.ready.push_back(*byte);
            }
            let length = piece.len();
            self.source.consume(length);
        }
        self.ready.read(buffer)
    }
}
