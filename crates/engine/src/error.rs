use std::fmt::Display;
use std::path::PathBuf;

use fumehood_types::{Message, ToMessage, msg};

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[error("{}", self.to_message())]
pub enum Error {
    Backend(Cause),
    ForkServer(String),
    DataVisible {
        data: PathBuf,
        shared: PathBuf,
    },
    DataFolder {
        path: PathBuf,
        source: std::io::Error,
    },
    InputGone(String),
    NoNode,
    NoRunsc(PathBuf),
    Gvisor(String),
    PortClosed(u16),
    Unresponsive,
    Command(Message),
    Crowded(Cause),
    Template(Message),
    Rebuilding {
        name: String,
        reason: Message,
    },
    RebuildFailed {
        name: String,
        reason: Message,
    },
    Ended,
    Frozen,
    Stopping,
}

impl ToMessage for Error {
    fn to_message(&self) -> Message {
        match self {
            Self::Backend(error) => msg!("sandbox-jail-failed", error),
            Self::ForkServer(cause) => msg!("sandbox-no-python", cause),
            Self::DataVisible { data, shared } => msg!("sandbox-data-visible", data, shared),
            Self::DataFolder { path, source } => msg!("store-folder", path, source),
            Self::InputGone(name) => msg!("sandbox-input-gone", name),
            Self::NoNode => msg!("sandbox-no-node"),
            Self::NoRunsc(path) => msg!("sandbox-no-runsc", path),
            Self::Gvisor(cause) => msg!("sandbox-gvisor-failed", cause),
            Self::PortClosed(port) => msg!("sandbox-port-closed", port),
            Self::Unresponsive => msg!("sandbox-unresponsive"),
            Self::Command(reason) => msg!("sandbox-command-refused", reason),
            Self::Crowded(cause) => msg!("sandbox-crowded", cause),
            Self::Template(message) => message.clone(),
            Self::Rebuilding { name, reason } => msg!("sandbox-rebuilding", name, reason),
            Self::RebuildFailed { name, reason } => msg!("sandbox-rebuild-failed", name, reason),
            Self::Ended => msg!("sandbox-ended"),
            Self::Frozen => msg!("sandbox-frozen"),
            Self::Stopping => msg!("sandbox-stopping"),
        }
    }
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
