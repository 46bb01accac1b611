//! Lists of sandboxes.

use axum::extract::State;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use fumehood_http::App;
use fumehood_types::{SessionInfo, Timestamp};
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::PROTOCOL;
use super::access::{ApiKey, Parameters};
use super::description::{Notes, state, summary};
use super::failure::Failure;

const MAX_PAGE_SIZE: usize = 100;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/sandboxes", get(list_running))
        .route("/v2/sandboxes", get(list))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Filter {
    metadata: Option<String>,
    /// Repeated, or joined by commas.
    #[serde(default)]
    state: Vec<String>,
    template: Option<String>,
    started_after: Option<Timestamp>,
    order: Option<SortOrder>,
    limit: Option<usize>,
    next_token: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SortOrder {
    Asc,
    Desc,
}

impl Filter {
    fn apply(&self, sessions: &mut Vec<SessionInfo>) -> Result<(), Failure> {
        let states: Vec<_> = self.state.iter().flat_map(|text| text.split(',')).collect();
        if states
            .iter()
            .any(|name| !["running", "paused"].contains(name))
        {
            return Err(Failure::invalid("state must be running or paused"));
        }
        // The clients encode each name and value once more than a query needs.
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let labels: Vec<_> =
            form_urlencoded::parse(self.metadata.as_deref().unwrap_or_default().as_bytes())
                .map(|(name, value)| (decode(&name), decode(&value)))
                .collect();
        sessions.retain(|info| {
            let has = |(name, value): &(String, String)| info.labels.get(name) == Some(value);
            let is_from = |id: &String| *id == info.template || *id == Notes::of(info).template_id;
            (states.is_empty() || states.contains(&state(info)))
                && labels.iter().all(has)
                && self.template.as_ref().is_none_or(is_from)
                && self.started_after.is_none_or(|at| info.created_at >= at)
        });
        Ok(())
    }
}

/// Sorts as the sandboxes started, and stays valid when the one it names is gone.
fn cursor(info: &SessionInfo) -> String {
    format!("{:020}{}", info.created_at.micros(), info.id)
}

async fn list(
    State(app): State<App>,
    ApiKey(caller): ApiKey,
    Parameters(filter): Parameters<Filter>,
) -> Result<Response, Failure> {
    let limit = filter.limit.unwrap_or(MAX_PAGE_SIZE);
    if !(1..=MAX_PAGE_SIZE).contains(&limit) {
        let message = format!("limit must be from 1 to {MAX_PAGE_SIZE}");
        return Err(Failure::invalid(message));
    }
    let mut sessions = app.sessions.aliased_sessions(&caller, PROTOCOL).await?;
    filter.apply(&mut sessions)?;
    sessions.sort_by_cached_key(cursor);
    let is_ascending = filter.order == Some(SortOrder::Asc);
    if !is_ascending {
        sessions.reverse();
    }
    if let Some(last) = &filter.next_token {
        if last.get(..20).is_none_or(|at| at.parse::<u64>().is_err()) {
            return Err(Failure::invalid("nextToken must come from an earlier page"));
        }
        sessions.retain(|info| cursor(info) != *last && (cursor(info) > *last) == is_ascending);
    }
    let next = (sessions.len() > limit).then(|| ("x-next-token", cursor(&sessions[limit - 1])));
    let page = sessions.iter().take(limit);
    let page: Vec<_> = page.map(|info| summary(&app.service, info)).collect();
    Ok((AppendHeaders(next), Json(page)).into_response())
}

/// The older route has no pages.
async fn list_running(
    State(app): State<App>,
    ApiKey(caller): ApiKey,
    Parameters(mut filter): Parameters<Filter>,
) -> Result<Response, Failure> {
    let mut sessions = app.sessions.aliased_sessions(&caller, PROTOCOL).await?;
    filter.state = vec!["running".to_owned()];
    filter.apply(&mut sessions)?;
    let all = sessions.iter().map(|info| summary(&app.service, info));
    Ok(Json(all.collect::<Vec<_>>()).into_response())
}
