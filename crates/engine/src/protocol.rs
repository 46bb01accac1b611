//! The frames between the supervisor and an interpreter: a four-byte length, then JSON.
//! The code can write frames too, so each one is hostile.

use std::collections::BTreeMap;

use bytes::{Buf, BytesMut};
use fumehood_types::{CodeError, Language, ToolFailure, Variable, Warning};
use serde::{Deserialize, Serialize};

const LENGTH_BYTES: usize = 4;
/// JSON parsers commonly refuse more than 128 levels, and a result adds its own.
const MAX_VALUE_DEPTH: usize = 100;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request<'a> {
    Rehearse {
        modules: &'a [&'a str],
    },
    Checkpoint {},
    Variables {},
    Setup {
        env: &'a BTreeMap<String, String>,
        cwd: Option<&'a str>,
    },
    Node {
        path: &'a std::path::Path,
    },
    Exec {
        argv: &'a [String],
        env: &'a BTreeMap<String, String>,
        cwd: &'a str,
        terminal: bool,
    },
    Run {
        code: &'a str,
        language: Language,
        env: &'a BTreeMap<String, String>,
        one_shot: bool,
        max_value_bytes: usize,
        threads: usize,
        max_tool_argument_bytes: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        main: Option<crate::MainCall<'a>>,
    },
    ToolResult {
        id: u64,
        /// JSON text.
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<&'a String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a ToolFailure>,
    },
}

impl Request<'_> {
    pub fn encode(&self) -> Vec<u8> {
        let mut frame = vec![0; LENGTH_BYTES];
        serde_json::to_writer(&mut frame, self).expect("a request holds only strings and numbers");
        let length = u32::try_from(frame.len() - LENGTH_BYTES).expect("code has a size limit");
        frame[..LENGTH_BYTES].copy_from_slice(&length.to_be_bytes());
        frame
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Rehearsed {},
    Awake(Awake),
    Standby(Standby),
    Variables {
        variables: Vec<Variable>,
    },
    Display(Box<crate::GuestDisplay>),
    Warning(Warning),
    /// The arguments are JSON text.
    ToolCall {
        id: u64,
        name: String,
        arguments: String,
    },
    Done(Done),
}

#[derive(Debug, Deserialize)]
pub(crate) struct Standby {
    pub pid: Option<u32>,
    pub lost_threads: u32,
    /// Why there is none.
    pub reason: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Awake {
    /// The first of the `closed_count` files that the standby had to close.
    pub closed_files: Vec<String>,
    pub closed_count: usize,
    /// Why it cannot take over.
    pub refusal: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Done {
    /// JSON text.
    pub value: Option<String>,
    pub value_truncated: bool,
    pub exit_code: i32,
    pub error: Option<GuestError>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct GuestError {
    #[serde(flatten)]
    pub error: CodeError,
    /// The symbolic name of the system error behind the exception.
    pub errno: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Malformed;

/// Takes one whole frame from the front of `buffer`, if it holds one.
pub(crate) fn decode(buffer: &mut BytesMut, max_bytes: usize) -> Result<Option<Event>, Malformed> {
    let Some(header) = buffer.first_chunk::<LENGTH_BYTES>() else {
        return Ok(None);
    };
    let length = u32::from_be_bytes(*header) as usize;
    if length > max_bytes {
        return Err(Malformed);
    }
    if buffer.len() < LENGTH_BYTES + length {
        return Ok(None);
    }
    buffer.advance(LENGTH_BYTES);
    serde_json::from_slice(&buffer.split_to(length))
        .map(Some)
        .map_err(|_| Malformed)
}

/// Accepts a value that any client can parse: strict JSON of bounded depth, on one line.
pub(crate) fn checked_value(text: String) -> Option<Box<serde_json::value::RawValue>> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for byte in text.bytes() {
        match byte {
            b'\n' | b'\r' => return None,
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_VALUE_DEPTH {
            return None;
        }
    }
    serde_json::value::RawValue::from_string(text).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_value_must_be_strict_and_shallow() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert_eq!(
            checked_value("1180591620717411303424".into())
                .unwrap()
                .get(),
            "1180591620717411303424"
        );
        assert!(checked_value(format!("\"\\\"{}\"", nested(500))).is_some());
        for bad in [
            "NaN".into(),
            "1,\"status\":2".into(),
            "[\n]".into(),
            nested(101),
        ] {
            assert!(checked_value(bad).is_none());
        }
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_header() {
        assert_eq!(
            decode(&mut BytesMut::from(&[0, 0, 4, 1][..]), 1024).unwrap_err(),
            Malformed
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn frames_decode_however_the_stream_is_cut(texts in prop::collection::vec(".{0,40}", 0..5), step in 1..30_usize) {
            let mut stream = Vec::new();
            for text in &texts {
                let body = serde_json::json!({"display": {"text": text}}).to_string();
                stream.extend(u32::try_from(body.len()).unwrap().to_be_bytes());
                stream.extend(body.bytes());
            }
            let (mut buffer, mut decoded) = (BytesMut::new(), Vec::new());
            for piece in stream.chunks(step) {
                buffer.extend_from_slice(piece);
                while let Some(Event::Display(display)) = decode(&mut buffer, 1024).unwrap() {
                    decoded.push(display.forms.text);
                }
            }
            prop_assert_eq!(decoded, texts);
        }
    }
}
