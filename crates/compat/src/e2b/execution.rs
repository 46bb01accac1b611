//! `/execute`: a cell as a run, and the run as a stream of lines.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use fumehood_http::App;
use fumehood_service::{Caller, Error, RunEvent, RunHandle, RunRequest, Service};
use fumehood_types::{Language, RunResult, Stream};
use futures_util::stream;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::access::{Fields, Sandbox};
use super::contexts::language;
use super::failure::Failure;
use super::results::{closing, display, error, line, output};
use crate::images;

/// A run that ends this soon is answered in one piece, which costs less than a stream.
const QUICK: Duration = Duration::from_millis(25);
/// How long the start of a line waits for its end.
const LINE_TIMEOUT: Duration = Duration::from_millis(100);
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(5);
const HEADERS: [(&str, &str); 2] = [
    ("content-type", "application/x-ndjson"),
    ("x-accel-buffering", "no"),
];

pub(super) fn routes() -> Router<App> {
    Router::new().route("/execute", post(execute))
}

#[derive(Deserialize)]
struct ExecuteRequest {
    code: String,
    context_id: Option<String>,
    language: Option<String>,
    env_vars: Option<BTreeMap<String, String>>,
}

async fn execute(
    State(app): State<App>,
    Sandbox { session, state }: Sandbox,
    Fields(cell): Fields<ExecuteRequest>,
) -> Result<Response, Failure> {
    if cell.context_id.is_some() && cell.language.is_some() {
        return Err(Failure::invalid(
            "give context_id or language, but not both",
        ));
    }
    let named = cell.language.as_deref().map(language).transpose()?;
    let context = session.context(cell.context_id.as_deref(), named)?;
    let is_python = context.language == Language::Python;
    let mut env = cell.env_vars.unwrap_or_default();
    if context.language != Language::Bash {
        env.insert("FUMEHOOD_NOTEBOOK".to_owned(), "1".to_owned());
    }
    let request = RunRequest {
        code: if is_python {
            dedent(cell.code)
        } else {
            cell.code
        },
        language: named,
        context: cell.context_id,
        env: Some(env),
        // The client keeps its own time, and hangs up.
        timeout_seconds: Some(session.longest_run_seconds()?),
        ..RunRequest::default()
    };
    let caller = session.caller().clone();
    let ending = session.ending();
    let run = app
        .runs
        .submit(&caller, Some(session), request, None)
        .await?;
    let count = *state
        .executions
        .lock()
        .entry(context.id)
        .and_modify(|count| *count += 1)
        .or_insert(1);
    let first = line(&json!({"type": "number_of_executions", "execution_count": count}));

    if let Ok(Ok(result)) = timeout(QUICK, run.finished()).await
        && result.displays.iter().all(|shown| shown.image.is_none())
        && !ending.is_cancelled()
    {
        let mut body = first + &output(Stream::Stdout, &result.stdout);
        body += &output(Stream::Stderr, &result.stderr);
        let displays = result.displays.iter();
        body.extend(displays.map(|shown| display(&result, shown, None, is_python)));
        return Ok((HEADERS, body + &closing(&result)).into_response());
    }

    let (lines, mut sent) = mpsc::channel(1);
    let writer = LineWriter {
        service: app.service,
        caller,
        lines,
        is_python,
    };
    tokio::spawn(async move {
        tokio::select! {
            biased;
            // Clients know that a sandbox was killed by their connection breaking.
            () = ending.cancelled() => drop(writer.lines.send(Err(io::ErrorKind::ConnectionAborted.into())).await),
            () = writer.lines.closed() => drop(run.cancel()),
            () = writer.write_run(first, &run) => {}
        }
    });
    let body = Body::from_stream(stream::poll_fn(move |context| sent.poll_recv(context)));
    Ok((HEADERS, body).into_response())
}

/// Takes the first line's indentation from each line that has it, as Jupyter does.
fn dedent(code: String) -> String {
    let first = code.lines().find(|line| !line.trim().is_empty());
    let first = first.unwrap_or_default();
    let indent = &first[..first.len() - first.trim_start_matches([' ', '\t']).len()];
    if indent.is_empty() {
        return code;
    }
    let lines = code.split_inclusive('\n');
    lines
        .map(|line| line.strip_prefix(indent).unwrap_or(line))
        .collect()
}

struct LineWriter {
    service: Arc<Service>,
    caller: Caller,
    lines: mpsc::Sender<io::Result<String>>,
    is_python: bool,
}

impl LineWriter {
    async fn send(&self, lines: String) {
        if !lines.is_empty() {
            let _ = self.lines.send(Ok(lines)).await;
        }
    }

    async fn write_run(&self, first: String, run: &RunHandle) {
        self.send(first).await;
        let last = match self.write_output(run).await {
            Ok(result) => {
                for shown in &result.displays {
                    let image =
                        images::read(&self.service, &self.caller, shown.image.as_ref()).await;
                    self.send(display(&result, shown, image, self.is_python))
                        .await;
                }
                closing(&result)
            }
            Err(failure) => error("InternalError", Failure::from(failure).message(), ""),
        };
        self.send(last).await;
    }

    /// Clients treat each piece as a line, and `print` writes a line in several.
    async fn write_output(&self, run: &RunHandle) -> Result<Arc<RunResult>, Error> {
        let mut events = run.events(0);
        let mut from = Stream::Stdout;
        let mut unfinished = String::new();
        loop {
            let wait = if unfinished.is_empty() {
                KEEP_ALIVE_EVERY
            } else {
                LINE_TIMEOUT
            };
            let Ok(event) = timeout(wait, events.recv()).await else {
                let rest = output(from, &std::mem::take(&mut unfinished));
                let is_idle = rest.is_empty();
                self.send(if is_idle {
                    line(&json!({"type": "keepalive"}))
                } else {
                    rest
                })
                .await;
                continue;
            };
            match event.ok_or(Error::ShuttingDown)?? {
                RunEvent::Output { stream, text, .. } => {
                    if stream != from {
                        self.send(output(from, &std::mem::take(&mut unfinished)))
                            .await;
                        from = stream;
                    }
                    // A line that is still growing, such as a row of dots, waits only once.
                    let whole = text.rfind('\n').map(|at| at + 1);
                    let waited = (!unfinished.is_empty()).then_some(text.len());
                    let (now, later) = text.split_at(whole.or(waited).unwrap_or(0));
                    let earlier = std::mem::replace(&mut unfinished, later.to_owned());
                    self.send(output(from, &(earlier + now))).await;
                }
                RunEvent::Finished(result) => {
                    self.send(output(from, &unfinished)).await;
                    return Ok(result);
                }
                RunEvent::Status(_) | RunEvent::ToolCall(_) => {}
            }
        }
    }
}
