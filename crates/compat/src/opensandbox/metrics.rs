//! Whether a sandbox answers, and what it uses.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Body;
use axum::response::Response;
use fumehood_http::Problem;
use fumehood_service::{Error, InSession};
use fumehood_types::{KIB, SessionState, msg};
use futures_util::stream;
use serde_json::{Value, json};

use super::access::Admitted;
use super::events::{milliseconds_now, respond};

const SAMPLE: Duration = Duration::from_millis(100);
const WATCH_SAMPLE: Duration = Duration::from_secs(1);

pub(super) async fn ping(Admitted(session): Admitted) -> Result<(), Problem> {
    if session.info().state == SessionState::Paused {
        return Err(Error::Conflict(msg!("adapter-paused")).into());
    }
    Ok(())
}

/// CPU use is the share of the sandbox's own limit, over `span`.
async fn measure(session: &InSession, span: Duration) -> Result<Value, Error> {
    let before = session.current_usage().await?;
    let started = Instant::now();
    tokio::time::sleep(span).await;
    let after = session.current_usage().await?;
    let limits = session.info().limits;
    let busy = Duration::from_millis(after.cpu_ms.saturating_sub(before.cpu_ms));
    let share = busy.div_duration_f64(started.elapsed()) / limits.cpus;
    let used_kib = u32::try_from(after.memory_bytes / KIB).unwrap_or(u32::MAX);
    Ok(json!({
        "cpu_count": limits.cpus,
        "cpu_used_pct": share.min(1.0) * 100.0,
        "mem_total_mib": limits.memory_mib,
        "mem_used_mib": f64::from(used_kib) / 1024.0,
        "timestamp": milliseconds_now(),
    }))
}

pub(super) async fn get(Admitted(session): Admitted) -> Result<Json<Value>, Problem> {
    Ok(Json(measure(&session, SAMPLE).await?))
}

/// Ends when the sandbox is paused or gone.
pub(super) async fn watch(Admitted(session): Admitted) -> Response {
    respond(Body::from_stream(stream::unfold(
        session,
        async |session| {
            let metrics = measure(&session, WATCH_SAMPLE).await.ok()?;
            Some((Ok::<_, Infallible>(format!("{metrics}\n")), session))
        },
    )))
}
