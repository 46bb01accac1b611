//! Prometheus metrics. No label names a tenant or a user.

use std::io;
use std::time::Duration;

use fumehood_types::{RunResult, word};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

type Counters = Family<Vec<(&'static str, String)>, Counter>;

pub struct Metrics {
    registry: Registry,
    requests: Counters,
    runs: Counters,
    run_seconds: Histogram,
    wait_seconds: Histogram,
    running: Gauge,
    queued: Gauge,
    sessions: Gauge,
    pub(crate) uploaded_bytes: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let seconds = || Histogram::new(exponential_buckets(0.001, 4.0, 11));
        let mut metrics = Self {
            registry: Registry::with_prefix("fumehood"),
            requests: Counters::default(),
            runs: Counters::default(),
            run_seconds: seconds(),
            wait_seconds: seconds(),
            running: Gauge::default(),
            queued: Gauge::default(),
            sessions: Gauge::default(),
            uploaded_bytes: Counter::default(),
        };
        let registry = &mut metrics.registry;
        registry.register(
            "http_requests",
            "HTTP requests answered",
            metrics.requests.clone(),
        );
        registry.register("runs", "Runs finished", metrics.runs.clone());
        registry.register(
            "run_duration_seconds",
            "How long code ran",
            metrics.run_seconds.clone(),
        );
        registry.register(
            "queue_wait_seconds",
            "How long runs waited to start",
            metrics.wait_seconds.clone(),
        );
        registry.register(
            "runs_running",
            "Runs executing now",
            metrics.running.clone(),
        );
        registry.register("runs_queued", "Runs waiting now", metrics.queued.clone());
        registry.register("sessions", "Sessions held now", metrics.sessions.clone());
        registry.register(
            "uploaded_bytes",
            "Bytes uploaded",
            metrics.uploaded_bytes.clone(),
        );
        metrics
    }
}

impl Metrics {
    /// `route` is a pattern, never a path that a client chose.
    pub fn count_request(&self, route: &str, status: u16) {
        self.requests
            .get_or_create(&vec![
                ("route", route.to_owned()),
                ("status", status.to_string()),
            ])
            .inc();
    }

    pub(crate) fn count_wait(&self, waited: Duration) {
        self.wait_seconds.observe(waited.as_secs_f64());
    }

    pub(crate) fn count_run(&self, result: &RunResult, profile: &str) {
        self.runs
            .get_or_create(&vec![
                ("status", word(&result.status)),
                ("profile", profile.to_owned()),
            ])
            .inc();
        self.run_seconds
            .observe(Duration::from_millis(result.duration_ms).as_secs_f64());
    }

    /// In the `OpenMetrics` text format.
    pub(crate) fn render(
        &self,
        running: usize,
        queued: usize,
        sessions: usize,
    ) -> io::Result<String> {
        let gauges = [&self.running, &self.queued, &self.sessions];
        for (gauge, count) in gauges.into_iter().zip([running, queued, sessions]) {
            gauge.set(count.try_into().unwrap_or(i64::MAX));
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .map_err(io::Error::other)?;
        Ok(text)
    }
}
