//! One build of a template, with its jail and its pools.

use std::sync::Arc;
use std::time::Duration;

use fumehood_template::Template;
use fumehood_types::Language;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::enclosure::{Shape, thread_count};
use crate::error::blocking;
use crate::pool::Pool;
use crate::runtime::Runtime;
use crate::tier::Tier;
use crate::{EngineSettings, Error, Host};

const RETIREMENT_CHECK_EVERY: Duration = Duration::from_secs(2);

/// A template that sandboxes can be made from. Dropping it empties its pools.
pub struct LiveTemplate {
    pub(crate) runtime: Arc<Runtime>,
    pools: Mutex<Vec<Arc<Pool>>>,
    pool_size: usize,
    stopped: CancellationToken,
}

impl LiveTemplate {
    pub fn check_language(&self, language: Language) -> Result<(), Error> {
        if language.interpreter() == Language::Javascript && self.runtime.node.is_none() {
            Err(Error::NoNode)
        } else {
            Ok(())
        }
    }

    pub(crate) fn start(
        host: Arc<Host>,
        template: Template,
        settings: &EngineSettings,
    ) -> Result<Arc<Self>, Error> {
        let limits = settings.usual_limits;
        let runtime = Runtime::new(
            host,
            template,
            settings.node.clone(),
            thread_count(limits.cpus, limits.processes),
        )?;
        let live = Self {
            runtime: Arc::new(runtime),
            pools: Mutex::default(),
            pool_size: settings.pool_size,
            stopped: CancellationToken::new(),
        };
        if settings.preload {
            live.in_background(retire_fork_servers(Arc::clone(&live.runtime)));
        }
        Ok(Arc::new(live))
    }

    pub(crate) fn pool(&self, tier: Tier, shape: Shape) -> Arc<Pool> {
        let mut pools = self.pools.lock();
        if let Some(pool) = pools.iter().find(|pool| pool.serves(tier, shape)) {
            return Arc::clone(pool);
        }
        let pool = Arc::new(Pool::new(Arc::clone(&self.runtime), tier, shape));
        let (maintained, size) = (Arc::clone(&pool), self.pool_size);
        self.in_background(async move { maintained.maintain(size).await });
        pools.push(Arc::clone(&pool));
        pool
    }

    /// Keeps no more sandboxes ready. Those who hold the template can still make their own.
    pub(crate) fn stop_pools(&self) {
        self.stopped.cancel();
        self.pools.lock().clear();
    }

    pub(crate) fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(work));
    }
}

impl std::ops::Deref for LiveTemplate {
    type Target = Template;

    fn deref(&self) -> &Template {
        &self.runtime.template
    }
}

impl Drop for LiveTemplate {
    fn drop(&mut self) {
        self.stopped.cancel();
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
