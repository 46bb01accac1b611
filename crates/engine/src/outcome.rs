//! Turns the way a run ended into a status and an explanation.

use std::time::Duration;

use fumehood_types::text::shortened_to_bytes;
use fumehood_types::{
    CodeError, LimitName, Limits, Message, Status, Truncated, Usage, Variables, Warning,
    WarningCode, msg,
};
use serde_json::value::RawValue;

use crate::Reads;
use crate::protocol::{Done, GuestDisplay, checked_value};

const MAX_NAME_BYTES: usize = 200;
const MAX_MESSAGE_BYTES: usize = 4096;
const MAX_TRACEBACK_BYTES: usize = 16384;

/// How a run went, before its files are collected.
#[derive(Debug)]
pub struct Outcome {
    pub status: Status,
    pub limit: Option<LimitName>,
    pub stdout: String,
    pub stderr: String,
    pub truncated: Vec<Truncated>,
    pub value: Option<Box<RawValue>>,
    pub error: Option<CodeError>,
    pub exit_code: Option<i32>,
    pub displays: Vec<GuestDisplay>,
    pub warnings: Vec<Warning>,
    pub usage: Usage,
    pub duration: Duration,
    pub reads: Reads,
    /// For a run in a session.
    pub variables: Option<Variables>,
    /// The exception with which interrupted code stopped.
    pub(crate) interrupted_at: Option<CodeError>,
}

pub(crate) enum Ending {
    Finished(Done),
    /// The process ended without a result: its exit code, or its signal negated.
    Exited(Option<i32>),
    Limit(LimitName),
    Cancelled,
    BrokeProtocol,
}

impl Outcome {
    pub(crate) fn new() -> Self {
        Self {
            status: Status::Success,
            limit: None,
            stdout: String::new(),
            stderr: String::new(),
            truncated: Vec::new(),
            value: None,
            error: None,
            exit_code: None,
            displays: Vec::new(),
            warnings: Vec::new(),
            usage: Usage::default(),
            duration: Duration::ZERO,
            reads: Reads::default(),
            variables: None,
            interrupted_at: None,
        }
    }

    /// `refused_a_process` is `None` where the host cannot tell.
    pub(crate) fn conclude(
        &mut self,
        ending: Ending,
        limits: &Limits,
        refused_a_process: Option<bool>,
    ) {
        match ending {
            Ending::Finished(done) => self.finished(done, limits, refused_a_process),
            Ending::Exited(Some(0)) => self.exit_code = Some(0),
            Ending::Exited(Some(code @ 1..)) => {
                self.exit_code = Some(code);
                self.fail(Status::Error, "SystemExit", msg!("run-exited", code));
            }
            Ending::Exited(Some(negated)) => {
                self.exit_code = Some(128 - negated);
                self.fail(
                    Status::Crashed,
                    "Crashed",
                    msg!("run-killed", signal = -negated),
                );
            }
            Ending::Exited(None) => self.fail(Status::Crashed, "Crashed", msg!("run-no-result")),
            Ending::Limit(limit) => self.reached(limit, limits),
            Ending::Cancelled => self.fail(Status::Cancelled, "Cancelled", msg!("run-cancelled")),
            Ending::BrokeProtocol => {
                self.fail(Status::Crashed, "Crashed", msg!("run-broke-protocol"));
            }
        }
        if let (Some(error), Some(place)) = (&mut self.error, self.interrupted_at.take()) {
            error.line = place.line;
            error.traceback = shortened_to_bytes(&place.traceback, MAX_TRACEBACK_BYTES);
        }
        if refused_a_process == Some(true) && self.limit != Some(LimitName::Processes) {
            self.warnings.push(Warning::new(
                WarningCode::LimitReached,
                limits.explain(LimitName::Processes),
            ));
        }
    }

    fn finished(&mut self, done: Done, limits: &Limits, refused_a_process: Option<bool>) {
        self.exit_code = Some(done.exit_code);
        let had_value = done.value.is_some();
        self.value = done
            .value
            .filter(|text| text.len() <= limits.output_bytes())
            .and_then(checked_value);
        if done.value_truncated || had_value != self.value.is_some() {
            self.truncated.push(Truncated::Value);
        }
        let Some(failure) = done.error else { return };
        self.status = Status::Error;
        self.error = Some(CodeError {
            name: shortened_to_bytes(&failure.error.name, MAX_NAME_BYTES),
            message: shortened_to_bytes(&failure.error.message, MAX_MESSAGE_BYTES),
            message_ref: None,
            line: failure.error.line,
            traceback: shortened_to_bytes(&failure.error.traceback, MAX_TRACEBACK_BYTES),
        });
        // The kernel has already enforced these. The guest's word only picks the label.
        let limit = match failure.errno.as_deref() {
            Some("ENOMEM") => LimitName::MemoryMib,
            Some("EDQUOT" | "EFBIG") if self.variables.is_some() => LimitName::WorkspaceMib,
            Some("ENOSPC" | "EFBIG") => LimitName::DiskMib,
            Some("EMFILE") => LimitName::OpenFiles,
            Some("EAGAIN") if refused_a_process != Some(false) => LimitName::Processes,
            _ => return,
        };
        self.reached(limit, limits);
    }

    /// Keeps the line and traceback of an exception that the limit caused.
    fn reached(&mut self, limit: LimitName, limits: &Limits) {
        let (status, name) = match limit {
            LimitName::TimeoutSeconds => (Status::Timeout, "Timeout"),
            LimitName::MemoryMib => (Status::OutOfMemory, "OutOfMemory"),
            _ => (Status::LimitExceeded, "LimitExceeded"),
        };
        self.status = status;
        self.limit = Some(limit);
        let error = self.error.get_or_insert_with(|| CodeError::new(name, ""));
        (error.message, error.message_ref) = limits.explain(limit).into_fields();
    }

    fn fail(&mut self, status: Status, name: &str, message: impl Into<Message>) {
        self.status = status;
        self.error = Some(CodeError::new(name, message));
    }
}
