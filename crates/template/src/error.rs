//! What can go wrong with a template, each with its fix.

use std::io;
use std::path::{Path, PathBuf};

use fumehood_types::{Message, ToMessage, msg};

#[derive(Debug, thiserror::Error)]
#[error("{}", self.to_message())]
pub enum Error {
    Cancelled,
    BadPython {
        path: PathBuf,
        reason: Message,
    },
    NoNpm,
    Unusable {
        name: String,
        reason: Message,
    },
    /// A program that a build ran has failed.
    Step(Message),
    Spawn {
        program: PathBuf,
        cause: io::Error,
    },
    Cache {
        failure: Message,
        kind: io::ErrorKind,
    },
    Other(Message),
}

impl ToMessage for Error {
    fn to_message(&self) -> Message {
        match self {
            Self::Cancelled => msg!("template-cancelled"),
            Self::BadPython { path, reason } => msg!("template-bad-python", path, reason),
            Self::NoNpm => msg!("template-no-npm"),
            Self::Spawn { program, cause } => msg!("template-not-started", program, cause),
            Self::Unusable { name, reason } => msg!("template-unusable", name, reason),
            Self::Cache { failure, .. } => msg!("template-in-cache", failure),
            Self::Step(message) | Self::Other(message) => message.clone(),
        }
    }
}

impl Error {
    pub(crate) fn step(
        action: impl ToMessage,
        output: impl ToMessage,
        fix: impl ToMessage,
    ) -> Self {
        Self::Step(msg!("template-step-failed", action, output, fix))
    }

    pub(crate) fn unknown(name: &str) -> Self {
        Self::Other(msg!("template-unknown", name))
    }
}

impl Error {
    pub fn unusable(name: &str, reason: impl Into<Message>) -> Self {
        Self::Unusable {
            name: name.to_owned(),
            reason: reason.into(),
        }
    }
}

/// Names the operation and the file behind an I/O error in the cache.
pub(crate) trait InCache<T> {
    fn in_cache(self, action: impl ToMessage, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> InCache<T> for Result<T, E> {
    fn in_cache(self, action: impl ToMessage, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| {
            let cause: io::Error = cause.into();
            let failure = msg!("template-file-failed", action, path, cause);
            let kind = cause.kind();
            Error::Cache { failure, kind }
        })
    }
}

/// The same, for a file that the operator named.
pub(crate) trait OnFile<T> {
    fn on_file(self, action: impl ToMessage, path: &Path) -> Result<T, Error>;
}

impl<T> OnFile<T> for io::Result<T> {
    fn on_file(self, action: impl ToMessage, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Other(msg!("template-file-failed", action, path, cause)))
    }
}
