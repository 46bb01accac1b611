//! Code contexts, and lasting shells, which are contexts of bash.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use fumehood_http::{App, JsonBody, Problem, Query, Segment};
use fumehood_service::{ContextRequest, Error, InSession, RunRequest};
use fumehood_types::{ContextInfo, Language, msg, word};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Admitted;
use super::cells::{self, OutputStyle};
use super::commands::{folder, seconds};
use super::{env_file, unsupported};

#[derive(Default, Deserialize)]
pub(super) struct Context {
    id: Option<String>,
    language: Option<String>,
    cwd: Option<String>,
}

impl Context {
    fn language(&self) -> Result<Option<Language>, Problem> {
        let named = self.language.as_deref().filter(|name| !name.is_empty());
        let read = |name: &str| {
            Language::deserialize(json!(name)).map_err(|_| {
                unsupported(&format!(
                    "the language {name:?}. It runs python, javascript, typescript and bash"
                ))
            })
        };
        named.map(read).transpose()
    }

    async fn create(
        self,
        session: &InSession,
        language: Option<Language>,
    ) -> Result<ContextInfo, Error> {
        let cwd = folder(self.cwd);
        session
            .create_context(ContextRequest { language, cwd })
            .await
    }

    /// Those that a client created, in its language if it names one.
    fn others_like_it(&self, session: &InSession) -> Result<Vec<ContextInfo>, Problem> {
        let language = self.language()?;
        let mut contexts = session.info().contexts;
        contexts.retain(|each| {
            each.id != word(&each.language) && language.is_none_or(|wanted| wanted == each.language)
        });
        Ok(contexts)
    }
}

fn describe(context: &ContextInfo) -> Value {
    json!({"id": context.id, "language": context.language})
}

pub(super) async fn create_context(
    Admitted(session): Admitted,
    JsonBody(wanted): JsonBody<Context>,
) -> Result<Json<Value>, Problem> {
    let language = wanted.language()?;
    Ok(Json(describe(&wanted.create(&session, language).await?)))
}

pub(super) async fn create_shell(
    Admitted(session): Admitted,
    JsonBody(wanted): JsonBody<Context>,
) -> Result<Json<Value>, Problem> {
    let context = wanted.create(&session, Some(Language::Bash)).await?;
    Ok(Json(json!({"session_id": context.id})))
}

pub(super) async fn get_context(
    Admitted(session): Admitted,
    Segment(id): Segment,
) -> Result<Json<Value>, Problem> {
    let found = session
        .info()
        .contexts
        .into_iter()
        .find(|each| each.id == id);
    let missing = || Error::NotFound(msg!("adapter-no-context", id));
    Ok(Json(describe(&found.ok_or_else(missing)?)))
}

pub(super) async fn list_contexts(
    Admitted(session): Admitted,
    Query(wanted): Query<Context>,
) -> Result<Json<Value>, Problem> {
    Ok(Json(
        wanted
            .others_like_it(&session)?
            .iter()
            .map(describe)
            .collect(),
    ))
}

pub(super) async fn delete_context(
    Admitted(session): Admitted,
    Segment(id): Segment,
) -> Result<(), Problem> {
    Ok(session.delete_context(&id).await?)
}

/// Also resets the language's default context.
pub(super) async fn delete_contexts(
    Admitted(session): Admitted,
    Query(wanted): Query<Context>,
) -> Result<(), Problem> {
    let language = wanted
        .language()?
        .ok_or_else(|| Problem::invalid("give a language"))?;
    let created = wanted
        .others_like_it(&session)?
        .into_iter()
        .map(|each| each.id);
    for id in created.chain([word(&language.interpreter())]) {
        session.delete_context(&id).await?;
    }
    Ok(())
}

#[derive(Deserialize)]
pub(super) struct Code {
    code: String,
    context: Option<Context>,
}

pub(super) async fn run(
    State(app): State<App>,
    Admitted(session): Admitted,
    JsonBody(Code { code, context }): JsonBody<Code>,
) -> Result<Response, Problem> {
    let context = context.unwrap_or_default();
    let request = RunRequest {
        code,
        language: context.language()?,
        context: context.id.filter(|id| !id.is_empty()),
        timeout_seconds: Some(seconds(None)),
        // Gives the last expression as a notebook shows it.
        env: Some(BTreeMap::from([("FUMEHOOD_NOTEBOOK".into(), "1".into())])),
        ..RunRequest::default()
    };
    cells::stream(app, session, request, OutputStyle::Notebook).await
}

#[derive(Deserialize)]
pub(super) struct ShellCommand {
    command: String,
    cwd: Option<String>,
    timeout: Option<f64>,
}

pub(super) async fn run_in_shell(
    State(app): State<App>,
    Admitted(session): Admitted,
    Segment(id): Segment,
    JsonBody(shell): JsonBody<ShellCommand>,
) -> Result<Response, Problem> {
    let folder = folder(shell.cwd);
    let change =
        folder.map(|folder| format!("cd -- '{}' || exit; ", folder.replace('\'', r"'\''")));
    let request = RunRequest {
        code: change.unwrap_or_default() + &shell.command,
        language: Some(Language::Bash),
        context: Some(id),
        timeout_seconds: Some(seconds(shell.timeout)),
        sandbox_env: env_file::variables(&session).await?,
        ..RunRequest::default()
    };
    cells::stream(app, session, request, OutputStyle::Command).await
}
