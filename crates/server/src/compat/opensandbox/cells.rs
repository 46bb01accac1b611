//! A run in a context, as events.

use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_service::{BlobKind, Caller, Error, InSession, RunEvent, RunHandle, RunRequest};
use fumehood_types::{Display, Image, RunResult, word};
use futures_util::TryStreamExt;
use serde_json::{Value, json};

use super::events::Events;
use crate::App;
use crate::problem::Problem;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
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
    form: Form,
) -> Result<Response, Problem> {
    let caller = session.caller().clone();
    let run = app
        .service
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
            match follow(&run, form, &mut events).await {
                Ok(result) => conclude(&app, &caller, &result, form, &mut events).await,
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
    form: Form,
    events: &mut Events,
) -> Result<std::sync::Arc<RunResult>, Error> {
    let mut happenings = run.events(0);
    loop {
        events.flush().await;
        match happenings.recv().await.ok_or(Error::ShuttingDown)?? {
            RunEvent::Output { stream, text, .. } if form == Form::Command => {
                events.lines(stream, &text);
            }
            RunEvent::Output { stream, text, .. } => events.text(&word(&stream), &text),
            RunEvent::Finished(result) => return Ok(result),
            _ => {}
        }
    }
}

async fn conclude(app: &App, caller: &Caller, result: &RunResult, form: Form, events: &mut Events) {
    events.end_lines();
    if !result.truncated.is_empty() {
        events.note_lost_output();
    }
    if form == Form::Command {
        return events.exit(result.exit_code, result.error.as_ref(), result.duration_ms);
    }
    for display in &result.displays {
        let mut forms = forms_of(display);
        // An image that the checks hold back leaves only its text.
        if let Some(image) = &display.image
            && let Ok(content) = read_image(app, caller, image).await
        {
            forms[&image.media_type] = content.into();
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

async fn read_image(app: &App, caller: &Caller, image: &Image) -> Result<String, Error> {
    let download = app
        .service
        .files
        .download(caller, None, image.id.as_str(), BlobKind::Content);
    let chunks: Vec<_> = download.await?.content.try_collect().await?;
    Ok(if image.media_type == "image/svg+xml" {
        String::from_utf8_lossy(&chunks.concat()).into_owned()
    } else {
        BASE64_STANDARD.encode(chunks.concat())
    })
}
