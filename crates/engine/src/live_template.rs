//! One build of a template, with its jail and its pools.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use fumehood_template::{Depth, Origin, Stamp, Template};
use fumehood_types::{Language, Message, Restrictions};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::backend::{Runtime, Workers};
use crate::error::blocking;
use crate::fixed_limits::FixedLimits;
use crate::pool::Pool;
use crate::tier::Tier;
use crate::{EngineSettings, Error, Host};

const RETIREMENT_CHECK_EVERY: Duration = Duration::from_secs(2);
/// A full check is due after this long, or after [`PAUSE_PER_CHECK`] times what the last one took.
const FULL_CHECK_EVERY: Duration = Duration::from_secs(10);
const PAUSE_PER_CHECK: u32 = 500;

/// A template that sandboxes can be made from. Dropping it empties its pools.
pub struct LiveTemplate {
    pub(crate) runtime: Arc<Runtime>,
    /// Only the default template's are used.
    pub(crate) workers: Arc<Workers>,
    /// Remembered, since the cache's record goes with the cache.
    pub(crate) origin: Option<Origin>,
    python: Option<Stamp>,
    damage: OnceLock<Message>,
    /// When the last full check began, and how long it took.
    checked: tokio::sync::Mutex<(Instant, Duration)>,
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

    /// Why this build cannot be relied on. Damage that was once found is final: its fork servers
    /// may have loaded half a library.
    pub async fn find_damage(&self, depth: Depth) -> Option<&Message> {
        let asked_at = Instant::now();
        let mut checked = self.checked.lock().await;
        // Those who asked during one check share the next.
        if self.damage.get().is_none() && checked.0 < asked_at {
            let runtime = Arc::clone(&self.runtime);
            let began = Instant::now();
            if let Ok(Some(damage)) =
                blocking(move || Ok(runtime.template.find_damage(depth))).await
            {
                let _ = self.damage.set(damage);
                self.stop_pools();
            }
            if depth == Depth::Full {
                *checked = (began, began.elapsed());
            }
        }
        self.damage.get()
    }

    /// A quick check, or a full one if that is due.
    pub(crate) async fn check_in_turn(&self) {
        let (began, took) = *self.checked.lock().await;
        let is_due = began.elapsed() > FULL_CHECK_EVERY.max(took * PAUSE_PER_CHECK);
        self.find_damage(if is_due { Depth::Full } else { Depth::Quick })
            .await;
    }

    /// Whether new work may start here. Costs one system call.
    pub(crate) fn is_usable(&self) -> bool {
        self.damage.get().is_none() && self.is_current()
    }

    /// Its fork servers then run the old program on the new standard library.
    pub(crate) fn was_python_updated(&self) -> bool {
        self.python != self.python_stamp()
    }

    /// Returns once runs can start. The pools that most runs use go on filling in the background.
    pub(crate) async fn warm_up(&self, settings: &EngineSettings) -> Result<(), Error> {
        if !settings.preload {
            return Ok(());
        }
        let isolation = settings.usual_isolation;
        let restrictions = Restrictions {
            isolation,
            ..Restrictions::default()
        };
        let fixed = FixedLimits::new(&settings.usual_limits, restrictions);
        drop(self.pool(Tier::Bare, fixed).take().await?);
        if settings.pool_size > 0 {
            // Otherwise each ready sandbox has its own copy of the libraries.
            if self.runtime.backend(isolation).has_warm_start() {
                self.pool(Tier::Tables, fixed);
                self.pool(Tier::Charts, fixed);
            }
            self.in_background(Arc::clone(&self.workers).replenish());
        }
        Ok(())
    }

    pub(crate) fn start(
        host: Arc<Host>,
        template: Template,
        settings: &EngineSettings,
    ) -> Result<Arc<Self>, Error> {
        let runtime = Arc::new(Runtime::new(host, template, settings)?);
        let live = Self {
            workers: Arc::new(Workers::new(Arc::clone(&runtime))),
            origin: settings.templates.origin(&runtime.template.name),
            python: runtime.template.python_stamp(),
            damage: OnceLock::new(),
            checked: tokio::sync::Mutex::new((Instant::now(), Duration::ZERO)),
            runtime,
            pools: Mutex::default(),
            pool_size: settings.pool_size,
            stopped: CancellationToken::new(),
        };
        if settings.preload {
            live.in_background(retire_fork_servers(Arc::clone(&live.runtime)));
        }
        Ok(Arc::new(live))
    }

    pub(crate) fn pool(&self, tier: Tier, fixed: FixedLimits) -> Arc<Pool> {
        let mut pools = self.pools.lock();
        if let Some(pool) = pools.iter().find(|pool| pool.serves(tier, fixed)) {
            return Arc::clone(pool);
        }
        let pool = Arc::new(Pool::new(Arc::clone(&self.runtime), tier, fixed));
        let maintained = Arc::clone(&pool);
        let size = self.pool_size;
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
        if let Err(error) = blocking(move || runtime.namespaces.retire_old_fork_servers()).await {
            tracing::warn!(%error, "could not replace a fork server");
        }
    }
}
