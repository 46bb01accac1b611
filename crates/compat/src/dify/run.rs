//! Runs a script. Dify has already wrapped the node's code, and finds its result in stdout.

use std::fmt::Write;

use axum::extract::State;
use axum::response::Response;
use fumehood_http::{App, Problem};
use fumehood_service::RunRequest;
use fumehood_types::{Language, RunResult, Status, Truncated};
use serde::Deserialize;
use serde_json::json;

use super::extract::{ApiKey, Fields, unsupported_language};
use super::reply::{Failure, success};
use crate::Compat;

/// What Dify's sandbox reports for a process that did not exit by itself.
const NO_EXIT_CODE: i32 = -1;

/// `preload` is ignored, as it is by Dify's sandbox unless that is told otherwise.
#[derive(Deserialize)]
pub(super) struct Script {
    language: String,
    code: String,
    enable_network: Option<bool>,
}

pub(super) async fn run(
    State(app): State<App>,
    compat: Compat,
    ApiKey(caller): ApiKey,
    Fields(script): Fields<Script>,
) -> Result<Response, Failure> {
    let language = match script.language.as_str() {
        "python3" => Language::Python,
        "nodejs" => Language::Javascript,
        _ => return Err(unsupported_language("python3 or nodejs")),
    };
    if script.code.is_empty() {
        return Err(Problem::invalid("code is empty").into());
    }
    let request = RunRequest {
        code: script.code,
        language: Some(language),
        profile: Some(compat.dify.profile.clone()),
        // Dify always sends true, so that is no request for the mapped service.
        allow_network: (script.enable_network != Some(true)).then_some(false),
        ..RunRequest::default()
    };
    let run = app.runs.submit(&caller, None, request, None).await?;
    let result = run.finished_unless_abandoned().await?;
    let stderr = stderr_of(&result);
    let verdict = verdict_on(&result);
    let exit_code = match (&verdict, result.exit_code) {
        (Some(_), Some(0)) | (_, None) => NO_EXIT_CODE,
        (_, Some(code)) => code,
    };
    // Dify fails the node if this holds anything.
    let error = match verdict {
        Some(verdict) => format!("process exited with code {exit_code}\n{verdict}{stderr}"),
        None => String::new(),
    };
    Ok(success(
        json!({"stdout": result.stdout, "stderr": stderr, "error": error, "exit_code": exit_code}),
    ))
}

fn stderr_of(result: &RunResult) -> String {
    let mut stderr = result.stderr.clone();
    for warning in &result.warnings {
        let _ = writeln!(stderr, "warning: {}", warning.message);
    }
    let raised = result.error.iter();
    let raised = raised.filter(|error| error.name != "SystemExit");
    stderr.extend(raised.map(|error| error.traceback.as_str()));
    stderr
}

/// `None` for a success. Otherwise what Fumehood has to add to stderr, which may be nothing.
fn verdict_on(result: &RunResult) -> Option<String> {
    match (&result.error, result.status) {
        (Some(_), Status::Error) => Some(String::new()),
        (Some(error), Status::Timeout) => Some(format!("error: timeout\n{}\n", error.message)),
        (Some(error), _) => Some(format!("error: {}\n", error.message)),
        // Dify would take what is left for the whole result.
        (None, _) => result.truncated.contains(&Truncated::Stdout).then(|| {
            let limit = result.limits.output_kib;
            format!("error: the output passed its limit of {limit} KiB. Print or return less.\n")
        }),
    }
}
