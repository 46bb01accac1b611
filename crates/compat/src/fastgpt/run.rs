//! Runs a node's code.

use axum::extract::{Request, State};
use axum::response::Response;
use fumehood_http::{App, KeyOnly, Problem, parse_json, read_body};
use fumehood_service::{Caller, RunRequest};
use fumehood_types::{Language, RunResult, Status, Truncated};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::reply::{Failure, success};
use crate::Compat;

const MAX_QUEUE_ID_CHARACTERS: usize = 128;
const MAX_LOG_BYTES: usize = 1024 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    code: String,
    /// As text, so that keys keep their order and integers their digits.
    variables: Option<Box<RawValue>>,
    queue_id: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Returned<'a> {
    code_return: &'a RawValue,
    log: &'a str,
}

pub(super) async fn javascript(
    State(app): State<App>,
    compat: Compat,
    key: Result<KeyOnly, Problem>,
    request: Request,
) -> Result<Response, Failure> {
    run(&app, &compat, &key?.0, Language::Javascript, request).await
}

pub(super) async fn python(
    State(app): State<App>,
    compat: Compat,
    key: Result<KeyOnly, Problem>,
    request: Request,
) -> Result<Response, Failure> {
    run(&app, &compat, &key?.0, Language::Python, request).await
}

async fn run(
    app: &App,
    compat: &Compat,
    caller: &Caller,
    language: Language,
    request: Request,
) -> Result<Response, Failure> {
    let node: Node = parse_json(&read_body(request).await?)?;
    if node.code.is_empty() {
        return Err(Problem::invalid("code is empty").into());
    }
    let request = RunRequest {
        code: node.code,
        language: Some(language),
        profile: Some(compat.fastgpt.profile.clone()),
        user: user_of(node.queue_id.as_deref())?,
        ..RunRequest::default()
    };
    let variables = match node.variables {
        Some(variables) => variables,
        None => parse_json(b"{}")?,
    };
    let run = app.runs.submit_main(caller, request, &variables).await?;
    let result = run.finished_unless_abandoned().await?;
    Ok(success(Returned {
        code_return: value_of(&result).map_err(Failure::of_node)?,
        log: log_of(&result.stdout),
    }))
}

/// The queue caps each user's runs, and has users take turns.
fn user_of(queue_id: Option<&str>) -> Result<Option<String>, Problem> {
    match queue_id.map(str::trim).filter(|id| !id.is_empty()) {
        Some(id) if id.chars().count() > MAX_QUEUE_ID_CHARACTERS => Err(Problem::invalid(format!(
            "queueId may have at most {MAX_QUEUE_ID_CHARACTERS} characters"
        ))),
        id => Ok(id.map(str::to_owned)),
    }
}

fn value_of(result: &RunResult) -> Result<&RawValue, String> {
    if let Some(error) = &result.error {
        return Err(match result.status {
            Status::Timeout => format!(
                "Script execution timed out after {}ms",
                result.limits.timeout().as_millis()
            ),
            _ if error.message.is_empty() => error.name.clone(),
            _ => error.message.clone(),
        });
    }
    if result.truncated.contains(&Truncated::Value) {
        return Err(format!(
            "Output too large: main may return {} KiB of JSON, 100 levels deep",
            result.limits.output_kib
        ));
    }
    let value = result.value.as_deref();
    value.ok_or_else(|| "The code exited before main returned".to_owned())
}

fn log_of(stdout: &str) -> &str {
    let log = &stdout[..stdout.floor_char_boundary(MAX_LOG_BYTES)];
    log.strip_suffix('\n').unwrap_or(log)
}
