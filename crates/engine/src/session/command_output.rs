//! A command's recent output, for readers who come and go.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use fumehood_types::Stream;

use crate::Outcome;
use crate::capture::without_partial_end;

/// What a chunk costs beyond its bytes, so that many tiny ones are bounded too.
const CHUNK_OVERHEAD: usize = 64;

/// Never ends in the middle of a character that a later chunk completes.
#[derive(Clone, Debug)]
pub struct Chunk {
    /// Counts from 1. A gap means that a slow reader missed some.
    pub position: u64,
    pub stream: Stream,
    pub bytes: Bytes,
}

pub enum CommandEvent {
    Output(Chunk),
    Ended(Arc<Outcome>),
}

#[derive(Default)]
pub(super) struct Backlog {
    chunks: VecDeque<Chunk>,
    room: usize,
    limit: usize,
    pub count: u64,
    /// The start of a character, for stdout and for stderr.
    partial: [Vec<u8>; 2],
    pub outcome: Option<Arc<Outcome>>,
}

impl Backlog {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            ..Self::default()
        }
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        let partial = &mut self.partial[usize::from(stream == Stream::Stderr)];
        let mut whole = [partial.as_slice(), bytes].concat();
        *partial = whole.split_off(without_partial_end(&whole).len());
        self.append(stream, whole);
    }

    pub fn end(&mut self, outcome: Outcome) {
        let [stdout, stderr] = std::mem::take(&mut self.partial);
        self.append(Stream::Stdout, stdout);
        self.append(Stream::Stderr, stderr);
        self.outcome = Some(Arc::new(outcome));
    }

    fn append(&mut self, stream: Stream, bytes: Vec<u8>) {
        if bytes.is_empty() {
            return;
        }
        while self.room + bytes.len() > self.limit
            && let Some(oldest) = self.chunks.pop_front()
        {
            self.room -= oldest.bytes.len() + CHUNK_OVERHEAD;
        }
        self.room += bytes.len() + CHUNK_OVERHEAD;
        self.count += 1;
        self.chunks.push_back(Chunk {
            position: self.count,
            stream,
            bytes: bytes.into(),
        });
    }

    /// Whether what comes after `position` takes over half the room, so that more might push it out.
    pub fn could_drop_after(&self, position: u64) -> bool {
        let latest = self.chunks.iter().rev();
        let mut size = 0;
        latest
            .take_while(|chunk| chunk.position > position)
            .any(|chunk| {
                size += chunk.bytes.len() + CHUNK_OVERHEAD;
                size > self.limit / 2
            })
    }

    pub fn after(&self, position: u64) -> Option<CommandEvent> {
        let next = self.chunks.get(
            self.chunks
                .partition_point(|chunk| chunk.position <= position),
        );
        next.cloned()
            .map(CommandEvent::Output)
            .or_else(|| self.outcome.clone().map(CommandEvent::Ended))
    }
}
