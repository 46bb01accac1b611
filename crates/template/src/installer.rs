//! uv and the operator's index settings, for builds and for installs into a sandbox.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;

use crate::cache::Cache;
use crate::index::Source;
use crate::interpreter::Interpreter;
use crate::runner::{Runner, on_path};
use crate::uv::Uv;
use crate::{Error, Templates};

/// What installs packages on this host, and where it gets them. Addresses may hold passwords.
#[derive(Clone)]
pub struct Installer {
    /// The canonical path of uv.
    pub uv: PathBuf,
    /// The operator's folder of wheels. When set, the network is not to be used.
    pub wheel_dir: Option<PathBuf>,
    /// What pip's settings and uv's variables say, under uv's names: `UV_DEFAULT_INDEX`,
    /// `UV_EXTRA_INDEX_URL`, `UV_INSECURE_HOST`, `SSL_CERT_FILE` and `ALL_PROXY`.
    pub uv_variables: BTreeMap<String, String>,
    /// The canonical path of npm, if it is on `PATH`.
    pub npm: Option<PathBuf>,
    /// The registry that npm is set to use.
    pub npm_registry: Option<String>,
}

impl Templates {
    /// Starts a few programs, and fetches uv if there is none, so keep the answer.
    pub fn installer(&self, cancel: &AtomicBool) -> Result<Installer, Error> {
        let runner = Runner::new(cancel);
        let python = Interpreter::find(self.python.as_deref(), runner)?.executable;
        let source = Source::find(self.wheel_dir.as_deref(), &python, runner)?;
        let uv = if let Some(uv) = Uv::find(&self.cache_dir, runner)? {
            uv
        } else {
            let cache = Cache::new(&self.cache_dir)?;
            let lock = cache.lock(cancel, || ())?;
            let scratch = cache.staging(&lock)?;
            Uv::bootstrap(&self.cache_dir, scratch.path(), &python, &source, runner)?
        };
        let npm = on_path("npm").into_iter().next();
        Ok(Installer {
            uv: canonical(uv.program()),
            wheel_dir: source.folder().map(Path::to_owned),
            uv_variables: source.uv_variables(),
            npm_registry: npm.as_deref().and_then(|npm| registry(npm, runner)),
            npm: npm.as_deref().map(canonical),
        })
    }
}

fn canonical(program: &Path) -> PathBuf {
    program.canonicalize().unwrap_or(program.to_owned())
}

fn registry(npm: &Path, runner: Runner) -> Option<String> {
    let mut command = Command::new(npm);
    command.args(["config", "get", "registry"]).current_dir("/");
    let output = runner.impatient().run(&mut command).ok()?;
    let address = output.stdout.trim();
    address.starts_with("http").then(|| address.to_owned())
}
