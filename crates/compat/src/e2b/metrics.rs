//! What a sandbox uses. It is measured when a client asks, so an unwatched sandbox costs nothing.

use std::collections::VecDeque;

use axum::routing::get;
use axum::{Json, Router};
use fumehood_http::App;
use fumehood_service::Consumption;
use fumehood_types::{SessionInfo, Timestamp};
use serde::{Deserialize, Serialize};

use super::access::{Owned, Parameters};
use super::description::cpu_count;
use super::failure::Failure;

const MAX_SAMPLES: usize = 300;
const MICROS_PER_SECOND: i64 = 1_000_000;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/sandboxes/{id}/metrics", get(measure))
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Sample {
    timestamp: Timestamp,
    timestamp_unix: i64,
    cpu_count: u32,
    cpu_used_pct: f64,
    mem_used: u64,
    mem_total: u64,
    /// Clients require it, and the page cache is not counted.
    mem_cache: u64,
    disk_used: u64,
    disk_total: u64,
    #[serde(skip)]
    cpu_ms: u64,
}

/// In seconds since 1970.
#[derive(Deserialize)]
struct Span {
    start: Option<i64>,
    end: Option<i64>,
}

async fn measure(
    Owned(sandbox): Owned,
    Parameters(span): Parameters<Span>,
) -> Result<Json<Vec<Sample>>, Failure> {
    let consumption = sandbox.session.consumption().await;
    let mut samples = sandbox.state.samples.lock();
    if let Some(consumption) = consumption {
        record(&mut samples, &sandbox.session.info(), &consumption);
    }
    let wanted = span.start.unwrap_or(i64::MIN)..=span.end.unwrap_or(i64::MAX);
    let within = samples
        .iter()
        .filter(|sample| wanted.contains(&sample.timestamp_unix));
    Ok(Json(within.cloned().collect()))
}

/// Keeps the latest sample of each second.
#[expect(clippy::cast_precision_loss, reason = "it is a percentage")]
fn record(samples: &mut VecDeque<Sample>, info: &SessionInfo, now: &Consumption) {
    let timestamp = Timestamp::now();
    let timestamp_unix = timestamp.micros() / MICROS_PER_SECOND;
    samples.retain(|sample| sample.timestamp_unix != timestamp_unix);
    let (since, cpu_before) = samples
        .back()
        .map_or((info.created_at, 0), |last| (last.timestamp, last.cpu_ms));
    let elapsed_ms = (timestamp.micros() - since.micros()).max(1) as f64 / 1000.0;
    let used_ms = now.usage.cpu_ms.saturating_sub(cpu_before) as f64;
    let cpu_count = cpu_count(info);
    if samples.len() >= MAX_SAMPLES {
        samples.pop_front();
    }
    samples.push_back(Sample {
        timestamp,
        timestamp_unix,
        cpu_count,
        cpu_used_pct: (100.0 * used_ms / elapsed_ms / f64::from(cpu_count)).min(100.0),
        mem_used: now.usage.memory_bytes,
        mem_total: info.limits.memory_bytes(),
        mem_cache: 0,
        disk_used: now.workspace_bytes,
        disk_total: info.limits.workspace_bytes(),
        cpu_ms: now.usage.cpu_ms,
    });
}
