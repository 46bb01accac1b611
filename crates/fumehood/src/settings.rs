//! Settings: `fumehood.toml`, then `FUMEHOOD_*` variables. Flags are applied by each command.

use std::collections::BTreeMap;
use std::env;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use config::{Config, File, FileFormat};
use fumehood_analyst::{Api, ModelSettings};
use fumehood_compat::CompatSettings;
use fumehood_policy::{ProfileSettings, Profiles};
use fumehood_service::ToolSettings;
use fumehood_service::settings::{
    Concurrency, ConsoleSettings, InstallSettings, QueueSettings, ReplicaSettings, Retention,
    Seconds, ServiceSettings, SessionCounts, Storage, Uploads,
};
use fumehood_template::Templates;
use fumehood_types::msg;
use serde::Deserialize;

use crate::logs::LogSettings;
use crate::terminal::note;

const PREFIX: &str = "FUMEHOOD_";
const DEFAULT_ADDRESS: &str = "127.0.0.1:7878";
const DEFAULT_FILE: &str = "fumehood.toml";
pub const CONFIG_VARIABLE: &str = "FUMEHOOD_CONFIG";
/// Set once this process has moved itself into a systemd scope.
pub const IN_SCOPE_VARIABLE: &str = "FUMEHOOD_IN_SCOPE";
/// Variables that are not settings. The SDKs read the last four.
const OTHER_VARIABLES: [&str; 6] = [
    CONFIG_VARIABLE,
    IN_SCOPE_VARIABLE,
    "FUMEHOOD_BINARY",
    "FUMEHOOD_CLIENT_ONLY",
    "FUMEHOOD_URL",
    "FUMEHOOD_API_KEY",
];

const MIN_KEY_LENGTH: usize = 16;
const MAX_REPAIRS: u32 = 10;
const MODEL_TIMEOUT: Duration = Duration::from_mins(5);
const MODEL_MAX_TOKENS: u32 = 4096;
const MAX_POOL_SIZE: usize = 1024;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    data_dir: Option<PathBuf>,
    cache_dir: Option<PathBuf>,
    listen: Option<String>,
    pub admin_key: Option<String>,
    pub run_key: Option<String>,
    pub python: Option<PathBuf>,
    pub node: Option<PathBuf>,
    pub wheel_dir: Option<PathBuf>,
    pub public_url: Option<String>,
    pub shutdown_grace_seconds: Option<Seconds>,
    model_name: Option<String>,
    model_url: Option<String>,
    model_key: Option<String>,
    model_api: Option<Api>,
    model_timeout_seconds: Option<Seconds>,
    model_max_tokens: Option<NonZeroU32>,
    pub analyst: AnalystSettings,
    pub log: LogSettings,
    pub console: ConsoleSettings,
    pub compat: CompatSettings,
    pub sandbox: SandboxSettings,
    pub storage: Storage,
    pub replica: ReplicaSettings,
    uploads: Uploads,
    pub retention: Retention,
    concurrency: Concurrency,
    queue: QueueSettings,
    sessions: SessionCounts,
    pub tools: BTreeMap<String, ToolSettings>,
    tool_origins: Option<fumehood_policy::Words>,
    packages: InstallSettings,
    profiles: BTreeMap<String, ProfileSettings>,
}

#[derive(Deserialize)]
#[serde(default)]
pub struct AnalystSettings {
    pub max_repairs: u32,
}

impl Default for AnalystSettings {
    fn default() -> Self {
        Self { max_repairs: 3 }
    }
}

#[derive(Deserialize)]
#[serde(default)]
pub struct SandboxSettings {
    pub pool_size: usize,
    pub host_uid: NonZeroU32,
    pub cgroups: bool,
    pub runsc: PathBuf,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        // No distribution assigns this id, and a container's 65,536 ids include it.
        const UNASSIGNED_UID: NonZeroU32 = NonZeroU32::new(65_521).expect("not zero");
        Self {
            pool_size: 4,
            host_uid: UNASSIGNED_UID,
            cgroups: true,
            runsc: "runsc".into(),
        }
    }
}

impl Settings {
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let mut layers = Config::builder();
        if let Some(path) = file.or(Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists())) {
            layers = layers
                .add_source(read_file(path).with_context(|| msg!("cli-cannot-use", name = path))?);
        }
        for (name, value) in env::vars_os() {
            let Some(name) = name.to_str().filter(|name| !OTHER_VARIABLES.contains(name)) else {
                continue;
            };
            let Some(key) = name.strip_prefix(PREFIX).filter(|_| !value.is_empty()) else {
                continue;
            };
            let value = value
                .to_str()
                .with_context(|| msg!("setting-not-utf8", name))?;
            match read_variable(key, value).with_context(|| msg!("cli-cannot-use", name))? {
                Some(layer) => layers = layers.add_source(layer),
                None => note(msg!("setting-ignored", name)),
            }
        }
        let settings: Self = layers.build()?.try_deserialize()?;
        settings.check()?;
        Ok(settings)
    }

    fn check(&self) -> anyhow::Result<()> {
        let is_usable = |key: &String| {
            key.len() >= MIN_KEY_LENGTH && key.bytes().all(|byte| byte.is_ascii_graphic())
        };
        for (name, key) in [("admin_key", &self.admin_key), ("run_key", &self.run_key)] {
            ensure!(
                key.as_ref().is_none_or(is_usable),
                msg!(
                    "setting-weak-key",
                    name,
                    variable = format!("{PREFIX}{}", name.to_ascii_uppercase()),
                    min = MIN_KEY_LENGTH
                )
            );
        }
        ensure!(
            self.run_key.is_none() || self.run_key != self.admin_key,
            msg!("setting-same-keys")
        );
        ensure!(
            self.sandbox.pool_size <= MAX_POOL_SIZE,
            msg!(
                "setting-at-most",
                name = "sandbox.pool_size",
                max = MAX_POOL_SIZE
            )
        );
        ensure!(
            self.public_url
                .as_ref()
                .is_none_or(|url| url.starts_with("http://") || url.starts_with("https://")),
            msg!("setting-public-url")
        );
        ensure!(
            self.analyst.max_repairs <= MAX_REPAIRS,
            msg!(
                "setting-at-most",
                name = "analyst.max_repairs",
                max = MAX_REPAIRS
            )
        );
        self.shared_storage()?;
        self.replica.check().map_err(anyhow::Error::msg)?;
        let profiles = self.profiles()?;
        for (setting, name) in self.compat.profiles() {
            profiles
                .get(Some(name))
                .map_err(crate::terminal::plain)
                .with_context(|| msg!("cli-cannot-use", name = setting))?;
        }
        Ok(())
    }

    pub fn for_service(&self) -> ServiceSettings {
        ServiceSettings {
            storage: self.storage.clone(),
            replica: self.replica.clone(),
            uploads: self.uploads.clone(),
            retention: self.retention.clone(),
            concurrency: self.concurrency.clone(),
            queue: self.queue.clone(),
            sessions: self.sessions.clone(),
            tool_origins: self.tool_origins.clone(),
            packages: self.packages.clone(),
            console: self.console.clone(),
        }
    }

    pub fn shared_storage(&self) -> anyhow::Result<Option<fumehood_store::SharedStorage>> {
        self.storage.shared().map_err(anyhow::Error::msg)
    }

    pub fn profiles(&self) -> anyhow::Result<Profiles> {
        Profiles::new(&self.profiles).map_err(crate::terminal::plain)
    }

    pub fn templates(&self) -> anyhow::Result<Templates> {
        Ok(Templates {
            cache_dir: self.cache_dir()?,
            python: self.python.clone(),
            wheel_dir: self.wheel_dir.clone(),
            depth: fumehood_template::Depth::Full,
        })
    }

    pub fn model(&self) -> ModelSettings {
        ModelSettings {
            name: self.model_name.clone(),
            url: self.model_url.clone(),
            key: self.model_key.clone(),
            api: self.model_api,
            timeout: self
                .model_timeout_seconds
                .map_or(MODEL_TIMEOUT, |span| span.0),
            max_tokens: self
                .model_max_tokens
                .map_or(MODEL_MAX_TOKENS, NonZeroU32::get),
        }
    }

    pub fn listen(&self) -> &str {
        self.listen.as_deref().unwrap_or(DEFAULT_ADDRESS)
    }

    pub fn data_dir(&self) -> anyhow::Result<PathBuf> {
        folder(self.data_dir.as_deref(), "XDG_DATA_HOME", ".local/share")
            .context(msg!("setting-no-data-dir"))
    }

    pub fn cache_dir(&self) -> anyhow::Result<PathBuf> {
        folder(self.cache_dir.as_deref(), "XDG_CACHE_HOME", ".cache")
            .context(msg!("setting-no-cache-dir"))
    }
}

fn read_file(path: &Path) -> anyhow::Result<Config> {
    let text = std::fs::read_to_string(path)?;
    let layer = Config::builder()
        .add_source(File::from_str(&text, FileFormat::Toml))
        .build()?;
    match unknown_keys(&layer)?.as_slice() {
        [] => Ok(layer),
        keys => bail!(msg!("setting-unknown", keys)),
    }
}

/// `None` if there is no such setting. Two underscores stand for a dot.
fn read_variable(key: &str, value: &str) -> anyhow::Result<Option<Config>> {
    let key = key.to_ascii_lowercase().replace("__", ".");
    let Ok(layer) = Config::builder().set_override(key, value) else {
        return Ok(None);
    };
    let layer = layer.build()?;
    Ok(unknown_keys(&layer)?.is_empty().then_some(layer))
}

fn unknown_keys(layer: &Config) -> anyhow::Result<Vec<String>> {
    let mut unknown = Vec::new();
    let _: Settings =
        serde_ignored::deserialize(layer.clone(), |path| unknown.push(path.to_string()))?;
    Ok(unknown)
}

fn folder(
    chosen: Option<&Path>,
    xdg_variable: &str,
    beneath_home: &str,
) -> anyhow::Result<PathBuf> {
    if let Some(path) = chosen {
        return Ok(std::path::absolute(path)?);
    }
    let xdg = env::var_os(xdg_variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    let base = xdg
        .or_else(|| Some(env::home_dir()?.join(beneath_home)))
        .context(msg!("cli-no-home"))?;
    Ok(base.join("fumehood"))
}
