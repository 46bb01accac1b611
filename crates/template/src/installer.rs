//! uv and the operator's index settings, for builds and for installs into a sandbox.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;

use crate::cache::Cache;
use crate::index::Source;
use crate::interpreter::Interpreter;
use crate::runner::{Runner, on_path};
use crate::uv::Uv;
use crate::{Error, Templates, tool_settings};

/// What installs packages on this host, and where it gets them. Addresses may hold passwords.
#[derive(Clone)]
pub struct Installer {
    /// The canonical path of uv itself, and not of a version manager's script.
    pub uv: PathBuf,
    /// The operator's folder of wheels. When set, the network is not to be used.
    pub wheel_dir: Option<PathBuf>,
    /// What pip's and uv's settings say, under uv's names: `UV_DEFAULT_INDEX`,
    /// `UV_EXTRA_INDEX_URL`, `UV_INSECURE_HOST`, `SSL_CERT_FILE` and `ALL_PROXY`.
    pub uv_variables: BTreeMap<String, String>,
    /// Folders and web pages that hold wheels, besides the index.
    pub find_links: Vec<String>,
    /// The canonical path of npm, if it is on `PATH`.
    pub npm: Option<PathBuf>,
    /// The registry that npm is set to use.
    pub npm_registry: Option<String>,
    /// npm's settings that are text, its tokens among them.
    pub npm_settings: BTreeMap<String, String>,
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
        let npm_settings = npm
            .as_deref()
            .map(|npm| tool_settings::of_npm(npm, runner))
            .unwrap_or_default();
        let mut uv_variables = tool_settings::of_uv();
        uv_variables.extend(source.uv_variables());
        Ok(Installer {
            uv: canonical(&behind_script(uv.program(), &python, runner)),
            wheel_dir: source.folder().map(Path::to_owned),
            uv_variables,
            find_links: tool_settings::find_links(&source),
            npm: npm.as_deref().map(canonical),
            npm_registry: npm_settings.get("registry").cloned(),
            npm_settings,
        })
    }
}

fn canonical(program: &Path) -> PathBuf {
    fs::canonicalize(program).unwrap_or(program.to_owned())
}

/// A script would not work in a sandbox. uv tells the programs that it runs where it really is.
fn behind_script(uv: &Path, python: &Path, runner: Runner) -> PathBuf {
    let mut start = [0; 2];
    if File::open(uv)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_err()
        || &start != b"#!"
    {
        return uv.to_owned();
    }
    let mut command = Command::new(uv);
    command
        .args(["run", "--no-project", "--no-config", "--python"])
        .arg(python);
    command
        .args(["python", "-Ic", "import os; print(os.environ['UV'])"])
        .current_dir("/");
    let output = runner
        .with_short_timeout()
        .run(&mut command)
        .ok()
        .filter(|output| output.status.success());
    output.map_or(uv.to_owned(), |output| output.stdout.trim().into())
}
