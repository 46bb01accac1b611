//! One run: sends the code, gathers what comes back, and holds the limits meanwhile.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Buf;
use fumehood_types::text::shortened_to_bytes;
use fumehood_types::{
    Language, LimitName, Limits, ToolFailure, ToolFailureKind, Truncated, Warning, WarningCode,
    msg, text,
};
use futures_util::future::{BoxFuture, OptionFuture};
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;

use crate::capture::{Capture, Captures, Output};
use crate::fixed_limits::thread_count;
use crate::interpreter::Interpreter;
use crate::meter::{Activity, Meter, Work};
use crate::outcome::{Ending, Outcome};
use crate::protocol::{Event, MainCall, Request};
use crate::reads::ReadWatch;

const MAX_DISPLAYS: usize = 1000;
const MAX_GUEST_WARNINGS: usize = 20;
const MAX_WARNING_BYTES: usize = 1000;
/// How much longer JSON text can get as a JSON string.
const ESCAPED: usize = 3;
const ARGUMENT_BYTES_WITHOUT_TOOLS: usize = 64 * 1024;

/// Answers `call_tool`. A call is dropped if its run ends first.
pub trait Tools: Sync {
    fn max_argument_bytes(&self) -> usize;

    /// The arguments and the value are JSON text.
    fn call(&self, name: String, arguments: String) -> BoxFuture<'_, Result<String, ToolFailure>>;
}

pub struct RunSpec<'a> {
    pub code: &'a str,
    pub language: Language,
    pub env: &'a BTreeMap<String, String>,
    pub limits: &'a Limits,
    /// Receives output as it appears: at most one and a half times `output_kib` of each stream.
    pub listener: &'a (dyn Fn(Output) + Sync),
    pub cancel: &'a CancellationToken,
    pub tools: Option<&'a dyn Tools>,
    pub main: Option<MainCall<'a>>,
}

pub(crate) struct Run<'a> {
    spec: &'a RunSpec<'a>,
    pub activity: Activity<'a>,
    pub captures: Captures,
    pub outcome: Outcome,
    display_budget: usize,
    reads: ReadWatch,
    refused_a_process: Option<bool>,
}

impl<'a> Run<'a> {
    /// `earlier` is what a session printed between runs.
    pub fn begin(
        spec: &'a RunSpec<'a>,
        meter: &'a Meter,
        family: u32,
        reads: ReadWatch,
        earlier: Captures,
    ) -> Self {
        Self {
            spec,
            activity: meter.begin(family, Work::Run(spec.limits.timeout())),
            captures: earlier,
            outcome: Outcome::new(),
            display_budget: spec.limits.output_bytes(),
            reads,
            refused_a_process: None,
        }
    }

    pub async fn execute(&mut self, interpreter: &mut Interpreter, one_shot: bool) -> Ending {
        let spec = self.spec;
        interpreter.run = interpreter.run % u32::MAX + 1;
        let request = Request::Run {
            id: interpreter.run,
            code: &text::source(spec.code),
            language: spec.language,
            env: spec.env,
            one_shot,
            max_value_bytes: spec.limits.output_bytes(),
            threads: thread_count(spec.limits.cpus, spec.limits.processes),
            max_tool_argument_bytes: max_argument_bytes(spec.tools),
            main: spec.main,
        }
        .encode();
        supervise(self, interpreter, &request, spec.cancel, spec.tools).await
    }

    /// Whether code that was interrupted stops within `grace`, and so keeps its variables.
    pub async fn stops_within(&mut self, interpreter: &mut Interpreter, grace: Duration) -> bool {
        self.activity.allow_grace(grace);
        let never = CancellationToken::new();
        let Ending::Finished(done) = supervise(self, interpreter, &[], &never, None).await else {
            return false;
        };
        // Where the code was, which says more than the limit alone.
        self.outcome.interrupted_at = done.error.map(|failure| failure.error);
        true
    }

    /// Takes the last reading, and names the limit that it shows to be passed.
    pub fn stop_meter(&mut self) -> Option<LimitName> {
        self.outcome.duration = self.activity.elapsed();
        let limit = self.activity.finish();
        self.outcome.usage = self.activity.usage();
        self.refused_a_process = self.activity.refused_a_process();
        limit
    }

    pub fn finish(mut self, ending: Ending) -> Outcome {
        let mut outcome = self.outcome;
        self.captures
            .pass_on(self.spec.listener, Capture::take_rest);
        self.captures.put_into(&mut outcome);
        outcome.reads = self.reads.finish();
        outcome.conclude(ending, self.spec.limits, self.refused_a_process);
        outcome
    }

    fn record(&mut self, event: Event) {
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
                let message = shortened_to_bytes(&message, MAX_WARNING_BYTES);
                outcome.warnings.push(Warning::new(code, message));
            }
            _ => {}
        }
    }
}

/// Sends `request`, and waits for the run to end.
async fn supervise(
    run: &mut Run<'_>,
    interpreter: &mut Interpreter,
    mut request: &[u8],
    cancel: &CancellationToken,
    tools: Option<&dyn Tools>,
) -> Ending {
    let Interpreter {
        requests,
        unsent,
        events,
        streams,
        process,
        run: id,
    } = interpreter;
    // Escaping a value as a JSON string can triple it.
    let max_result_bytes = 4 * run.spec.limits.output_bytes() + 256 * 1024;
    let max_frame_bytes = max_result_bytes + ESCAPED * max_argument_bytes(tools);
    let mut call = None::<BoxFuture<'_, Vec<u8>>>;
    let mut has_events = true;
    loop {
        let outgoing = if request.is_empty() {
            &unsent[..]
        } else {
            request
        };
        // In this order, so that no flood of output can put off a limit.
        tokio::select! {
            biased;
            written = requests.write(outgoing), if !outgoing.is_empty() => {
                // Failure means that the process is gone, which another branch will see.
                let count = written.unwrap_or(outgoing.len());
                if request.is_empty() { unsent.advance(count) } else { request.advance(count) }
            }
            () = cancel.cancelled() => return Ending::Cancelled,
            limit = run.activity.tick() => {
                run.captures.pass_on(run.spec.listener, Capture::take_new);
                if let Some(limit) = limit {
                    return Ending::Limit(limit);
                }
            }
            Some(reply) = OptionFuture::from(call.as_mut()) => {
                *unsent = reply.into();
                call = None;
            }
            // Code that does not read its replies gets no more.
            event = events.next(*id, max_frame_bytes), if has_events && unsent.is_empty() => match event {
                Ok(Some(Event::Done(done))) => return Ending::Finished(done),
                Ok(Some(Event::ToolCall { id, name, arguments })) => {
                    // What the code printed before the call is shown before it too.
                    run.captures.take_written(streams);
                    run.captures.pass_on(run.spec.listener, Capture::take_new);
                    call = Some(Box::pin(answer(tools, id, name, arguments)));
                }
                Ok(Some(event)) => run.record(event),
                Ok(None) => has_events = false,
                Err(_) => return Ending::BrokeProtocol,
            },
            () = process.ended() => return Ending::Exited(process.exit_status().await),
            (stream, bytes) = streams.read() => run.captures.push(stream, &bytes),
        }
    }
}

async fn answer(tools: Option<&dyn Tools>, id: u64, name: String, arguments: String) -> Vec<u8> {
    let outcome = match tools {
        Some(tools) => tools.call(name, arguments).await,
        None => Err(ToolFailureKind::UnknownTool.because(msg!("tool-unavailable"))),
    };
    Request::ToolResult {
        id,
        value: outcome.as_ref().ok(),
        error: outcome.as_ref().err(),
    }
    .encode()
}

fn max_argument_bytes(tools: Option<&dyn Tools>) -> usize {
    tools.map_or(ARGUMENT_BYTES_WITHOUT_TOOLS, Tools::max_argument_bytes)
}
