//! What can go wrong with a template, each with its fix.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the template build was cancelled")]
    Cancelled,

    #[error(
        "no CPython 3.11 or later was found on PATH{rejected}\n\
         Install one (Debian, Ubuntu: `sudo apt install python3 python3-venv`), or name one in \
         the `python` setting (FUMEHOOD_PYTHON)."
    )]
    NoPython { rejected: String },

    #[error(
        "cannot build a template from `{}`: {reason}\n\
         Set `python` (FUMEHOOD_PYTHON) to CPython 3.11 or later, or unset it to search PATH.",
        path.display()
    )]
    BadPython { path: PathBuf, reason: String },

    #[error(
        "uv is not on PATH, and `{}` has no pip to fetch it with\n\
         Install pip (Debian, Ubuntu: `sudo apt install python3-pip-whl`), or put uv on PATH.",
        python.display()
    )]
    NoInstaller { python: PathBuf },

    #[error(
        "cannot read the wheel folder `{}`: {cause}\n\
         Set `wheel_dir` (FUMEHOOD_WHEEL_DIR) to a folder of wheels, or unset it to use the \
         package index.",
        path.display()
    )]
    BadWheelDir { path: PathBuf, cause: io::Error },

    #[error(
        "npm is not on PATH to fetch npm packages or the TypeScript compiler\n\
         Install Node 20 or later with npm, then run `fumehood template build`."
    )]
    NoNpm,

    #[error(
        "Debian packages need apt-get and dpkg-deb, and {missing} is not on PATH\n\
         Build the template with a `rootfs` on Debian or Ubuntu, then export it and import it here."
    )]
    NoApt { missing: &'static str },

    #[error("cannot use `{}`: {reason}\nSee docs/templates.md for what it may say.", path.display())]
    Definition { path: PathBuf, reason: String },

    #[error(
        "the lock file `{}` is {state}\nBuild without `--locked` to write it.",
        path.display()
    )]
    StaleLock { path: PathBuf, state: &'static str },

    #[error("cannot use the root filesystem `{}`: {reason}", path.display())]
    Root { path: PathBuf, reason: String },

    #[error("there is no template named {name:?}. `fumehood template list` shows those there are")]
    Unknown { name: String },

    #[error("the template {name:?} cannot run, because {reason}. Build or import it again")]
    Unusable { name: String, reason: String },

    #[error("the template {name:?} is built in and in use. Stop what runs on this cache first")]
    InUse { name: String },

    #[error("cannot import `{}`: {reason}", path.display())]
    Import { path: PathBuf, reason: String },

    #[error("cannot {action} `{}`: {cause}", path.display())]
    File {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },

    #[error("cannot {action}:\n{output}\n{fix}")]
    Step {
        action: &'static str,
        output: String,
        fix: String,
    },

    #[error("cannot start `{}`: {cause}", program.display())]
    Spawn { program: PathBuf, cause: io::Error },

    #[error(
        "cannot {action} `{}`: {cause}\n\
         Set `cache_dir` (FUMEHOOD_CACHE_DIR) to a writable folder with 2 GB free.",
        path.display()
    )]
    Cache {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn unusable(name: &str, reason: &str) -> Self {
        Self::Unusable {
            name: name.to_owned(),
            reason: reason.to_owned(),
        }
    }
}

/// Names the operation and the file behind an I/O error in the cache.
pub(crate) trait InCache<T> {
    fn in_cache(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> InCache<T> for Result<T, E> {
    fn in_cache(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Cache {
            action,
            path: path.to_owned(),
            cause: cause.into(),
        })
    }
}

/// The same, for a file that the operator named.
pub(crate) trait OnFile<T> {
    fn on_file(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T> OnFile<T> for io::Result<T> {
    fn on_file(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::File {
            action,
            path: path.to_owned(),
            cause,
        })
    }
}
