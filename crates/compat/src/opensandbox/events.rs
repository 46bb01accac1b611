//! A stream of events: JSON objects between blank lines, which only its label calls server-sent.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use fumehood_types::{CodeError, Stream, Timestamp, word};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::sync::mpsc;

const PING_EVERY: Duration = Duration::from_secs(5);
/// A longer line is sent in pieces.
const MAX_LINE_BYTES: usize = 1024 * 1024;

pub(super) fn milliseconds_now() -> i64 {
    Timestamp::now().micros() / 1000
}

fn frame(kind: &str, mut fields: Value) -> String {
    fields["type"] = kind.into();
    fields["timestamp"] = milliseconds_now().into();
    format!("{fields}\n\n")
}

/// Gathers events until they are flushed.
pub(super) struct Events {
    sender: mpsc::Sender<String>,
    gathered: String,
    /// For stdout and stderr: the line so far, and whether the last one ended with a return.
    lines: [(String, bool); 2],
}

impl Events {
    /// The response ends when the writer is dropped.
    pub fn open() -> (Self, Response) {
        let (sender, receiver) = mpsc::channel(2);
        let frames = stream::unfold(receiver, async |mut receiver| {
            let next = tokio::time::timeout(PING_EVERY, receiver.recv()).await;
            let text = next.unwrap_or_else(|_| Some(frame("ping", json!({"text": "pong"}))))?;
            Some((Ok::<_, Infallible>(text), receiver))
        });
        let events = Self {
            sender,
            gathered: String::new(),
            lines: Default::default(),
        };
        (events, respond(Body::from_stream(frames)))
    }

    /// Ends when the client hangs up. The response stays open for as long as this is held.
    pub fn hung_up(&self) -> impl Future<Output = ()> + use<> {
        let sender = self.sender.clone();
        async move { sender.closed().await }
    }

    pub async fn flush(&mut self) {
        if !self.gathered.is_empty() {
            let _ = self.sender.send(std::mem::take(&mut self.gathered)).await;
        }
    }

    pub fn add(&mut self, kind: &str, fields: Value) {
        self.gathered += &frame(kind, fields);
    }

    pub fn text(&mut self, kind: &str, text: &str) {
        self.add(kind, json!({"text": text}));
    }

    /// One event for each line, without its ending. An empty line is sent as `\n`.
    pub fn lines(&mut self, stream: Stream, text: &str) {
        let kind = word(&stream);
        let index = usize::from(stream == Stream::Stderr);
        let (mut line, mut after_return) = std::mem::take(&mut self.lines[index]);
        for piece in text.split_inclusive(['\n', '\r']) {
            let content = piece.strip_suffix(['\n', '\r']);
            line += content.unwrap_or(piece);
            let completes_ending = after_return && piece == "\n";
            if (content.is_some() && !completes_ending) || line.len() >= MAX_LINE_BYTES {
                self.text(&kind, if line.is_empty() { "\n" } else { &line });
                line.clear();
            }
            after_return = piece.ends_with('\r');
        }
        self.lines[index] = (line, after_return);
    }

    pub fn end_lines(&mut self) {
        for (kind, (line, _)) in ["stdout", "stderr"]
            .into_iter()
            .zip(std::mem::take(&mut self.lines))
        {
            if !line.is_empty() {
                self.text(kind, &line);
            }
        }
    }

    /// The protocol has no other way to say so.
    pub fn note_lost_output(&mut self) {
        self.text(
            "stderr",
            "[Fumehood left out some output, which was over its limit.]",
        );
    }

    pub fn complete(&mut self, duration_ms: u64) {
        self.add("execution_complete", json!({"execution_time": duration_ms}));
    }

    pub fn error(&mut self, name: &str, value: &str, traceback: &str) {
        let traceback: Vec<_> = traceback.lines().collect();
        let error = json!({"ename": name, "evalue": value, "traceback": traceback});
        self.add("error", json!({"error": error}));
    }

    /// How a command ends. One that was stopped has the exit code -1, and its traceback says why.
    pub fn exit(&mut self, code: Option<i32>, error: Option<&CodeError>, duration_ms: u64) {
        self.end_lines();
        match error {
            None => self.complete(duration_ms),
            Some(error) => {
                let code = code.filter(|code| *code != 0).unwrap_or(-1);
                self.error("CommandExecError", &code.to_string(), &error.message);
            }
        }
    }
}

pub(super) fn respond(body: Body) -> Response {
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        ("x-accel-buffering", "no"),
    ];
    (headers, body).into_response()
}
