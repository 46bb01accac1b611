//! Bytes from a sandbox's control socket, through the decoder and into a run's outcome.
//!
//! The first byte says how the stream is cut. If it is odd, each line that follows gets a true
//! length and run id, since mutation seldom keeps them.
#![no_main]

// The engine keeps these two private, so they are compiled here beside stand-ins for the rest.
#[expect(dead_code, reason = "only the receiving side is fuzzed")]
#[path = "../../crates/engine/src/outcome.rs"]
mod outcome;
#[expect(dead_code, reason = "only the receiving side is fuzzed")]
#[path = "../../crates/engine/src/protocol.rs"]
mod protocol;

use bytes::BytesMut;
use fumehood_policy::LimitRules;
use fumehood_types::{Limits, Status, Truncated};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::outcome::{Ending, Outcome};
use crate::protocol::{Done, Event, GuestDisplay, Malformed};

type Reads = ();

const RUN: u32 = 1;
const MAX_FRAME_BYTES: usize = 8192;
const MAX_VALUE_DEPTH: usize = 100;
const LIMITS: Limits = Limits {
    output_kib: 1,
    ..LimitRules::STANDARD.defaults
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&cut, rest)) = input.split_first() else {
        return;
    };
    let stream = if cut % 2 == 1 {
        framed(rest)
    } else {
        rest.to_vec()
    };
    let whole = decode(&stream, usize::MAX);
    let in_pieces = decode(&stream, usize::from(cut / 2) + 1);
    assert_eq!(format!("{whole:?}"), format!("{in_pieces:?}"));
    for event in whole.into_iter().flatten() {
        match event {
            Event::Display(display) => check_display(&display),
            Event::Done(done) => check_outcome(done),
            _ => {}
        }
    }
});

fn framed(lines: &[u8]) -> Vec<u8> {
    let mut stream = Vec::new();
    for line in lines.split(|byte| *byte == b'\n') {
        stream.extend(u32::try_from(line.len()).unwrap().to_be_bytes());
        stream.extend(RUN.to_be_bytes());
        stream.extend(line);
    }
    stream
}

/// As the supervisor reads: up to the first frame that is malformed.
fn decode(stream: &[u8], piece_bytes: usize) -> Vec<Result<Event, Malformed>> {
    let (mut buffer, mut events) = (BytesMut::new(), Vec::new());
    for piece in stream.chunks(piece_bytes) {
        buffer.extend_from_slice(piece);
        while let Some(event) = protocol::decode(&mut buffer, RUN, MAX_FRAME_BYTES).transpose() {
            events.push(event);
            if matches!(events.last(), Some(Err(_))) {
                return events;
            }
        }
        assert!(buffer.len() < 8 + MAX_FRAME_BYTES, "it waits for too much");
    }
    events
}

/// A display that is accepted can be stored and read again, and is charged its full size.
fn check_display(display: &GuestDisplay) {
    let Some(size) = display.checked_size() else {
        return;
    };
    let forms = serde_json::to_string(&display.forms).unwrap();
    assert!(size >= forms.len());
    let stored: Value = serde_json::from_str(&format!(r#"{{"displays":[{forms}]}}"#)).unwrap();
    assert!(depth(&stored["displays"][0]) <= MAX_VALUE_DEPTH);
}

fn check_outcome(done: Done) {
    let (had_value, had_error) = (done.value.is_some(), done.error.is_some());
    let mut outcome = Outcome::new();
    outcome.conclude(Ending::Finished(done), &LIMITS, None);

    assert_eq!(outcome.status != Status::Success, had_error);
    // Only the supervisor's clock decides a time-out.
    assert_ne!(outcome.status, Status::Timeout);
    if let Some(error) = &outcome.error {
        let ellipsis = '…'.len_utf8();
        assert!(error.name.len() <= 200 + ellipsis);
        assert!(error.message.len() <= 4096 + ellipsis);
    }
    match outcome.value {
        Some(value) => check_value(&value),
        None => assert!(!had_value || outcome.truncated.contains(&Truncated::Value)),
    }
}

/// The value goes into a result as it is, so it must not be able to change the rest.
fn check_value(value: &RawValue) {
    #[derive(Serialize, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Reply<'a> {
        #[serde(borrow)]
        value: &'a RawValue,
        status: u8,
    }

    assert!(value.get().len() <= LIMITS.output_bytes());
    let sent = serde_json::to_string(&Reply { value, status: 7 }).unwrap();
    assert!(!sent.contains(['\n', '\r']), "it would end an event's line");
    let received: Reply = serde_json::from_str(&sent).unwrap();
    assert_eq!((received.value.get(), received.status), (value.get(), 7));
    // Huge numbers and lone surrogates are JSON too, although `Value` cannot hold them.
    match serde_json::from_str(value.get()) {
        Ok(parsed) => assert!(depth(&parsed) <= MAX_VALUE_DEPTH),
        Err(error) => assert!(!error.to_string().contains("recursion"), "{error}"),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
