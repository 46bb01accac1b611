//! How a run can end, and the one place that turns that into its result.

use std::path::Path;
use std::time::Duration;

use fumehood_engine::Outcome;
use fumehood_policy::artifact_path;
use fumehood_types::{
    Artifact, Display, Image, Input, InstalledPackage, RunResult, Status, StoredFile, ToolFailure,
    Warning, WarningCode, msg,
};
use serde_json::value::RawValue;

use super::calls::status_of;
use super::{Plan, template_damage};
use crate::Error;
use crate::admission::summarize_findings;
use crate::checks::Collected;
use crate::files::name_in_sandbox;

pub(super) enum Ending {
    /// The review has findings.
    Refused,
    QueueTimeout(Duration),
    /// The server stopped while it was in the queue.
    Interrupted,
    /// Before its code started, or by a fault of Fumehood's own.
    Stopped(Error),
    Executed(Box<Execution>),
    /// A direct call's value as JSON text, unless it was cancelled.
    Called(Option<Result<String, ToolFailure>>, Duration),
}

pub(super) struct Execution {
    pub outcome: Outcome,
    pub inputs: Vec<Input>,
    pub packages: Vec<InstalledPackage>,
    pub collected: Result<Collected, Error>,
}

pub(super) struct Finished {
    pub result: RunResult,
    /// To be held until the result is recorded.
    pub collected: Collected,
    /// Only a fault of Fumehood's own.
    pub failure: Option<Error>,
}

impl Ending {
    pub async fn finish(self, plan: &Plan, is_server_stopping: bool) -> Finished {
        let mut result = RunResult::clone(&plan.live.result());
        let mut collected = Ok(Collected::default());
        match self {
            Self::Refused => refuse(&mut result, &plan.scope.profile.name),
            Self::QueueTimeout(waited) => {
                let message = msg!("run-queue-timeout", seconds = waited.as_secs_f64());
                result.fail(Status::Rejected, "QueueTimeout", message);
            }
            Self::Interrupted => result.interrupt(),
            Self::Stopped(error) => collected = Err(error),
            Self::Executed(execution) => {
                collected = take_execution(&mut result, *execution, &plan.expected_outputs);
                template_damage::explain_result(plan, &mut result).await;
            }
            Self::Called(outcome, duration) => take_call(&mut result, outcome, duration),
        }
        let (collected, failure) = match collected {
            Ok(collected) => (collected, None),
            Err(error) => {
                let error = template_damage::explain_error(plan, error).await;
                (Collected::default(), explain(&mut result, error))
            }
        };
        if plan.live.was_interrupted() || (result.status == Status::Cancelled && is_server_stopping)
        {
            result.interrupt();
        }
        Finished {
            result,
            collected,
            failure,
        }
    }
}

fn refuse(result: &mut RunResult, profile: &str) {
    let summary = summarize_findings(profile, &result.findings);
    result.fail(Status::Rejected, "CodeRefused", summary);
    if let (Some(error), Some(first)) = (&mut result.error, result.findings.first()) {
        error.line = Some(first.line);
    }
}

/// What the code printed is kept even if its files could not be.
fn take_execution(
    result: &mut RunResult,
    execution: Execution,
    expected: &[String],
) -> Result<Collected, Error> {
    let outcome = execution.outcome;
    result.inputs = execution.inputs;
    for input in &mut result.inputs {
        input.read = outcome.reads.was_opened(name_in_sandbox(input));
    }
    result.packages = execution.packages;
    result.variables = outcome.variables;
    result.status = outcome.status;
    result.approval_id = None;
    result.limit = outcome.limit;
    result.stdout = outcome.stdout;
    result.stderr = outcome.stderr;
    result.truncated = outcome.truncated;
    result.value = outcome.value;
    result.error = outcome.error;
    result.exit_code = outcome.exit_code;
    result.warnings.extend(outcome.warnings);
    result.usage = outcome.usage;
    result.duration_ms = milliseconds(outcome.duration);

    let mut collected = execution.collected?;
    let files = &collected.files;
    let find = |path: &str| files.iter().find(|(at, _)| at == Path::new(path));
    result.artifacts = files.iter().map(|(_, file)| artifact(file)).collect();
    let displays = outcome.displays.into_iter().map(|shown| Display {
        image: (shown.image.as_deref().and_then(find)).and_then(|(_, file)| image(file)),
        forms: shown.forms,
    });
    result.displays = displays.collect();
    result.warnings.append(&mut collected.warnings);
    judge_outputs(result, expected, std::mem::take(&mut collected.violations));
    Ok(collected)
}

fn take_call(
    result: &mut RunResult,
    outcome: Option<Result<String, ToolFailure>>,
    duration: Duration,
) {
    result.duration_ms = milliseconds(duration);
    // JSON has line breaks only between its tokens, and an event must be one line.
    let on_one_line = |text: String| RawValue::from_string(text.replace(['\r', '\n'], " "));
    match outcome.map(|outcome| outcome.map(on_one_line)) {
        Some(Ok(Ok(value))) => {
            result.status = Status::Success;
            result.value = Some(value);
        }
        Some(Ok(Err(error))) => result.fail(
            Status::Error,
            "ToolError",
            msg!("tool-result-not-json", error),
        ),
        Some(Err(failure)) => result.fail(status_of(&failure), "ToolError", failure.message),
        None => result.fail(Status::Cancelled, "Cancelled", msg!("tool-cancelled")),
    }
}

fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Puts an error in the result, and returns it if the fault is Fumehood's own.
fn explain(result: &mut RunResult, error: Error) -> Option<Error> {
    let name = match error {
        Error::Cancelled | Error::Erased => {
            result.fail(Status::Cancelled, "Cancelled", msg!("run-cancelled"));
            return None;
        }
        Error::Denied(_) => "ApprovalDenied",
        Error::Undecided => "ApprovalExpired",
        Error::PackageRefused(_) => "PackageRefused",
        Error::InstallFailed(_) => "InstallFailed",
        Error::NotFound(_)
        | Error::Conflict(_)
        | Error::Invalid(_)
        | Error::Forbidden(_)
        | Error::Busy(_)
        | Error::Expired(_)
        | Error::StartupFailed(_) => "NotStarted",
        _ => {
            result.fail(
                Status::Interrupted,
                "InternalError",
                msg!("run-internal", error),
            );
            return Some(error);
        }
    };
    // Some errors are whole sentences.
    let message = if error.to_string().ends_with('.') {
        msg!("run-not-started-sentences", error)
    } else {
        msg!("run-not-started", reason = error)
    };
    result.fail(Status::Rejected, name, message);
    None
}

/// A missing expected output is a warning; a broken contract fails code that otherwise succeeded.
fn judge_outputs(result: &mut RunResult, expected: &[String], violations: Vec<Warning>) {
    for name in expected {
        let path = artifact_path(name);
        if !result
            .artifacts
            .iter()
            .any(|artifact| artifact.path == path)
        {
            result.warnings.push(Warning::about(
                path,
                WarningCode::MissingOutput,
                msg!("file-not-produced", path = name),
            ));
        }
    }
    if result.status == Status::Success && !violations.is_empty() {
        let message = msg!("common-lines", lines = violations);
        result.fail(Status::Error, "OutputContractError", message);
    }
    result.warnings.extend(violations);
}

fn artifact(file: &StoredFile) -> Artifact {
    Artifact {
        id: file.id.clone(),
        path: file.path.clone().unwrap_or_default(),
        media_type: file.media_type.clone(),
        size_bytes: file.size_bytes,
        sha256: file.sha256.clone(),
        original: file.original.clone(),
        handling: file.handling,
        review_reason: file.review_reason.clone(),
        review_reason_ref: file.review_reason_ref.clone(),
        summary: file.summary.clone(),
        has_thumbnail: file.has_thumbnail,
        expires_at: file.expires_at,
    }
}

/// The guest may point a display at any file, so only a checked one counts.
fn image(file: &StoredFile) -> Option<Image> {
    (file.handling != fumehood_types::Handling::Review).then(|| Image {
        id: file.id.clone(),
        path: file.path.clone().unwrap_or_default(),
        media_type: file.media_type.clone(),
    })
}
