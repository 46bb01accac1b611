//! The entrance: hands out sandboxes, from pools where it keeps them.

use std::sync::Arc;

use fumehood_types::{Language, Limits, Restrictions};

use crate::error::blocking;
use crate::fixed_limits::FixedLimits;
use crate::templates::LiveTemplates;
use crate::tier::Tier;
use crate::{EngineSettings, Error, Host, LiveTemplate, Sandbox, Session, SessionSpec, Worker};

#[derive(Clone, Copy)]
pub struct SandboxSpec<'a> {
    pub template: &'a LiveTemplate,
    pub language: Language,
    /// Only picks which libraries are loaded already.
    pub code: &'a str,
    pub limits: &'a Limits,
    pub restrictions: Restrictions,
}

/// Dropping the engine ends every sandbox.
pub struct Engine {
    templates: Arc<LiveTemplates>,
    pub settings: EngineSettings,
}

impl Engine {
    /// Returns once runs can start. Libraries go on loading in the background.
    pub async fn start(host: Arc<Host>, settings: EngineSettings) -> Result<Self, Error> {
        let templates = LiveTemplates::start(host, &settings)?;
        templates.default().warm_up(&settings).await?;
        Ok(Self {
            templates,
            settings,
        })
    }

    /// The templates that were asked for and cannot run, each with the error that a run gets.
    pub fn damaged_templates(&self) -> Vec<(String, Error)> {
        self.templates.damaged()
    }

    pub async fn template(&self, name: &str) -> Result<Arc<LiveTemplate>, Error> {
        self.templates.get(name).await
    }

    pub async fn list_templates(&self) -> Result<Vec<fumehood_types::TemplateInfo>, Error> {
        self.templates.list().await
    }

    /// A fresh sandbox.
    pub async fn acquire(&self, spec: SandboxSpec<'_>) -> Result<Sandbox, Error> {
        spec.template.check_language(spec.language)?;
        let tier = match spec.language {
            Language::Python if self.settings.preload => {
                Tier::for_code(spec.code, &spec.template.preload)
            }
            Language::Python => Tier::Bare,
            other => Tier::for_context(other),
        };
        spec.template
            .pool(tier, FixedLimits::new(spec.limits, spec.restrictions))
            .take()
            .await
    }

    pub async fn open_session(
        &self,
        template: &LiveTemplate,
        spec: SessionSpec,
    ) -> Result<Session, Error> {
        let runtime = Arc::clone(&template.runtime);
        let ready = spec
            .can_take_ready_sandbox()
            .then(|| {
                template
                    .pool(Tier::for_context(Language::Python), spec.fixed_limits())
                    .take_ready()
            })
            .flatten();
        blocking(move || Session::open(&runtime, spec, ready)).await
    }

    /// A fresh worker.
    pub async fn worker(&self) -> Result<Worker, Error> {
        let template = self.templates.default();
        let worker = template.workers.take().await;
        if self.settings.pool_size > 0 {
            template.in_background(Arc::clone(&template.workers).replenish());
        }
        worker
    }

    /// Ends every sandbox, and refuses new ones.
    pub fn stop(&self) {
        self.templates.stop();
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.stop();
    }
}
