//! The frames between the supervisor and an interpreter: a four-byte length, then JSON. In the
//! interpreter's frames the length is followed by the four-byte id of the run that they belong to.
//! The code can write frames too, so each one is hostile.

use std::collections::BTreeMap;

use bytes::{Buf, BytesMut};
use fumehood_types::{CodeError, Forms, Language, ToolFailure, Variable, Warning};
use serde::{Deserialize, Serialize};

const LENGTH_BYTES: usize = 4;
const HEADER_BYTES: usize = 8;
/// The id in a frame that belongs to no run.
pub(crate) const NO_RUN: u32 = 0;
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
        id: u32,
        code: &'a str,
        language: Language,
        env: &'a BTreeMap<String, String>,
        one_shot: bool,
        max_value_bytes: usize,
        threads: usize,
        max_tool_argument_bytes: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        main: Option<MainCall<'a>>,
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

/// Calls the code's `main` with variables: the run's value is what that returns.
#[derive(Clone, Copy, Serialize)]
pub struct MainCall<'a> {
    /// A JSON object, as text.
    pub variables: &'a str,
    /// For JavaScript's `require`.
    pub allowed_imports: &'a [String],
    pub blocked_imports: &'a [String],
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
    Display(Box<GuestDisplay>),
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
pub struct GuestDisplay {
    #[serde(flatten)]
    pub forms: Forms,
    /// A file that the guest claims to have written, relative to the workspace.
    pub image: Option<String>,
}

impl GuestDisplay {
    /// `None` if it is nested too deeply for a client to parse.
    pub(crate) fn checked_size(&self) -> Option<usize> {
        let forms = checked_value(serde_json::to_string(&self.forms).ok()?)?;
        Some(forms.get().len() + self.image.as_ref().map_or(0, String::len))
    }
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

/// Takes the next event of `run` from the front of `buffer`, if it holds one. Frames of other runs
/// are dropped, so that a late one cannot end this run. Word of a standby may come at any time.
pub(crate) fn decode(
    buffer: &mut BytesMut,
    run: u32,
    max_bytes: usize,
) -> Result<Option<Event>, Malformed> {
    while let Some(length) = buffer.first_chunk() {
        let length = u32::from_be_bytes(*length) as usize;
        if length > max_bytes {
            return Err(Malformed);
        }
        if buffer.len() < HEADER_BYTES + length {
            break;
        }
        buffer.advance(LENGTH_BYTES);
        let owner = buffer.get_u32();
        let event = serde_json::from_slice(&buffer.split_to(length)).map_err(|_| Malformed)?;
        if owner == run || matches!(event, Event::Standby(_)) {
            return Ok(Some(event));
        }
    }
    Ok(None)
}

/// Accepts a value that any client can parse: strict JSON of bounded depth, on one line.
pub(crate) fn checked_value(text: String) -> Option<Box<serde_json::value::RawValue>> {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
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
    use serde_json::json;

    use super::*;

    fn frame(run: u32, event: &serde_json::Value) -> Vec<u8> {
        let body = event.to_string().into_bytes();
        let length = u32::try_from(body.len()).unwrap();
        [&length.to_be_bytes(), &run.to_be_bytes(), &body[..]].concat()
    }

    fn done(run: u32, exit_code: i32) -> Vec<u8> {
        frame(
            run,
            &json!({"done": {"value_truncated": false, "exit_code": exit_code}}),
        )
    }

    #[test]
    fn only_its_own_frame_ends_a_run() {
        let stream = [
            done(1, 11),
            done(NO_RUN, 10),
            done(3, 13),
            done(2, 12),
            done(1, 11),
        ];
        let mut buffer = BytesMut::from(&stream.concat()[..]);
        let event = decode(&mut buffer, 2, 1024).unwrap();
        assert!(matches!(
            event,
            Some(Event::Done(Done { exit_code: 12, .. }))
        ));
        assert!(decode(&mut buffer, 2, 1024).unwrap().is_none());
        assert!(buffer.is_empty());
    }

    #[test]
    fn a_late_frame_is_no_answer_between_runs() {
        let stream = [
            done(1, 0),
            frame(NO_RUN, &json!({"variables": {"variables": []}})),
        ];
        let event = decode(&mut BytesMut::from(&stream.concat()[..]), NO_RUN, 1024).unwrap();
        assert!(matches!(event, Some(Event::Variables { .. })));
    }

    #[test]
    fn word_of_a_standby_is_heard_during_a_run() {
        let stream = frame(NO_RUN, &json!({"standby": {"pid": 7, "lost_threads": 0}}));
        let event = decode(&mut BytesMut::from(&stream[..]), 2, 1024).unwrap();
        assert!(matches!(
            event,
            Some(Event::Standby(Standby { pid: Some(7), .. }))
        ));
    }

    #[test]
    fn nonsense_is_malformed_whatever_run_it_names() {
        let mut buffer = BytesMut::from(&frame(9, &json!("nonsense"))[..]);
        assert_eq!(decode(&mut buffer, 2, 1024).unwrap_err(), Malformed);
    }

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
            decode(&mut BytesMut::from(&[0, 0, 4, 1][..]), 1, 1024).unwrap_err(),
            Malformed
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn frames_decode_however_the_stream_is_cut(texts in prop::collection::vec(".{0,40}", 0..5), step in 1..30_usize) {
            let mut stream = Vec::new();
            for text in &texts {
                stream.extend(frame(1, &json!({"display": {"text": text}})));
            }
            let mut buffer = BytesMut::new();
            let mut decoded = Vec::new();
            for piece in stream.chunks(step) {
                buffer.extend_from_slice(piece);
                while let Some(Event::Display(display)) = decode(&mut buffer, 1, 1024).unwrap() {
                    decoded.push(display.forms.text);
                }
            }
            prop_assert_eq!(decoded, texts);
        }
    }
}
