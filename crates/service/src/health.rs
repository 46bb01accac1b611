//! How a running server is doing: its readiness, its metrics and its `doctor` report.

use std::sync::Arc;
use std::time::Duration;

use fumehood_engine::{Engine, Host};
use fumehood_types::{DEFAULT_TEMPLATE, HostCheck, HostReport, Language, Timestamp, ToMessage};
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::queue::Queue;
use crate::sessions::Sessions;
use crate::shutdown::Shutdown;
use crate::{Caller, Error, Metrics, ServiceSettings};

/// The checks start sandboxes outside the queue, so nobody may have them made without pause.
const KEPT_FOR: Duration = Duration::from_mins(1);

pub trait Doctor: Send + Sync {
    fn examine<'a>(
        &'a self,
        host: &'a Host,
        engine: &'a Engine,
        stop: &'a CancellationToken,
    ) -> BoxFuture<'a, Vec<HostCheck>>;
}

pub struct Health {
    pub(crate) engine: Arc<Engine>,
    pub(crate) host: Arc<Host>,
    pub(crate) settings: Arc<ServiceSettings>,
    pub(crate) shutdown: Arc<Shutdown>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) access: Arc<Access>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) doctor: Box<dyn Doctor>,
    pub(crate) last_report: tokio::sync::Mutex<Option<HostReport>>,
}

/// Holds nothing that needs a key.
pub struct Readiness {
    /// How many runs may execute at once.
    pub slots: usize,
    pub running: usize,
    pub waiting: usize,
    /// Of the profile's languages, those that can start now.
    pub languages: Vec<Language>,
    /// Whether that is all of them.
    pub is_complete: bool,
}

impl Health {
    pub async fn host_report(&self, caller: &Caller) -> Result<HostReport, Error> {
        caller.require_administrator()?;
        let mut last = self.last_report.lock().await;
        let oldest = Timestamp::now().minus(KEPT_FOR);
        if let Some(report) = last.as_ref().filter(|report| report.checked_at > oldest) {
            return Ok(report.clone());
        }
        let _under_way = self.shutdown.tasks.token();
        let stop = &self.shutdown.draining;
        let checks = self.doctor.examine(&self.host, &self.engine, stop).await;
        if stop.is_cancelled() {
            return Err(Error::ShuttingDown);
        }
        Ok(last.insert(HostReport::new(checks)).clone())
    }

    pub async fn readiness(&self, profile: &str) -> Result<Readiness, Error> {
        let profile = self.access.profiles.get(Some(profile))?;
        let template = self.engine.template(profile.choose_template(None)?).await;
        let template = template.ok().filter(|_| !self.shutdown.is_draining());
        let mut languages = profile.languages.clone();
        languages.retain(|it| template.iter().any(|own| own.check_language(*it).is_ok()));
        let (running, waiting) = self.queue.load();
        Ok(Readiness {
            slots: self.settings.concurrency.limits()[0],
            running,
            waiting,
            is_complete: languages == profile.languages,
            languages,
        })
    }

    /// Fails while the default template, or the one that most runs get, is damaged. Otherwise
    /// counts the other damaged ones, which must not take the whole server out of service.
    pub fn check_templates(&self) -> Result<usize, Error> {
        let usual = self.access.profiles.standard().choose_template(None)?;
        let damaged = self.engine.damaged_templates();
        let count = damaged.len();
        match damaged
            .into_iter()
            .find(|(name, _)| name == DEFAULT_TEMPLATE || name == usual)
        {
            Some((_, error)) => Err(Error::Unavailable(error.to_message())),
            None => Ok(count),
        }
    }

    /// In the `OpenMetrics` text format.
    pub fn render_metrics(&self, caller: &Caller) -> Result<String, Error> {
        caller.require_administrator()?;
        let (running, queued) = self.queue.load();
        Ok(self
            .metrics
            .render(running, queued, self.sessions.count())?)
    }
}
