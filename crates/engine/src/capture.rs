//! Stdout and stderr, each within a size limit: whole if it fits, otherwise its head and its tail.

use std::collections::VecDeque;

use fumehood_types::{Limits, Stream, Truncated};

use crate::Outcome;
use crate::backend::Streams;

#[derive(Clone, Debug)]
pub struct Output {
    pub stream: Stream,
    pub text: String,
}

pub(crate) struct Captures([(Stream, Capture); 2]);

impl Captures {
    pub fn new(limits: &Limits) -> Self {
        Self([Stream::Stdout, Stream::Stderr].map(|it| (it, Capture::new(limits.output_bytes()))))
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        self.0[usize::from(stream == Stream::Stderr)].1.push(bytes);
    }

    /// Takes what is still in the pipes, but nothing written after this moment.
    pub fn take_written(&mut self, streams: &mut Streams) {
        for (stream, bytes) in streams.take_written() {
            self.push(stream, &bytes);
        }
    }

    pub fn pass_on(&mut self, listener: &dyn Fn(Output), take: fn(&mut Capture) -> String) {
        for &mut (stream, ref mut capture) in &mut self.0 {
            let text = take(capture);
            if !text.is_empty() {
                listener(Output { stream, text });
            }
        }
    }

    pub fn put_into(self, outcome: &mut Outcome) {
        let [(_, stdout), (_, stderr)] = self.0;
        let truncated = &mut outcome.truncated;
        truncated.extend(stdout.is_truncated().then_some(Truncated::Stdout));
        truncated.extend(stderr.is_truncated().then_some(Truncated::Stderr));
        outcome.stdout = stdout.into_text();
        outcome.stderr = stderr.into_text();
    }
}

#[derive(Default)]
pub(crate) struct Capture {
    limit: usize,
    /// The first `limit` bytes.
    head: Vec<u8>,
    /// The last `limit / 2` bytes, once there are more than `limit`.
    tail: VecDeque<u8>,
    total: u64,
    /// How much of `head` a listener has been given.
    streamed: usize,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            ..Self::default()
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (fitting, rest) = bytes.split_at(bytes.len().min(self.limit - self.head.len()));
        self.head.extend_from_slice(fitting);
        if !rest.is_empty() {
            if self.total <= self.limit as u64 {
                self.tail.extend(&self.head[self.limit / 2..]);
            }
            self.tail.extend(rest);
            self.tail
                .drain(..self.tail.len().saturating_sub(self.limit / 2));
        }
        self.total += bytes.len() as u64;
    }

    pub fn is_truncated(&self) -> bool {
        self.total > self.limit as u64
    }

    /// The text that arrived since the last call, up to the limit and a character boundary.
    pub fn take_new(&mut self) -> String {
        let new = without_partial_end(&self.head[self.streamed..]);
        self.streamed += new.len();
        String::from_utf8_lossy(new).into_owned()
    }

    /// All that a listener still lacks once the stream has ended.
    pub fn take_rest(&mut self) -> String {
        let mut rest = self.take_new();
        let unsent = usize::try_from(self.total - self.streamed as u64).unwrap_or(usize::MAX);
        if !self.is_truncated() {
            rest += &String::from_utf8_lossy(&self.head[self.streamed..]);
        } else if unsent <= self.tail.len() {
            let tail = self.tail.make_contiguous();
            rest += &String::from_utf8_lossy(&tail[tail.len() - unsent..]);
        } else {
            rest += &self.gap_and_tail(self.streamed);
        }
        rest
    }

    pub fn into_text(mut self) -> String {
        if !self.is_truncated() {
            return String::from_utf8_lossy(&self.head).into_owned();
        }
        let head = without_partial_end(&self.head[..self.limit / 2]);
        let text = String::from_utf8_lossy(head).into_owned();
        let shown = head.len();
        text + &self.gap_and_tail(shown)
    }

    fn gap_and_tail(&mut self, shown: usize) -> String {
        let tail = &*self.tail.make_contiguous();
        let cut = tail.iter().take(3).take_while(|it| is_continuation(**it));
        let tail = &tail[cut.count()..];
        let omitted = self.total - (shown + tail.len()) as u64;
        format!(
            "\n[... {omitted} bytes truncated ...]\n{}",
            String::from_utf8_lossy(tail)
        )
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// Drops a character whose last bytes are yet to come.
pub(crate) fn without_partial_end(bytes: &[u8]) -> &[u8] {
    let last_start = bytes
        .iter()
        .rposition(|byte| !is_continuation(*byte))
        .unwrap_or(0);
    match std::str::from_utf8(&bytes[last_start..]) {
        Err(error) if error.error_len().is_none() => &bytes[..last_start],
        _ => bytes,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The streamed text and the final text.
    fn capture(bytes: &[u8], limit: usize, step: usize) -> (String, String) {
        let mut capture = Capture::new(limit);
        let mut streamed = String::new();
        for piece in bytes.chunks(step) {
            capture.push(piece);
            streamed += &capture.take_new();
        }
        streamed += &capture.take_rest();
        (streamed, capture.into_text())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn output_that_fits_is_the_same_streamed_or_whole(bytes in prop::collection::vec(any::<u8>(), 0..64), step in 1..9_usize) {
            let expected = String::from_utf8_lossy(&bytes).into_owned();
            prop_assert_eq!(capture(&bytes, 64, step), (expected.clone(), expected));
        }

        #[test]
        fn long_output_keeps_whole_characters_at_both_ends(text in "[a销é😀]{65,200}", step in 1..99_usize) {
            let (streamed, whole) = capture(text.as_bytes(), 64, step);
            for shown in [whole].into_iter().chain((streamed != text).then_some(streamed)) {
                let (head, rest) = shown.split_once("\n[... ").unwrap();
                let (omitted, tail) = rest.split_once(" bytes truncated ...]\n").unwrap();
                prop_assert!(text.starts_with(head) && text.ends_with(tail) && head.len() >= 29 && tail.len() >= 29);
                prop_assert_eq!(head.len() + omitted.parse::<usize>().unwrap() + tail.len(), text.len());
            }
        }
    }
}
