//! The templates in use. Each name leads to its current build, so a rebuild needs no restart.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use fumehood_types::{DEFAULT_TEMPLATE, TemplateInfo};
use parking_lot::Mutex;

use crate::error::blocking;
use crate::runtime::Runtime;
use crate::{EngineSettings, Error, Host, LiveTemplate};

const CHECK_EVERY: Duration = Duration::from_secs(1);
/// After this, an unused template gives back the memory of its fork servers and pools.
const MAX_IDLE: Duration = Duration::from_mins(15);

pub(crate) struct LiveTemplates {
    /// As it was at the start. File checks run in it, so it stays to the end.
    pub default: Arc<LiveTemplate>,
    state: Mutex<State>,
    /// Requests that arrive together must not each start the same template.
    loading: tokio::sync::Mutex<()>,
    host: Arc<Host>,
    settings: EngineSettings,
}

#[derive(Default)]
struct State {
    by_name: HashMap<String, InUse>,
    /// Also of superseded builds, which sessions keep.
    runtimes: Vec<Weak<Runtime>>,
    is_stopped: bool,
}

struct InUse {
    template: Arc<LiveTemplate>,
    asked_for_at: Instant,
}

impl LiveTemplates {
    pub fn start(host: Arc<Host>, settings: &EngineSettings) -> Result<Arc<Self>, Error> {
        let templates = Arc::new(Self {
            default: LiveTemplate::start(Arc::clone(&host), settings.template.clone(), settings)?,
            state: Mutex::default(),
            loading: tokio::sync::Mutex::default(),
            host,
            settings: settings.clone(),
        });
        let watched = Arc::downgrade(&templates);
        templates.default.in_background(release_in_turn(watched));
        Ok(templates)
    }

    pub async fn get(&self, name: &str) -> Result<Arc<LiveTemplate>, Error> {
        if let Some(template) = self.current(name) {
            return Ok(template);
        }
        let _turn = self.loading.lock().await;
        if let Some(template) = self.current(name) {
            return Ok(template);
        }
        let (host, settings) = (Arc::clone(&self.host), self.settings.clone());
        let wanted = name.to_owned();
        let loaded = blocking(move || {
            let found = settings.templates.find_named(&wanted).map_err(for_caller)?;
            let start = |template| LiveTemplate::start(host, template, &settings);
            found.map(start).transpose()
        });
        match loaded.await {
            Ok(Some(template)) => self.keep(name, template),
            _ if name == DEFAULT_TEMPLATE => Ok(Arc::clone(&self.default)),
            Ok(None) => Err(Error::Template(format!(
                "there is no template named {name:?}. Use {DEFAULT_TEMPLATE:?}, or another that \
                 GET /v1/templates lists"
            ))),
            Err(error) => Err(error),
        }
    }

    fn current(&self, name: &str) -> Option<Arc<LiveTemplate>> {
        if name == DEFAULT_TEMPLATE && self.default.is_current() {
            return Some(Arc::clone(&self.default));
        }
        let template = {
            let mut state = self.state.lock();
            let in_use = state.by_name.get_mut(name)?;
            in_use.asked_for_at = Instant::now();
            Arc::clone(&in_use.template)
        };
        template.is_current().then_some(template)
    }

    fn keep(&self, name: &str, template: Arc<LiveTemplate>) -> Result<Arc<LiveTemplate>, Error> {
        let mut state = self.state.lock();
        if state.is_stopped {
            return Err(Error::Stopping);
        }
        state.runtimes.retain(|runtime| runtime.strong_count() > 0);
        state.runtimes.push(Arc::downgrade(&template.runtime));
        let in_use = InUse {
            template: Arc::clone(&template),
            asked_for_at: Instant::now(),
        };
        let superseded = state.by_name.insert(name.to_owned(), in_use);
        drop(state);
        superseded.into_iter().for_each(InUse::release);
        Ok(template)
    }

    /// Those that can run.
    pub async fn list(&self) -> Result<Vec<TemplateInfo>, Error> {
        let (templates, default) = (self.settings.templates.clone(), Arc::clone(&self.default));
        blocking(move || {
            let listed = templates.list().map_err(for_caller)?.into_iter();
            let mut infos: Vec<_> = listed
                .flat_map(|it| it.template)
                .map(|it| it.info())
                .collect();
            // An update of the host's Python hides it from the cache, but not from this server.
            if infos.iter().all(|info| info.name != default.name) {
                infos.insert(0, default.info());
            }
            Ok(infos)
        })
        .await
    }

    /// Lets go of builds that are superseded or idle. A session's own hold keeps its build.
    fn release_unwanted(&self) {
        let is_unwanted = |_: &String,
                           InUse {
                               template,
                               asked_for_at,
                           }: &mut InUse| {
            let is_idle = Arc::strong_count(template) == 1 && asked_for_at.elapsed() > MAX_IDLE;
            is_idle || !template.is_current()
        };
        let unwanted: Vec<_> = self.state.lock().by_name.extract_if(is_unwanted).collect();
        for (_, in_use) in unwanted {
            in_use.release();
        }
    }

    /// Ends every sandbox, and refuses new ones.
    pub fn stop(&self) {
        let mut state = self.state.lock();
        state.is_stopped = true;
        let others = state.by_name.values().map(|in_use| &in_use.template);
        for template in others.chain([&self.default]) {
            template.stop_pools();
        }
        self.default.runtime.stop();
        for runtime in state.runtimes.iter().filter_map(Weak::upgrade) {
            runtime.stop();
        }
    }
}

impl InUse {
    /// Off the async threads, since the end of a jail is waited for.
    fn release(self) {
        tokio::task::spawn_blocking(move || self.template.stop_pools());
    }
}

async fn release_in_turn(templates: Weak<LiveTemplates>) {
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        match templates.upgrade() {
            Some(templates) => templates.release_unwanted(),
            None => return,
        }
    }
}

/// Other errors name paths on the host.
fn for_caller(error: fumehood_template::Error) -> Error {
    Error::Template(match error {
        error @ fumehood_template::Error::Unusable { .. } => error.to_string(),
        error => {
            tracing::error!(%error, "could not read the templates");
            "the server could not read its templates. Its log has the cause".to_owned()
        }
    })
}
