//! What a run has produced so far, kept within its limits.

use fumehood_types::text::shortened_to_bytes;
use fumehood_types::{Limits, Stream, Truncated, Warning, WarningCode};

use crate::capture::Capture;
use crate::protocol::Event;
use crate::streams::Streams;
use crate::{Outcome, Output};

const MAX_DISPLAYS: usize = 1000;
const MAX_GUEST_WARNINGS: usize = 20;
const MAX_WARNING_BYTES: usize = 1000;

/// Stdout, then stderr.
pub(crate) struct Captures([Capture; 2]);

impl Captures {
    pub fn new(limits: &Limits) -> Self {
        Self([(); 2].map(|()| Capture::new(limits.output_bytes())))
    }

    pub fn push(&mut self, stream: Stream, bytes: &[u8]) {
        self.0[usize::from(stream == Stream::Stderr)].push(bytes);
    }

    pub fn put_into(self, outcome: &mut Outcome) {
        for (name, capture) in [Truncated::Stdout, Truncated::Stderr]
            .into_iter()
            .zip(&self.0)
        {
            outcome
                .truncated
                .extend(capture.is_truncated().then_some(name));
        }
        [outcome.stdout, outcome.stderr] = self.0.map(Capture::into_text);
    }
}

pub(crate) struct Gathered<'a> {
    pub captures: Captures,
    pub outcome: Outcome,
    output_bytes: usize,
    display_budget: usize,
    listener: &'a (dyn Fn(Output) + Sync),
}

impl<'a> Gathered<'a> {
    /// `captures` may already hold what a session printed between runs.
    pub fn new(job: &crate::Job<'a>, captures: Captures) -> Self {
        let output_bytes = job.limits.output_bytes();
        Self {
            captures,
            outcome: Outcome::new(),
            output_bytes,
            display_budget: output_bytes,
            listener: job.listener,
        }
    }

    /// Escaping a value as a JSON string can triple it.
    pub fn max_frame_bytes(&self) -> usize {
        4 * self.output_bytes + 256 * 1024
    }

    pub fn record(&mut self, event: Event) {
        let outcome = &mut self.outcome;
        match event {
            Event::Display(display) => match display.checked_size() {
                Some(size)
                    if size <= self.display_budget && outcome.displays.len() < MAX_DISPLAYS =>
                {
                    self.display_budget -= size;
                    outcome.displays.push(*display);
                }
                _ if outcome.truncated.contains(&Truncated::Displays) => {}
                _ => outcome.truncated.push(Truncated::Displays),
            },
            // Every other kind of warning is the supervisor's to give.
            Event::Warning(Warning {
                code: code @ WarningCode::MissingGlyph,
                message,
                ..
            }) if outcome.warnings.len() < MAX_GUEST_WARNINGS => {
                outcome.warnings.push(Warning::new(
                    code,
                    shortened_to_bytes(&message, MAX_WARNING_BYTES),
                ));
            }
            _ => {}
        }
    }

    pub fn pass_on(&mut self, take: fn(&mut Capture) -> String) {
        for (stream, capture) in [Stream::Stdout, Stream::Stderr]
            .into_iter()
            .zip(&mut self.captures.0)
        {
            let text = take(capture);
            if !text.is_empty() {
                (self.listener)(Output { stream, text });
            }
        }
    }

    /// Takes what is still in the pipes, but nothing written after this moment.
    pub fn take_written(&mut self, streams: &mut Streams) {
        for (stream, bytes) in streams.take_written() {
            self.captures.push(stream, &bytes);
        }
    }

    pub fn finish(mut self) -> Outcome {
        self.pass_on(Capture::take_rest);
        self.captures.put_into(&mut self.outcome);
        self.outcome
    }
}
