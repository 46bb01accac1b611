//! The entrance: hands out sandboxes, from pools where it keeps them.

use std::sync::Arc;
use std::time::Duration;

use fumehood_template::Template;
use fumehood_types::{Language, Limits};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::enclosure::{Shape, thread_count};
use crate::error::blocking;
use crate::pool::Pool;
use crate::runtime::Runtime;
use crate::tier::Tier;
use crate::worker::Workers;
use crate::{Error, Host, Sandbox, Session, SessionSpec, Worker};

const RETIREMENT_CHECK_EVERY: Duration = Duration::from_secs(2);

pub struct EngineSettings {
    pub template: Template,
    /// The canonical path of Node, if there is one.
    pub node: Option<std::path::PathBuf>,
    /// Ready sandboxes for each tier in use.
    pub pool_size: usize,
    /// Whether to keep fork servers with libraries loaded. Not worth it for a single run.
    pub preload: bool,
    /// What most runs will ask for.
    pub usual_limits: Limits,
}

/// Dropping the engine ends every sandbox.
pub struct Engine {
    runtime: Arc<Runtime>,
    pools: Mutex<Vec<Arc<Pool>>>,
    workers: Arc<Workers>,
    pool_size: usize,
    preload: bool,
    stopped: CancellationToken,
}

impl Engine {
    /// Returns once runs can start. Libraries go on loading in the background.
    pub async fn start(host: Arc<Host>, settings: EngineSettings) -> Result<Self, Error> {
        let limits = settings.usual_limits;
        let runtime = Arc::new(Runtime::new(
            host,
            settings.template,
            settings.node,
            thread_count(limits.cpus, limits.processes),
        )?);
        let engine = Self {
            workers: Arc::new(Workers::new(Arc::clone(&runtime))),
            runtime,
            pools: Mutex::default(),
            pool_size: settings.pool_size,
            preload: settings.preload,
            stopped: CancellationToken::new(),
        };
        if engine.preload {
            drop(engine.pool(Tier::Bare, &limits).take().await?);
            if engine.pool_size > 0 {
                engine.pool(Tier::Tables, &limits);
                engine.pool(Tier::Charts, &limits);
                engine.in_background(Arc::clone(&engine.workers).replenish());
            }
            engine.in_background(retire_fork_servers(Arc::clone(&engine.runtime)));
        }
        Ok(engine)
    }

    /// A fresh sandbox. `code` only picks which libraries it has loaded already.
    pub async fn acquire(
        &self,
        language: Language,
        code: &str,
        limits: &Limits,
    ) -> Result<Sandbox, Error> {
        self.check_language(language)?;
        let tier = match language {
            Language::Python if self.preload => Tier::for_code(code),
            Language::Python => Tier::Bare,
            other => Tier::for_context(other),
        };
        self.pool(tier, limits).take().await
    }

    pub fn check_language(&self, language: Language) -> Result<(), Error> {
        if language.interpreter() == Language::Javascript && self.runtime.node.is_none() {
            Err(Error::NoNode)
        } else {
            Ok(())
        }
    }

    pub async fn open_session(&self, spec: SessionSpec) -> Result<Session, Error> {
        let runtime = Arc::clone(&self.runtime);
        // A session that resumes has a folder already, which a ready sandbox has not mounted.
        let ready = (!spec.folder.exists())
            .then(|| {
                self.pool(Tier::for_context(Language::Python), spec.shape())
                    .take_ready()
            })
            .flatten();
        blocking(move || Session::open(&runtime, spec, ready)).await
    }

    /// A fresh worker.
    pub async fn worker(&self) -> Result<Worker, Error> {
        let worker = self.workers.take().await;
        if self.pool_size > 0 {
            self.in_background(Arc::clone(&self.workers).replenish());
        }
        worker
    }

    fn pool(&self, tier: Tier, shape: impl Into<Shape>) -> Arc<Pool> {
        let (mut pools, shape) = (self.pools.lock(), shape.into());
        if let Some(pool) = pools.iter().find(|pool| pool.serves(tier, shape)) {
            return Arc::clone(pool);
        }
        let pool = Arc::new(Pool::new(Arc::clone(&self.runtime), tier, shape));
        let (maintained, size) = (Arc::clone(&pool), self.pool_size);
        self.in_background(async move { maintained.maintain(size).await });
        pools.push(Arc::clone(&pool));
        pool
    }

    fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(work));
    }

    /// Ends every sandbox, and refuses new ones.
    pub fn stop(&self) {
        self.stopped.cancel();
        self.runtime.stop();
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.stop();
    }
}

async fn retire_fork_servers(runtime: Arc<Runtime>) {
    loop {
        tokio::time::sleep(RETIREMENT_CHECK_EVERY).await;
        let runtime = Arc::clone(&runtime);
        if let Err(error) = blocking(move || runtime.retire_old_fork_servers()).await {
            tracing::warn!(%error, "could not replace a fork server");
        }
    }
}
