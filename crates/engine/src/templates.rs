//! The templates in use. Each name leads to its current build, so a rebuild needs no restart, and
//! one that is found damaged is rebuilt.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use fumehood_template::{DELETED, Depth, Error as TemplateError, Template, Templates};
use fumehood_types::{DEFAULT_TEMPLATE, TemplateInfo, msg};
use parking_lot::Mutex;

use crate::backend::Runtime;
use crate::error::blocking;
use crate::repair::Repair;
use crate::{EngineSettings, Error, Host, LiveTemplate};

const CHECK_EVERY: Duration = Duration::from_secs(1);
/// After this, an unused template gives back the memory of its fork servers and pools.
const MAX_IDLE: Duration = Duration::from_mins(15);

pub(crate) struct LiveTemplates {
    state: Mutex<State>,
    /// Requests that arrive together must not each start the same template.
    loading: tokio::sync::Mutex<()>,
    /// Also cancels rebuilds.
    is_stopped: Arc<AtomicBool>,
    host: Arc<Host>,
    settings: EngineSettings,
}

struct State {
    /// File checks run in it, so it is only ever replaced.
    default: Arc<LiveTemplate>,
    named: HashMap<String, InUse>,
    repairs: HashMap<String, Arc<Repair>>,
    /// Also of superseded builds, which sessions keep.
    runtimes: Vec<Weak<Runtime>>,
}

struct InUse {
    template: Arc<LiveTemplate>,
    asked_for_at: Instant,
}

impl LiveTemplates {
    pub fn start(host: Arc<Host>, settings: &EngineSettings) -> Result<Arc<Self>, Error> {
        let default = LiveTemplate::start(Arc::clone(&host), settings.template.clone(), settings)?;
        let templates = Arc::new(Self {
            state: Mutex::new(State {
                runtimes: vec![Arc::downgrade(&default.runtime)],
                default,
                named: HashMap::new(),
                repairs: HashMap::new(),
            }),
            loading: tokio::sync::Mutex::default(),
            is_stopped: Arc::default(),
            host,
            settings: settings.clone(),
        });
        tokio::spawn(watch(Arc::downgrade(&templates)));
        Ok(templates)
    }

    /// Even if it is damaged.
    pub fn default(&self) -> Arc<LiveTemplate> {
        Arc::clone(&self.state.lock().default)
    }

    pub async fn get(&self, name: &str) -> Result<Arc<LiveTemplate>, Error> {
        if let Some(in_use) = self.state.lock().named.get_mut(name) {
            in_use.asked_for_at = Instant::now();
        }
        match self.loaded(name).filter(|template| template.is_usable()) {
            Some(template) => Ok(template),
            None => Box::pin(self.load(name)).await,
        }
    }

    pub fn damaged(&self) -> Vec<(String, Error)> {
        let state = self.state.lock();
        (state
            .repairs
            .iter()
            .map(|(name, repair)| (name.clone(), repair.error())))
        .collect()
    }

    fn loaded(&self, name: &str) -> Option<Arc<LiveTemplate>> {
        let state = self.state.lock();
        if name == DEFAULT_TEMPLATE {
            return Some(Arc::clone(&state.default));
        }
        state.named.get(name).map(|it| Arc::clone(&it.template))
    }

    /// Follows the cache: to a new build, to a removal, or into a repair.
    async fn load(&self, name: &str) -> Result<Arc<LiveTemplate>, Error> {
        let _turn = self.loading.lock().await;
        let old = self.loaded(name);
        if let Some(template) = old.as_ref().filter(|template| template.is_usable()) {
            return Ok(Arc::clone(template));
        }
        let found = match self.find(name).await? {
            Ok(Some(template)) => return self.replace(template).await,
            Ok(None) => None,
            Err(error) => Some(error),
        };
        let reason = match (&old, found) {
            (Some(old), _) if name == DEFAULT_TEMPLATE => match old.find_damage(Depth::Quick).await
            {
                Some(damage) => damage.clone(),
                // Another process has put a build there that does not suit this one.
                None => return Ok(Arc::clone(old)),
            },
            (_, Some(TemplateError::Unusable { reason, .. })) => reason,
            (_, Some(error)) => return Err(for_caller(&error)),
            (Some(old), None) if old.was_deleted() => DELETED,
            (_, None) => return Err(self.forget(name)),
        };
        if let Some(old) = &old {
            old.find_damage(Depth::Quick).await;
        }
        let templates = &self.settings.templates;
        let remembered = old.filter(|old| old.is_current() || old.was_deleted());
        let origin = templates
            .origin(name)
            .or_else(|| remembered?.origin.clone());
        let repair = Arc::clone(
            (self.state.lock().repairs.entry(name.to_owned()))
                .or_insert_with(|| Repair::new(name, reason, origin)),
        );
        // A server's callers can come back, but a command has only this one chance.
        if let Some(rebuild) = repair.attempt(templates, &self.is_stopped)
            && !self.settings.preload
            && rebuild.await.is_ok()
            && let Ok(Some(template)) = self.find(name).await?
        {
            return self.replace(template).await;
        }
        Err(repair.error())
    }

    async fn find(&self, name: &str) -> Result<Result<Option<Template>, TemplateError>, Error> {
        let templates = self.settings.templates.clone();
        let name = name.to_owned();
        blocking(move || Ok(templates.find_named(&name))).await
    }

    /// Gives new work a jail, fork servers and pools of `template`. Sessions keep theirs.
    async fn replace(&self, template: Template) -> Result<Arc<LiveTemplate>, Error> {
        let host = Arc::clone(&self.host);
        let settings = self.settings.clone();
        let live = blocking(move || LiveTemplate::start(host, template, &settings)).await?;
        let superseded = self.keep(&live)?;
        superseded.into_iter().for_each(release);
        if live.name == DEFAULT_TEMPLATE {
            live.warm_up(&self.settings).await?;
        }
        Ok(live)
    }

    /// Returns the build that it supersedes.
    fn keep(&self, live: &Arc<LiveTemplate>) -> Result<Option<Arc<LiveTemplate>>, Error> {
        let mut state = self.state.lock();
        let template = Arc::clone(live);
        if self.is_stopped.load(Ordering::Relaxed) {
            return Err(Error::Stopping);
        }
        state.runtimes.retain(|runtime| runtime.strong_count() > 0);
        state.runtimes.push(Arc::downgrade(&live.runtime));
        state.repairs.remove(&live.name);
        if live.name == DEFAULT_TEMPLATE {
            return Ok(Some(std::mem::replace(&mut state.default, template)));
        }
        let old = state.named.remove(&live.name);
        let asked_for_at = old
            .as_ref()
            .map_or_else(Instant::now, |old| old.asked_for_at);
        state.named.insert(
            live.name.clone(),
            InUse {
                template,
                asked_for_at,
            },
        );
        Ok(old.map(|old| old.template))
    }

    fn forget(&self, name: &str) -> Error {
        let mut state = self.state.lock();
        state.repairs.remove(name);
        if let Some(removed) = state.named.remove(name) {
            release(removed.template);
        }
        let message = msg!("sandbox-unknown-template", name, default = DEFAULT_TEMPLATE);
        Error::Template(message)
    }

    /// Those that can run.
    pub async fn list(&self) -> Result<Vec<TemplateInfo>, Error> {
        // Any caller may ask, as often as they like.
        let templates = Templates {
            depth: Depth::Quick,
            ..self.settings.templates.clone()
        };
        let default = self.default();
        let is_intact = default.find_damage(Depth::Quick).await.is_none();
        blocking(move || {
            let listed = templates
                .list()
                .map_err(|error| for_caller(&error))?
                .into_iter();
            let mut infos: Vec<_> = listed
                .flat_map(|it| it.template)
                .map(|it| it.info())
                .collect();
            // An update of the host's Python hides it from the cache, but not from this server.
            if is_intact && infos.iter().all(|info| info.name != default.name) {
                infos.insert(0, default.info());
            }
            Ok(infos)
        })
        .await
    }

    /// Lets go of idle templates, and returns the names of the rest.
    fn release_idle(&self) -> BTreeSet<String> {
        let State { named, repairs, .. } = &mut *self.state.lock();
        let idle = named.extract_if(|_, it| {
            Arc::strong_count(&it.template) == 1 && it.asked_for_at.elapsed() > MAX_IDLE
        });
        idle.for_each(|(_, it)| release(it.template));
        repairs.retain(|name, repair| {
            name == DEFAULT_TEMPLATE
                || named.contains_key(name)
                || repair.noticed_at.elapsed() < MAX_IDLE
        });
        let names = named.keys().chain(repairs.keys()).cloned();
        names.chain([DEFAULT_TEMPLATE.to_owned()]).collect()
    }

    async fn check(&self, name: &str) -> Result<Arc<LiveTemplate>, Error> {
        if let Some(template) = self.loaded(name) {
            template.check_in_turn().await;
        }
        let template = self.load(name).await?;
        let _turn = self.loading.lock().await;
        if template.is_usable() && template.was_python_updated() {
            tracing::warn!(
                template = name,
                "the host's Python was updated; starting new fork servers"
            );
            return self.replace(Template::clone(&template)).await;
        }
        Ok(template)
    }

    /// Ends every sandbox, and refuses new ones.
    pub fn stop(&self) {
        let state = self.state.lock();
        self.is_stopped.store(true, Ordering::Relaxed);
        let others = state.named.values().map(|in_use| &in_use.template);
        for template in others.chain([&state.default]) {
            template.stop_pools();
        }
        for runtime in state.runtimes.iter().filter_map(Weak::upgrade) {
            runtime.stop();
        }
    }
}

/// Off the async threads, since the end of a jail is waited for. A session's own hold keeps it.
fn release(template: Arc<LiveTemplate>) {
    tokio::task::spawn_blocking(move || template.stop_pools());
}

async fn watch(templates: Weak<LiveTemplates>) {
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        let running = templates.upgrade();
        let Some(templates) = running.filter(|it| !it.is_stopped.load(Ordering::Relaxed)) else {
            return;
        };
        for name in templates.release_idle() {
            // Damage is logged when it is found, and any other error is the next run's to report.
            let _ = templates.check(&name).await;
        }
    }
}

/// The error names paths on the host.
fn for_caller(error: &TemplateError) -> Error {
    tracing::error!(%error, "could not read the templates");
    Error::Template(msg!("sandbox-templates-unreadable"))
}
