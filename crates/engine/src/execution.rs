//! One run: sends the code, gathers what comes back, and holds the limits meanwhile.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use bytes::Buf;
use fumehood_types::{Language, LimitName, Limits, Stream, ToolFailure, ToolFailureKind, text};
use futures_util::future::{BoxFuture, OptionFuture};
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};
use tokio_util::sync::CancellationToken;

use crate::capture::Capture;
use crate::enclosure::thread_count;
use crate::freezer::Clock;
use crate::gathered::Gathered;
use crate::interpreter::Interpreter;
use crate::outcome::Ending;
use crate::protocol::{Event, Request};

/// How often usage is checked and output is passed on.
pub(crate) const TICK: Duration = Duration::from_millis(10);

/// How much longer JSON text can get as a JSON string.
const ESCAPED: usize = 3;
const ARGUMENT_BYTES_WITHOUT_TOOLS: usize = 64 * 1024;

/// Answers `call_tool`. A call is dropped if its run ends first.
pub trait Tools: Sync {
    fn max_argument_bytes(&self) -> usize;

    /// The arguments and the value are JSON text.
    fn call(&self, name: String, arguments: String) -> BoxFuture<'_, Result<String, ToolFailure>>;
}

pub struct Job<'a> {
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

/// Runs the code as FastGPT's code node does: the value is what its `main` returns.
#[derive(Clone, Copy, Serialize)]
pub struct MainCall<'a> {
    /// A JSON object, as text.
    pub variables: &'a str,
    /// For JavaScript's `require`.
    pub allowed_imports: &'a [String],
    pub blocked_imports: &'a [String],
}

#[derive(Clone, Debug)]
pub struct Output {
    pub stream: Stream,
    pub text: String,
}

impl Job<'_> {
    pub(crate) fn deadline<'a>(&'a self, clock: &'a Clock<'a>) -> Deadline<'a> {
        Deadline {
            patience: self.limits.timeout(),
            clock: Some(clock),
            cancel: self.cancel,
        }
    }

    pub(crate) fn request(&self, one_shot: bool) -> Vec<u8> {
        let threads = thread_count(self.limits.cpus, self.limits.processes);
        let Self {
            code,
            language,
            env,
            ..
        } = *self;
        Request::Run {
            code: &text::source(code),
            language,
            env,
            one_shot,
            max_value_bytes: self.limits.output_bytes(),
            threads,
            max_tool_argument_bytes: max_argument_bytes(self.tools),
            main: self.main,
        }
        .encode()
    }
}

/// When a run must end.
pub(crate) struct Deadline<'a> {
    pub patience: Duration,
    /// Without one, time also passes while the sandbox is frozen.
    pub clock: Option<&'a Clock<'a>>,
    pub cancel: &'a CancellationToken,
}

/// Sends `request`, and waits for the run to end. `check` names a limit that has been passed.
pub(crate) async fn supervise(
    interpreter: &mut Interpreter,
    gathered: &mut Gathered<'_>,
    request: &[u8],
    Deadline {
        patience,
        clock,
        cancel,
    }: Deadline<'_>,
    tools: Option<&dyn Tools>,
    mut check: impl FnMut() -> Option<LimitName>,
) -> Ending {
    let Interpreter {
        requests,
        unsent,
        events,
        streams,
        process,
    } = interpreter;
    let mut request = request;
    let mut deadline = pin!(sleep(patience));
    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let max_frame_bytes = gathered.max_frame_bytes() + ESCAPED * max_argument_bytes(tools);
    let (mut call, mut has_events) = (None::<BoxFuture<'_, Vec<u8>>>, true);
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
            () = &mut deadline => match clock.map(|clock| patience.saturating_sub(clock.elapsed())) {
                None | Some(Duration::ZERO) => return Ending::Limit(LimitName::TimeoutSeconds),
                Some(left) => deadline.set(sleep(left.max(TICK))),
            },
            _ = ticks.tick() => {
                gathered.pass_on(Capture::take_new);
                if let Some(limit) = check() {
                    return Ending::Limit(limit);
                }
            }
            Some(reply) = OptionFuture::from(call.as_mut()) => (*unsent, call) = (reply.into(), None),
            // Code that does not read its replies gets no more.
            event = events.next(max_frame_bytes), if has_events && unsent.is_empty() => match event {
                Ok(Some(Event::Done(done))) => return Ending::Finished(done),
                Ok(Some(Event::ToolCall { id, name, arguments })) => {
                    // What the code printed before the call is shown before it too.
                    gathered.take_written(streams);
                    gathered.pass_on(Capture::take_new);
                    call = Some(Box::pin(answer(tools, id, name, arguments)));
                }
                Ok(Some(event)) => gathered.record(event),
                Ok(None) => has_events = false,
                Err(_) => return Ending::BrokeProtocol,
            },
            () = process.ended() => return Ending::Exited(process.exit_status().await),
            (stream, bytes) = streams.read() => gathered.captures.push(stream, &bytes),
        }
    }
}

async fn answer(tools: Option<&dyn Tools>, id: u64, name: String, arguments: String) -> Vec<u8> {
    let outcome = match tools {
        Some(tools) => tools.call(name, arguments).await,
        None => Err(ToolFailureKind::UnknownTool.because("No host tool can be called from here.")),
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
