//! Markdown and code as data, from which a page builds text nodes. No reply holds markup.

mod code;
mod markdown;

use std::time::Duration;

use axum::Json;
use fumehood_service::Error;
use serde::Deserialize;
use tokio::sync::Semaphore;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::code::{Syntax, Token};
use self::markdown::{Mark, Piece};
use super::sessions::List;
use crate::App;
use crate::extract::{JsonBody, Key};
use crate::problem::Problem;

const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_MARKS: usize = 4096;
const MAX_CELLS: usize = 20_000;
const QUEUE_PATIENCE: Duration = Duration::from_secs(20);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(render_markdown))
        .routes(routes!(render_code))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct MarkdownRequest {
    /// At most 256 KiB, with 20,000 cells in all its tables.
    text: String,
    /// Up to 4,096 stretches of the text to point out, such as an answer's claims.
    #[serde(default)]
    marks: Vec<Mark>,
}

/// Parse Markdown (any role)
#[utoipa::path(post, path = "/v1/render/markdown", tag = "console", request_body = MarkdownRequest,
    responses(
        (status = 200, description = "Its elements and text, in order", body = List<Piece>),
        (status = 413, description = "The text is too large, or has too many marks or cells"),
        (status = 429, description = "Too much is being rendered"),
    ),
)]
async fn render_markdown(
    Key(_): Key,
    JsonBody(request): JsonBody<MarkdownRequest>,
) -> Result<Json<List<Piece>>, Problem> {
    static TURN: Semaphore = Semaphore::const_new(1);
    if request.marks.len() > MAX_MARKS {
        return Err(Error::TooLarge(format!("marks may hold at most {MAX_MARKS}")).into());
    }
    if markdown::most_cells(&request.text) > MAX_CELLS {
        return Err(Error::TooLarge(format!(
            "the tables may hold at most {MAX_CELLS} cells, counting those that short rows leave out"
        ))
        .into());
    }
    in_turn(&TURN, request.text, move |text| {
        markdown::pieces(text, &request.marks)
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CodeRequest {
    /// At most 256 KiB.
    code: String,
    language: Syntax,
}

/// Find what to highlight in code (any role)
#[utoipa::path(post, path = "/v1/render/code", tag = "console", request_body = CodeRequest,
    responses(
        (status = 200, description = "Its tokens, in order. They stop after 5 s, or at a line of over 1,000 bytes", body = List<Token>),
        (status = 413, description = "The code is too large"),
        (status = 429, description = "Too much is being rendered"),
    ),
)]
async fn render_code(
    Key(_): Key,
    JsonBody(request): JsonBody<CodeRequest>,
) -> Result<Json<List<Token>>, Problem> {
    static TURN: Semaphore = Semaphore::const_new(1);
    in_turn(&TURN, request.code, move |code| {
        code::tokens(code, request.language)
    })
    .await
}

/// One at a time, so that rendering cannot take the processors from runs.
async fn in_turn<T: Send + 'static>(
    turn: &'static Semaphore,
    text: String,
    render: impl FnOnce(&str) -> Vec<T> + Send + 'static,
) -> Result<Json<List<T>>, Problem> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Error::TooLarge("at most 256 KiB can be rendered".into()).into());
    }
    let turn = tokio::time::timeout(QUEUE_PATIENCE, turn.acquire())
        .await
        .map_err(|_| Error::Busy("too much is being rendered".into()))?;
    let items = tokio::task::spawn_blocking(move || {
        // The work goes on if the client hangs up, and so must keep its turn.
        let _turn = turn;
        render(&text)
    })
    .await
    .map_err(|error| Error::from(std::io::Error::from(error)))?;
    Ok(Json(List { items }))
}
