//! The audit log and erasure, for the administer role.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use fumehood_http::{App, Problem, Query, Segment};
use fumehood_service::{AuditFilter, Erased, Error, MAX_PAGE_SIZE, Paging};
use fumehood_types::{Action, AuditEntry, Page, Status, Timestamp};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::extract::{Key, paging};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct AuditQuery {
    user: Option<String>,
    /// Text anywhere in the entry. At most 256 bytes.
    search: Option<String>,
    key_id: Option<String>,
    conversation: Option<String>,
    session_id: Option<String>,
    run_id: Option<String>,
    profile: Option<String>,
    action: Option<Action>,
    status: Option<Status>,
    /// From this time on.
    since: Option<Timestamp>,
    /// Before this time.
    until: Option<Timestamp>,
    /// Entries in a page. An export has them all regardless.
    #[param(minimum = 1, maximum = 500, default = 50)]
    limit: Option<u32>,
    cursor: Option<String>,
}

impl AuditQuery {
    fn split(self) -> Result<(AuditFilter, Paging), Problem> {
        let filter = AuditFilter {
            tenant: None,
            user: self.user,
            without_user: false,
            search: self.search,
            key_id: self.key_id,
            conversation: self.conversation,
            session_id: self.session_id,
            run_id: self.run_id,
            profile: self.profile,
            action: self.action,
            status: self.status,
            since: self.since,
            until: self.until,
        };
        Ok((filter, paging(self.limit, self.cursor)?))
    }
}

/// List the tenant's audit entries (role: administer)
#[utoipa::path(get, path = "/v1/audit", tag = "audit", params(AuditQuery),
    responses((status = 200, description = "One page", body = Page<AuditEntry>)),
)]
pub(super) async fn list_audit_entries(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<AuditQuery>,
) -> Result<Json<Page<AuditEntry>>, Problem> {
    let (filter, paging) = query.split()?;
    let page = app.audit.entries(&caller, &filter, &paging).await?;
    Ok(Json(page))
}

/// Export the tenant's audit entries as JSON Lines (role: administer)
#[utoipa::path(get, path = "/v1/audit/export", tag = "audit", params(AuditQuery),
    responses((status = 200, description = "One entry a line, newest first", body = String, content_type = "application/x-ndjson")),
)]
pub(super) async fn export_audit_entries(
    State(app): State<App>,
    Key(caller): Key,
    Query(query): Query<AuditQuery>,
) -> Result<impl IntoResponse, Problem> {
    let (filter, Paging { cursor, .. }) = query.split()?;
    let fetch = move |cursor| {
        let service = app.service.clone();
        let caller = caller.clone();
        let filter = filter.clone();
        async move {
            let paging = Paging {
                limit: MAX_PAGE_SIZE,
                cursor,
            };
            let page = service.audit.entries(&caller, &filter, &paging).await?;
            Ok::<_, Error>((json_lines(&page.items)?, page.next_cursor))
        }
    };
    // The first page comes before the reply starts, so that a refusal gets its own status.
    let (first, cursor) = fetch(cursor).await?;
    let rest = stream::try_unfold(cursor, move |cursor| {
        let page = cursor.is_some().then(|| fetch(cursor));
        async move {
            futures_util::future::OptionFuture::from(page)
                .await
                .transpose()
        }
    });
    Ok((
        [(header::CONTENT_TYPE, "application/x-ndjson")],
        Body::from_stream(stream::iter([Ok(first)]).chain(rest)),
    ))
}

fn json_lines(entries: &[AuditEntry]) -> std::io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut lines, entry)?;
        lines.push(b'\n');
    }
    Ok(lines)
}

/// Erase everything stored about a user (role: administer)
#[utoipa::path(delete, path = "/v1/users/{user}", tag = "audit", params(("user" = String, Path)),
    responses((status = 200, description = "How much was erased", body = Erased)),
)]
pub(super) async fn erase_user(
    State(app): State<App>,
    Key(caller): Key,
    Segment(user): Segment,
) -> Result<Json<Erased>, Problem> {
    let erased = app.lifecycle.erase_user(&caller, &user).await?;
    Ok(Json(erased))
}
