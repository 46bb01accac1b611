use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not {operation}: {source}")]
    System {
        operation: String,
        source: io::Error,
    },
    /// A helper process reported a failed step.
    #[error("{0}")]
    Helper(String),
    #[error("the sandbox's helper process ended unexpectedly")]
    Closed,
    #[error("the sandbox's helper process sent a malformed message")]
    Malformed,
    #[error("could not build the seccomp filter: {0}")]
    Seccomp(#[from] seccompiler::BackendError),
    #[error("could not build the Landlock rules: {0}")]
    Landlock(#[from] landlock::RulesetError),
    #[error("{0}")]
    NoCgroup(String),
    #[error("the sandbox's process is not confined: {0}")]
    Unconfined(String),
}

/// Names the operation that a system call was part of.
pub trait Context<T> {
    fn context(self, operation: impl std::fmt::Display) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context(self, operation: impl std::fmt::Display) -> Result<T, Error> {
        self.map_err(|source| Error::System {
            operation: operation.to_string(),
            source: source.into(),
        })
    }
}
