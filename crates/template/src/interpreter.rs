//! Finds the real CPython behind a name, a pyenv shim or a virtual environment.

use std::collections::HashSet;
use std::fmt::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;

use fumehood_types::{Message, ToMessage, err, msg};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::runner::{Runner, on_path};

const OLDEST_VERSION: (u32, u32) = (3, 11);
const COMMAND_NAMES: [&str; 7] = [
    "python3",
    "python",
    "python3.15",
    "python3.14",
    "python3.13",
    "python3.12",
    "python3.11",
];

/// Runs on any Python 3, so that an old one can be named in the error.
const PROBE: &str = "
import json, os, platform, sys
print(json.dumps({
    'implementation': platform.python_implementation(),
    'version': sys.version_info[:3],
    'executable': os.path.realpath(getattr(sys, '_base_executable', sys.executable)),
    'prefix': os.path.realpath(sys.base_prefix),
}))";

#[derive(Deserialize)]
struct Answer {
    implementation: String,
    version: (u32, u32, u32),
    executable: PathBuf,
    prefix: PathBuf,
}

/// A base interpreter. All its paths are canonical.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Interpreter {
    pub executable: PathBuf,
    pub prefix: PathBuf,
    pub version: String,
    /// What was started to reach it: a shim, or the executable itself.
    launcher: PathBuf,
    stamp: Stamp,
}

/// Changes when the executable is replaced. Whole seconds, as image layers keep no more.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    size_bytes: u64,
    modified: i64,
}

impl Stamp {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|file| Self {
            size_bytes: file.len(),
            modified: file.mtime(),
        })
    }
}

impl Interpreter {
    pub fn find(setting: Option<&Path>, runner: Runner) -> Result<Self, Error> {
        if let Some(python) = setting {
            return Self::probe(&locate(python)?, runner);
        }
        let mut seen = HashSet::new();
        let mut rejected = String::new();
        for candidate in COMMAND_NAMES.iter().flat_map(on_path) {
            if !seen.insert(candidate.canonicalize().ok()) {
                continue;
            }
            match Self::probe(&candidate, runner) {
                Err(Error::BadPython { path, reason }) => {
                    let _ = write!(rejected, "\n  {}: {reason}", path.display());
                }
                other => return other,
            }
        }
        err!(Other, "template-no-python", rejected)
    }

    /// The setting's interpreter if it is of `series`, or else one on `PATH` that is.
    pub fn find_series(setting: Option<&Path>, series: &str, runner: Runner) -> Option<Self> {
        let names = [format!("python{series}"), "python3".to_owned()];
        let chosen = setting.and_then(|setting| locate(setting).ok());
        let candidates = chosen.into_iter().chain(names.iter().flat_map(on_path));
        let mut found = candidates.filter_map(|path| Self::probe(&path, runner).ok());
        found.find(|found| found.series() == series)
    }

    /// The version without its last part. Packages and bytecode suit a whole series.
    pub fn series(&self) -> &str {
        let parts = self.version.rsplit_once('.');
        parts.map_or(&self.version, |(series, _)| series)
    }

    /// The folder of the standard library.
    pub fn library(&self) -> PathBuf {
        self.prefix.join(format!("lib/python{}", self.series()))
    }

    /// The same interpreter as a sandbox sees it, where `inside` maps each path.
    pub fn seen_through(self, inside: impl Fn(&Path) -> PathBuf) -> Self {
        let executable = inside(&self.executable);
        Self {
            launcher: executable.clone(),
            executable,
            prefix: inside(&self.prefix),
            ..self
        }
    }

    pub fn is_unchanged(&self) -> bool {
        Stamp::of(&self.executable).is_some_and(|stamp| stamp == self.stamp)
    }

    /// Whether it was removed, or gave way to another series. An update within one is harmless.
    pub fn is_gone(&self) -> bool {
        let has_library = |folder| {
            let landmark = format!("{folder}/python{}/os.py", self.series());
            self.prefix.join(landmark).exists()
        };
        let is_updated =
            || self.executable.exists() && ["lib", "lib64"].into_iter().any(has_library);
        !(self.is_unchanged() || is_updated())
    }

    /// Whether the `python` setting, if there is one, leads to this interpreter.
    pub fn suits(&self, setting: Option<&Path>) -> Result<bool, Error> {
        let Some(setting) = setting else {
            return Ok(true);
        };
        let path = locate(setting)?;
        let known = |path: PathBuf| path == self.executable || path == self.launcher;
        if path.canonicalize().is_ok_and(known) {
            return Ok(true);
        }
        let named = Self::probe(&path, Runner::new(&AtomicBool::new(false)))?;
        Ok(named.executable == self.executable)
    }

    pub fn probe(path: &Path, runner: Runner) -> Result<Self, Error> {
        let reject = |reason: Message| bad_python(path, reason);
        let launcher = path
            .canonicalize()
            .map_err(|cause| reject(cause.to_message()))?;
        let mut command = Command::new(path);
        let output = match runner
            .with_short_timeout()
            .run(command.args(["-I", "-c", PROBE]))
        {
            Err(Error::Spawn { cause, .. }) => return Err(reject(cause.to_message())),
            other => other?,
        };
        let last_line = output.stdout.lines().last().unwrap_or_default();
        let answer: Answer = serde_json::from_str(last_line).map_err(|_| {
            let status = output.status.to_string();
            let detail = output.stderr.lines().next().unwrap_or(&status);
            reject(msg!("template-not-python", detail))
        })?;
        let (major, minor, micro) = answer.version;
        let version = format!("{major}.{minor}.{micro}");
        if answer.implementation != "CPython" || (major, minor) < OLDEST_VERSION {
            let message = msg!("template-other-python", answer.implementation, version);
            return Err(reject(message));
        }
        let stamp = Stamp::of(&answer.executable).ok_or_else(|| {
            let base = answer.executable.display();
            reject(msg!("template-no-base", base))
        })?;
        Ok(Self {
            executable: answer.executable,
            prefix: answer.prefix,
            version,
            launcher,
            stamp,
        })
    }
}

/// Looks a bare command name up on `PATH`, as a shell would.
fn locate(setting: &Path) -> Result<PathBuf, Error> {
    if setting.parent() != Some(Path::new("")) {
        return Ok(setting.to_owned());
    }
    let first = on_path(setting).into_iter().next();
    first.ok_or_else(|| bad_python(setting, msg!("template-no-command")))
}

fn bad_python(path: &Path, reason: Message) -> Error {
    Error::BadPython {
        path: path.to_owned(),
        reason,
    }
}
