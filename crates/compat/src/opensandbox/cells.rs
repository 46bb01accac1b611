//! A run in a context, as events.

use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_http::{App, Problem};
use fumehood_service::{Caller, Error, InSession, RunEvent, RunHandle, RunRequest};
use fumehood_types::{Display, RunResult, word};
use serde_json::{Value, json};

use super::events::Events;
use crate::images;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum OutputStyle {
    /// Output as it was written, and then results.
    Notebook,
    /// Output line by line, and then an exit code.
    Command,
}

/// A client that hangs up cancels the run.
pub(super) async fn stream(
    app: App,
    session: InSession,
    request: RunRequest,
    style: OutputStyle,
) -> Result<Response, Problem> {
    let caller = session.caller().clone();
    let run = app
        .runs
        .submit(&caller, Some(session), request, None)
        .await?;
    let (mut events, response) = Events::open();
    // Clients interrupt by this id.
    events.text(
        "init",
        run.current()?.context.as_deref().unwrap_or_default(),
    );
    tokio::spawn(async move {
        let hung_up = events.hung_up();
        let write = async {
            match follow(&run, style, &mut events).await {
                Ok(result) => conclude(&app, &caller, &result, style, &mut events).await,
                Err(error) => {
                    let Problem { code, detail, .. } = error.into();
                    events.error(&code.to_uppercase(), &detail, "");
                }
            }
            events.flush().await;
        };
        tokio::select! {
            () = hung_up => drop(run.cancel()),
            () = write => {}
        }
    });
    Ok(response)
}

async fn follow(
    run: &RunHandle,
    style: OutputStyle,
    events: &mut Events,
) -> Result<std::sync::Arc<RunResult>, Error> {
    let mut run_events = run.events(0);
    loop {
        events.flush().await;
        match run_events.recv().await.ok_or(Error::ShuttingDown)?? {
            RunEvent::Output { stream, text, .. } if style == OutputStyle::Command => {
                events.lines(stream, &text);
            }
            RunEvent::Output { stream, text, .. } => events.text(&word(&stream), &text),
            RunEvent::Finished(result) => return Ok(result),
            _ => {}
        }
    }
}

async fn conclude(
    app: &App,
    caller: &Caller,
    result: &RunResult,
    style: OutputStyle,
    events: &mut Events,
) {
    events.end_lines();
    if !result.truncated.is_empty() {
        events.note_lost_output();
    }
    if style == OutputStyle::Command {
        return events.exit(result.exit_code, result.error.as_ref(), result.duration_ms);
    }
    for display in &result.displays {
        let mut forms = forms_of(display);
        let bytes = images::read(app, caller, display.image.as_ref()).await;
        if let Some((image, bytes)) = display.image.as_ref().zip(bytes) {
            forms[&image.media_type] = match image.media_type.as_str() {
                "image/svg+xml" => String::from_utf8_lossy(&bytes).into(),
                _ => BASE64_STANDARD.encode(bytes).into(),
            };
        }
        events.add("result", json!({"results": forms}));
        events.flush().await;
    }
    let is_shown = result.displays.iter().any(|each| each.forms.is_value);
    if let Some(value) = result
        .value
        .as_ref()
        .filter(|value| !is_shown && value.get() != "null")
    {
        events.add("result", json!({"results": {"text": value.get()}}));
    }
    match &result.error {
        Some(error) => events.error(&error.name, &error.message, &error.traceback),
        None => events.complete(result.duration_ms),
    }
}

fn forms_of(Display { forms, .. }: &Display) -> Value {
    let by_type = [
        ("text", json!(forms.text)),
        ("text/html", json!(forms.html)),
        ("text/markdown", json!(forms.markdown)),
        ("text/latex", json!(forms.latex)),
        ("application/json", json!(forms.json)),
    ];
    by_type
        .into_iter()
        .filter(|(_, form)| !form.is_null())
        .collect()
}
