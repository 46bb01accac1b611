//! Questions about tables.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use fumehood_analyst::{AnalysisRequest, Analyst};
use fumehood_http::{App, JsonBody, Problem, Query, Segment};
use fumehood_service::Caller;
use fumehood_types::Page;
use fumehood_types::analysis::{Analysis, AnalysisSummary, Exchange};
use futures_util::stream;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::sessions::List;
use super::stream::{Delivery, event_stream, last_event_id};
use crate::extract::{ConversationQuery, ForUser, Item, Key, one_user, paging, wait_time};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_analysis, list_analyses))
        .routes(routes!(get_analysis, delete_analysis))
        .routes(routes!(follow_analysis))
        .routes(routes!(cancel_analysis))
        .routes(routes!(get_transcript))
        .routes(routes!(describe_analyst))
}

#[derive(serde::Serialize, utoipa::ToSchema)]
struct AnalystInfo {
    /// Null if none is set, and then no question can be asked.
    #[schema(required)]
    model: Option<String>,
}

/// Name the model that answers questions
#[utoipa::path(get, path = "/v1/analyst", tag = "analyses", responses((status = 200, description = "Its name", body = AnalystInfo)))]
async fn describe_analyst(
    Extension(analyst): Extension<Arc<Analyst>>,
    Key(caller): Key,
) -> Result<Json<AnalystInfo>, Problem> {
    let model = analyst.model_name(&caller)?.map(str::to_owned);
    Ok(Json(AnalystInfo { model }))
}

/// Ask a question about tables
#[utoipa::path(post, path = "/v1/analyses", tag = "analyses", params(ForUser), request_body = AnalysisRequest,
    responses(
        (status = 200, description = "It has finished, with an answer or without; or its events", content((Analysis = "application/json"), ("text/event-stream"))),
        (status = 202, description = "It goes on in the background, or awaits approval", body = Analysis),
        (status = 409, description = "No model is set"),
        (status = 413, description = "The body is too large"),
        (status = 429, description = "The tenant has too many under way"),
        (status = 503, description = "The server is shutting down"),
    ),
)]
async fn create_analysis(
    State(app): State<App>,
    Extension(analyst): Extension<Arc<Analyst>>,
    Key(caller): Key,
    Query(query): Query<ForUser>,
    headers: HeaderMap,
    JsonBody(mut request): JsonBody<AnalysisRequest>,
) -> Result<Response, Problem> {
    request.user = one_user(query.user, request.user)?;
    let delivery = Delivery::choose(request.background, request.stream, &headers)?;
    let started = analyst.start(&caller, request).await?;
    Ok(match delivery {
        Delivery::WhenFinished => reply(finished_or_asking(&app, &caller, &started).await?),
        Delivery::AtOnce => reply(started),
        Delivery::Events => follow(app, caller, started, 0),
    })
}

/// List analyses
#[utoipa::path(get, path = "/v1/analyses", tag = "analyses", params(ConversationQuery),
    responses((status = 200, description = "One page", body = Page<AnalysisSummary>)),
)]
async fn list_analyses(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<ConversationQuery>,
) -> Result<Json<Page<AnalysisSummary>>, Problem> {
    let paging = paging(query.limit, query.cursor)?;
    let user = query.user.as_deref();
    let page = app
        .analyses
        .list(&caller, user, query.conversation.as_deref(), &paging)
        .await?;
    Ok(Json(page))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct AnalysisQuery {
    user: Option<String>,
    /// Wait up to this long for it to finish, or to ask for a new approval.
    #[param(maximum = 60)]
    wait_seconds: Option<u64>,
}

/// Fetch an analysis
#[utoipa::path(get, path = "/v1/analyses/{id}", tag = "analyses", params(("id" = String, Path), AnalysisQuery),
    responses((status = 200, description = "It has finished", body = Analysis), (status = 202, description = "It has not", body = Analysis)),
)]
async fn get_analysis(
    State(app): State<App>,
    Key(caller): Key,
    Segment(id): Segment,
    Query(query): Query<AnalysisQuery>,
) -> Result<Response, Problem> {
    let wait_time = wait_time(query.wait_seconds)?;
    let user = query.user.as_deref();
    let found = app.analyses.get(&caller, user, &id).await?;
    let waited = tokio::time::timeout(wait_time, finished_or_asking(&app, &caller, &found)).await;
    Ok(reply(match waited {
        Ok(later) => later?,
        Err(_) => app.analyses.get(&caller, user, &id).await?,
    }))
}

/// Delete an analysis and its transcript
#[utoipa::path(delete, path = "/v1/analyses/{id}", tag = "analyses", params(("id" = String, Path), ForUser),
    responses((status = 204, description = "It is gone"), (status = 409, description = "Another process works on it")),
)]
async fn delete_analysis(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<StatusCode, Problem> {
    app.analyses.delete(&caller, user.as_deref(), &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Cancel an analysis
#[utoipa::path(post, path = "/v1/analyses/{id}/cancel", tag = "analyses", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "It has finished, now or earlier", body = Analysis), (status = 409, description = "Another process works on it")),
)]
async fn cancel_analysis(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<Json<Analysis>, Problem> {
    let analysis = app.analyses.cancel(&caller, user.as_deref(), &id).await?;
    Ok(Json(analysis))
}

/// Fetch what was sent to the model, and its replies
#[utoipa::path(get, path = "/v1/analyses/{id}/transcript", tag = "analyses", params(("id" = String, Path), ForUser),
    responses((status = 200, description = "In order", body = List<Exchange>)),
)]
async fn get_transcript(
    State(app): State<App>,
    Item { caller, user, id }: Item,
) -> Result<Json<List<Exchange>>, Problem> {
    let items = app
        .analyses
        .transcript(&caller, user.as_deref(), &id)
        .await?;
    Ok(Json(List { items }))
}

/// Follow an analysis
#[utoipa::path(get, path = "/v1/analyses/{id}/events", tag = "analyses",
    params(("id" = String, Path), ForUser, ("Last-Event-ID" = Option<u32>, Header, nullable = false, description = "Resume after this event")),
    responses((status = 200, description = "`progress` events, then `result` or `error`", content_type = "text/event-stream")),
)]
async fn follow_analysis(
    State(app): State<App>,
    Item { caller, user, id }: Item,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let found = app.analyses.get(&caller, user.as_deref(), &id).await?;
    Ok(follow(app, caller, found, last_event_id(&headers)?))
}

fn follow(app: App, caller: Caller, analysis: Analysis, seen: usize) -> Response {
    let state = Some((app, caller, analysis, seen));
    event_stream(stream::unfold(state, async |state| {
        let (app, caller, analysis, seen) = state?;
        let named = |name: &str| Event::default().event(name);
        let has_news = |now: &Analysis| now.outcome.progress.len() > seen;
        let analysis = match wait_for(&app, &caller, &analysis, has_news).await {
            Ok(analysis) => analysis,
            Err(problem) => return Some((named("error").json_data(problem), None)),
        };
        let Some(progress) = analysis.outcome.progress.get(seen) else {
            return Some((named("result").json_data(analysis), None));
        };
        let mut data = serde_json::json!(progress);
        data["id"] = analysis.id.as_str().into();
        let event = named("progress").id((seen + 1).to_string()).json_data(data);
        Some((event, Some((app, caller, analysis, seen + 1))))
    }))
}

async fn wait_for(
    app: &App,
    caller: &Caller,
    analysis: &Analysis,
    condition: impl Fn(&Analysis) -> bool,
) -> Result<Analysis, Problem> {
    let user = analysis.owner.user.as_deref();
    let id = analysis.id.as_str();
    Ok(app.analyses.wait_for(caller, user, id, condition).await?)
}

async fn finished_or_asking(
    app: &App,
    caller: &Caller,
    seen: &Analysis,
) -> Result<Analysis, Problem> {
    let asks_anew =
        |now: &Analysis| now.approval_id.is_some() && now.approval_id != seen.approval_id;
    wait_for(app, caller, seen, asks_anew).await
}

fn reply(analysis: Analysis) -> Response {
    if analysis.status.is_finished() {
        return Json(analysis).into_response();
    }
    let location = [(header::LOCATION, format!("/v1/analyses/{}", analysis.id))];
    (StatusCode::ACCEPTED, location, Json(analysis)).into_response()
}
