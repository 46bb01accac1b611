//! One run: sends the code, gathers what comes back, and holds the limits meanwhile.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use fumehood_types::{LimitName, Limits, Stream, Warning, WarningCode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::capture::Capture;
use crate::enclosure::thread_count;
use crate::error::blocking;
use crate::gathered::Gathered;
use crate::interpreter::Interpreter;
use crate::meter::Meter;
use crate::outcome::Ending;
use crate::protocol::{Event, Request};
use crate::{Error, Outcome, Sandbox};

/// How often usage is checked and output is passed on.
const TICK: Duration = Duration::from_millis(10);
const READ_BYTES: usize = 64 * 1024;

pub struct Job<'a> {
    pub code: &'a str,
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

impl Sandbox {
    /// Runs the code and then kills the sandbox's processes. Its files stay, to be collected.
    pub async fn run(&mut self, job: &Job<'_>) -> Result<Outcome, Error> {
        let started = Instant::now();
        let mut meter = Meter::start(&self.enclosure, job.limits)?;
        let mut gathered = Gathered::new(job);
        let mut ending = supervise(&mut self.interpreter, &mut meter, &mut gathered, job).await;
        gathered.outcome.duration = started.elapsed();

        let is_out_of_memory =
            meter.check() == Some(LimitName::MemoryMib) || meter.kernel_ran_out_of_memory();
        if is_out_of_memory && !matches!(ending, Ending::Cancelled) {
            ending = Ending::Limit(LimitName::MemoryMib);
        }
        // Freeing a large interpreter takes milliseconds. One that has finished and is alone is
        // left to that, but anything else is waited for, so that no process outlives the result.
        let must_wait = !(matches!(ending, Ending::Finished(_)) && meter.is_alone());
        let refused_a_process = meter.refused_a_process();
        gathered.outcome.usage = meter.usage();
        self.enclosure.cell.kill();
        if must_wait {
            let enclosure = Arc::clone(&self.enclosure);
            blocking(move || {
                enclosure.cell.wait_until_empty();
                Ok(())
            })
            .await?;
        }

        let mut outcome = gathered.finish([&self.interpreter.stdout, &self.interpreter.stderr]);
        outcome.conclude(ending, job.limits, refused_a_process);
        if refused_a_process == Some(true) && outcome.limit != Some(LimitName::Processes) {
            outcome.warnings.push(Warning::new(
                WarningCode::LimitReached,
                job.limits.explain(LimitName::Processes),
            ));
        }
        Ok(outcome)
    }
}

async fn supervise(
    interpreter: &mut Interpreter,
    meter: &mut Meter<'_>,
    gathered: &mut Gathered<'_>,
    job: &Job<'_>,
) -> Ending {
    let Interpreter {
        requests,
        events,
        stdout,
        stderr,
        process,
    } = interpreter;
    let request = Request::Run {
        code: job.code,
        env: job.env,
        one_shot: true,
        max_value_bytes: job.limits.output_bytes(),
        threads: thread_count(job.limits.cpus, job.limits.processes),
    }
    .encode();
    // Escaping a value as a JSON string can triple it.
    let max_frame_bytes = 4 * job.limits.output_bytes() + 256 * 1024;
    let mut sending = pin!(requests.write_all(&request));
    let mut deadline = pin!(sleep_until(Instant::now() + job.limits.timeout()));
    let mut ticks = interval_at(Instant::now() + TICK, TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut is_sent, mut has_events) = (false, true);
    let (mut out, mut err) = (Reader::new(stdout), Reader::new(stderr));
    loop {
        // In this order, so that no flood of output can put off a limit.
        tokio::select! {
            biased;
            () = job.cancel.cancelled() => return Ending::Cancelled,
            () = &mut deadline => return Ending::Limit(LimitName::TimeoutSeconds),
            _ = ticks.tick() => {
                gathered.pass_on(Capture::take_new);
                if let Some(limit) = meter.check() {
                    return Ending::Limit(limit);
                }
            }
            _ = &mut sending, if !is_sent => is_sent = true,
            event = events.next(max_frame_bytes), if has_events => match event {
                Ok(Some(Event::Done(done))) => return Ending::Finished(done),
                Ok(Some(event)) => gathered.record(event),
                Ok(None) => has_events = false,
                Err(_) => return Ending::BrokeProtocol,
            },
            () = process.ended() => return Ending::Exited(process.exit_status().await),
            () = read_either(&mut out, &mut err) => {
                for (reader, capture) in [&mut out, &mut err].into_iter().zip(&mut gathered.captures) {
                    capture.push(&reader.buffer);
                    reader.buffer.clear();
                }
            }
        }
    }
}

struct Reader<'a> {
    pipe: &'a mut pipe::Receiver,
    buffer: Vec<u8>,
    is_open: bool,
}

impl<'a> Reader<'a> {
    fn new(pipe: &'a mut pipe::Receiver) -> Self {
        Self {
            pipe,
            buffer: Vec::with_capacity(READ_BYTES),
            is_open: true,
        }
    }

    /// Waits for ever once the pipe has ended.
    async fn read(&mut self) {
        if !self.is_open {
            std::future::pending::<()>().await;
        }
        self.is_open = matches!(self.pipe.read_buf(&mut self.buffer).await, Ok(1..));
    }
}

/// Picks at random when both are ready, so that neither stream starves the other.
async fn read_either(first: &mut Reader<'_>, second: &mut Reader<'_>) {
    tokio::select! {
        () = first.read() => {}
        () = second.read() => {}
    }
}
