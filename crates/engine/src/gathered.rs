//! What a run has produced so far, kept within its limits.

use fumehood_types::{Stream, Truncated, Warning, WarningCode};
use tokio::net::unix::pipe;

use crate::capture::Capture;
use crate::outcome::shortened;
use crate::protocol::Event;
use crate::{Job, Outcome, Output};

const MAX_DISPLAYS: usize = 1000;
const MAX_GUEST_WARNINGS: usize = 20;
const MAX_WARNING_BYTES: usize = 1000;

pub(crate) struct Gathered<'a> {
    /// Stdout, then stderr.
    pub captures: [Capture; 2],
    pub outcome: Outcome,
    display_budget: usize,
    listener: &'a (dyn Fn(Output) + Sync),
}

impl<'a> Gathered<'a> {
    pub fn new(job: &Job<'a>) -> Self {
        let limit = job.limits.output_bytes();
        Self {
            captures: [Capture::new(limit), Capture::new(limit)],
            outcome: Outcome::new(),
            display_budget: limit,
            listener: job.listener,
        }
    }

    pub fn record(&mut self, event: Event) {
        let outcome = &mut self.outcome;
        match event {
            Event::Display(display) => {
                let size = display.text.len() + display.image.as_ref().map_or(0, String::len);
                if size <= self.display_budget && outcome.displays.len() < MAX_DISPLAYS {
                    self.display_budget -= size;
                    outcome.displays.push(display);
                } else if !outcome.truncated.contains(&Truncated::Displays) {
                    outcome.truncated.push(Truncated::Displays);
                }
            }
            // Every other kind of warning is the supervisor's to give.
            Event::Warning(Warning {
                code: code @ WarningCode::MissingGlyph,
                message,
                ..
            }) if outcome.warnings.len() < MAX_GUEST_WARNINGS => {
                outcome
                    .warnings
                    .push(Warning::new(code, shortened(message, MAX_WARNING_BYTES)));
            }
            _ => {}
        }
    }

    pub fn pass_on(&mut self, take: fn(&mut Capture) -> String) {
        for (stream, capture) in [Stream::Stdout, Stream::Stderr]
            .into_iter()
            .zip(&mut self.captures)
        {
            let text = take(capture);
            if !text.is_empty() {
                (self.listener)(Output { stream, text });
            }
        }
    }

    /// Takes what is still in the pipes, but nothing written after this moment.
    pub fn finish(mut self, pipes: [&pipe::Receiver; 2]) -> Outcome {
        for (pipe, capture) in pipes.into_iter().zip(&mut self.captures) {
            let waiting = rustix::io::ioctl_fionread(pipe).unwrap_or(0);
            let mut buffer = vec![0; usize::try_from(waiting).unwrap_or(0)];
            let count = rustix::io::read(pipe, &mut buffer).unwrap_or(0);
            capture.push(&buffer[..count]);
        }
        self.pass_on(Capture::take_rest);
        for (name, capture) in [Truncated::Stdout, Truncated::Stderr]
            .into_iter()
            .zip(&self.captures)
        {
            self.outcome
                .truncated
                .extend(capture.is_truncated().then_some(name));
        }
        [self.outcome.stdout, self.outcome.stderr] = self.captures.map(Capture::into_text);
        self.outcome
    }
}
