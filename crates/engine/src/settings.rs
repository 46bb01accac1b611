//! What an engine is started with.

use fumehood_template::{Template, Templates};
use fumehood_types::{Isolation, Limits};

#[derive(Clone)]
pub struct EngineSettings {
    /// The default one.
    pub template: Template,
    /// Where the others are.
    pub templates: Templates,
    /// The canonical path of Node, if there is one.
    pub node: Option<std::path::PathBuf>,
    /// Ready sandboxes for each tier in use.
    pub pool_size: usize,
    /// Whether to keep fork servers with libraries loaded. Not worth it for a single run.
    pub preload: bool,
    /// What most runs will ask for.
    pub usual_limits: Limits,
    pub usual_isolation: Isolation,
    /// Every sandbox has these where its root has nothing else, for a session's `home` to cover.
    pub empty_folders: &'static [&'static str],
}
