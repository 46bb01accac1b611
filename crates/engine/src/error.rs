use std::fmt::Display;
use std::path::PathBuf;

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}. Run `fumehood doctor` for the cause and the fix")]
    Backend(Cause),
    #[error("the template's Python did not start in the sandbox: {0}")]
    ForkServer(String),
    #[error(
        "the data folder {data} lies inside {shared}, which every sandbox can read. Set data_dir to another place"
    )]
    DataVisible { data: PathBuf, shared: PathBuf },
    #[error(
        "could not use the data folder {path}: {source}. Set data_dir to a folder you can write to"
    )]
    DataFolder {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error("the input {0} was deleted, or expired, before the run started")]
    InputGone(String),
    #[error(
        "JavaScript and TypeScript need Node 20 or later, and this server has none. Install it, or set `node`"
    )]
    NoNode,
    #[error(
        "isolation = \"gvisor\" needs runsc, and `{0}` was not found. Install it (on Debian: apt install runsc), or set `sandbox.runsc` to its path"
    )]
    NoRunsc(PathBuf),
    #[error("gVisor did not start: {0}. Run `fumehood doctor` for the fix")]
    Gvisor(String),
    #[error("nothing in the session accepts connections on port {0}")]
    PortClosed(u16),
    #[error(
        "the interpreter did not answer, and was stopped. The next run says what became of its variables"
    )]
    Unresponsive,
    #[error("the process cannot take that: {0}")]
    Command(&'static str),
    #[error(
        "no new process could start in the session ({0}). End some of its processes, or reset it"
    )]
    Crowded(Cause),
    #[error("{0}")]
    Template(String),
    #[error("the template {name:?} cannot run, because {reason}. It is being rebuilt")]
    Rebuilding { name: String, reason: String },
    #[error(
        "the template {name:?} cannot run, because {reason}. A rebuild failed, and the log has the cause"
    )]
    RebuildFailed { name: String, reason: String },
    #[error("the sandbox has ended")]
    Ended,
    #[error("the session is frozen while it awaits an approval. Decide that first")]
    Frozen,
    #[error("Fumehood is shutting down")]
    Stopping,
}

impl Error {
    /// In a session that already runs, a fork fails because of what its code has done there.
    pub(crate) fn in_session(self) -> Self {
        match self {
            Self::Backend(cause) => Self::Crowded(cause),
            other => other,
        }
    }
}

/// Marks the errors of what a back end is built on.
pub trait BackendError: Into<Cause> {}

impl<E: BackendError> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::Backend(cause.into())
    }
}

/// Names the operation that a system call was part of.
pub(crate) trait Context<T> {
    fn context(self, operation: impl Display) -> Result<T, Error>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, operation: impl Display) -> Result<T, Error> {
        self.map_err(|cause| Error::Backend(format!("could not {operation}: {cause}").into()))
    }
}

/// For what waits for the kernel when it is dropped.
pub(crate) fn drop_in_background(value: impl Send + 'static) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn_blocking(move || drop(value));
    }
}

/// Runs blocking work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(_) => Err(Error::Stopping),
    }
}
