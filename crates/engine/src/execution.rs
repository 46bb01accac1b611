//! One run: sends the code, gathers what comes back, and holds the limits meanwhile.

use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use fumehood_types::{Language, LimitName, Limits, Stream};
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};
use tokio_util::sync::CancellationToken;

use crate::capture::Capture;
use crate::enclosure::thread_count;
use crate::gathered::Gathered;
use crate::interpreter::Interpreter;
use crate::outcome::Ending;
use crate::protocol::{Event, Request};

/// How often usage is checked and output is passed on.
pub(crate) const TICK: Duration = Duration::from_millis(10);

pub struct Job<'a> {
    pub code: &'a str,
    pub language: Language,
    pub env: &'a BTreeMap<String, String>,
    pub limits: &'a Limits,
    /// Receives output as it appears: at most one and a half times `output_kib` of each stream.
    pub listener: &'a (dyn Fn(Output) + Sync),
    pub cancel: &'a CancellationToken,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub stream: Stream,
    pub text: String,
}

impl Job<'_> {
    pub(crate) fn request(&self, one_shot: bool) -> Vec<u8> {
        let threads = thread_count(self.limits.cpus, self.limits.processes);
        let Self {
            code,
            language,
            env,
            ..
        } = *self;
        Request::Run {
            code,
            language,
            env,
            one_shot,
            max_value_bytes: self.limits.output_bytes(),
            threads,
        }
        .encode()
    }
}

/// Sends `request`, and waits up to `patience` for the run to end. `check` names a limit that
/// has been passed.
pub(crate) async fn supervise(
    interpreter: &mut Interpreter,
    gathered: &mut Gathered<'_>,
    request: &[u8],
    patience: Duration,
    cancel: &CancellationToken,
    mut check: impl FnMut() -> Option<LimitName>,
) -> Ending {
    let Interpreter {
        requests,
        events,
        streams,
        process,
    } = interpreter;
    let mut sending = pin!(requests.write_all(request));
    let mut deadline = pin!(sleep(patience));
    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut is_sent, mut has_events) = (false, true);
    loop {
        // In this order, so that no flood of output can put off a limit.
        tokio::select! {
            biased;
            _ = &mut sending, if !is_sent => is_sent = true,
            () = cancel.cancelled() => return Ending::Cancelled,
            () = &mut deadline => return Ending::Limit(LimitName::TimeoutSeconds),
            _ = ticks.tick() => {
                gathered.pass_on(Capture::take_new);
                if let Some(limit) = check() {
                    return Ending::Limit(limit);
                }
            }
            event = events.next(gathered.max_frame_bytes()), if has_events => match event {
                Ok(Some(Event::Done(done))) => return Ending::Finished(done),
                Ok(Some(event)) => gathered.record(event),
                Ok(None) => has_events = false,
                Err(_) => return Ending::BrokeProtocol,
            },
            () = process.ended() => return Ending::Exited(process.exit_status().await),
            (stream, bytes) = streams.read() => gathered.captures.push(stream, &bytes),
        }
    }
}
