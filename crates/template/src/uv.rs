//! The installer: uv from `PATH`, or else a pinned copy fetched into the cache.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use fumehood_types::{err, msg};
use walkdir::WalkDir;

use crate::error::{Error, InCache};
use crate::index::Source;
use crate::runner::{Runner, on_path};
use crate::{folder, pip};

const LOCK: &str = include_str!("../../../templates/uv.txt");
const OLDEST_VERSION: (u32, u32) = (0, 5);

/// Variables meant for the user's own projects, which would change what gets installed.
const IGNORED_VARIABLES: [&str; 13] = [
    "PYTHONHOME",
    "PYTHONPATH",
    "UV_COMPILE_BYTECODE",
    "UV_CONSTRAINT",
    "UV_EXCLUDE",
    "UV_EXCLUDE_NEWER",
    "UV_MANAGED_PYTHON",
    "UV_NO_VERIFY_HASHES",
    "UV_OVERRIDE",
    "UV_PYTHON_PREFERENCE",
    "UV_SYSTEM_PYTHON",
    "UV_VENV_SEED",
    "VIRTUAL_ENV",
];

pub(crate) struct Uv {
    program: PathBuf,
}

impl Uv {
    /// The first uv that works and is recent enough, on `PATH` or in the cache.
    pub fn find(cache_dir: &Path, runner: Runner) -> Result<Option<Self>, Error> {
        for program in on_path("uv").into_iter().chain([cached(cache_dir)?]) {
            // From the root, as a version manager's shim may work only in some folders.
            let mut command = Command::new(&program);
            command.arg("--version").current_dir("/");
            match runner.with_short_timeout().run(&mut command) {
                Ok(output) if parse_version(&output.stdout) >= Some(OLDEST_VERSION) => {
                    return Ok(Some(Self { program }));
                }
                Ok(_) | Err(Error::Spawn { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Has pip fetch the pinned wheel and check its hash, and keeps the program from it.
    pub fn bootstrap(
        cache_dir: &Path,
        scratch: &Path,
        python: &Path,
        source: &Source,
        runner: Runner,
    ) -> Result<Self, Error> {
        let lock = scratch.join("uv.txt");
        fs::write(&lock, LOCK).in_cache("write", &lock)?;
        let download = scratch.join("uv-download");
        let mut command = pip::command(python);
        command
            .args(["download", "--quiet", "--no-cache-dir", "--no-deps"])
            .args(["--require-hashes", "--only-binary", ":all:", "-r"])
            .args([&lock, Path::new("--dest"), &download])
            .env("TMPDIR", scratch);
        source.configure_pip(&mut command);
        let output = runner.run(&mut command)?;
        if output.status.code() == Some(pip::MISSING) {
            return err!(Other, "template-no-installer", python);
        }
        output.or_fail(msg!("template-download-uv"), source.fix())?;

        let wheel = find_file(&download, |path| path.extension() == Some("whl".as_ref()))?;
        let mut command = Command::new(python);
        command.args(["-I", "-m", "zipfile", "-e"]);
        runner
            .run(command.args([&wheel, &download]))?
            .or_fail(msg!("template-unpack-uv"), msg!("template-fix-uv"))?;
        let unpacked = find_file(&download, |path| path.ends_with("scripts/uv"))?;
        folder::set_mode(&unpacked, 0o755)?;
        let synced = File::open(&unpacked).and_then(|file| file.sync_all());
        synced.in_cache("sync", &unpacked)?;

        let program = cached(cache_dir)?;
        folder::create_readable(program.parent().unwrap_or(cache_dir))?;
        fs::rename(&unpacked, &program).in_cache("create", &program)?;
        Ok(Self { program })
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Downloads go to `scratch` and vanish with it, unless `UV_CACHE_DIR` says otherwise.
    pub fn command(&self, scratch: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(["--quiet", "--color", "never", "--no-python-downloads"])
            .current_dir("/")
            .env("TMPDIR", scratch);
        let cache = std::env::var_os("UV_CACHE_DIR").and_then(|dir| std::path::absolute(dir).ok());
        command.env("UV_CACHE_DIR", cache.unwrap_or(scratch.join("uv-cache")));
        for name in IGNORED_VARIABLES {
            command.env_remove(name);
        }
        command
    }
}

fn cached(cache_dir: &Path) -> Result<PathBuf, Error> {
    let path = cache_dir.join(format!("tools/uv-{}", pinned_version()));
    std::path::absolute(path).in_cache("resolve", cache_dir)
}

fn pinned_version() -> &'static str {
    let mut words = LOCK.split_whitespace();
    let version = words.find_map(|word| word.strip_prefix("uv=="));
    version.expect("templates/uv.txt pins uv")
}

/// Reads `uv 0.5.1 (…)`.
fn parse_version(output: &str) -> Option<(u32, u32)> {
    let mut numbers = output.strip_prefix("uv ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn find_file(root: &Path, wanted: impl Fn(&Path) -> bool) -> Result<PathBuf, Error> {
    let entries = WalkDir::new(root).into_iter().flatten();
    let mut paths = entries.map(walkdir::DirEntry::into_path);
    let found = paths.find(|path| wanted(path));
    let found = found.ok_or(std::io::ErrorKind::NotFound);
    found.in_cache(msg!("template-find-uv"), root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pinned_version_is_one_that_would_be_accepted() {
        let output = format!("uv {} (x86_64-unknown-linux-gnu)", pinned_version());
        assert!(parse_version(&output) >= Some(OLDEST_VERSION));
        assert!(parse_version("uv 0.4.30") < Some(OLDEST_VERSION));
        assert_eq!(parse_version("pyenv: uv: command not found"), None);
    }
}
