use std::sync::Arc;

use fumehood_store::is_out_of_space;

/// Each variant is one kind of answer, which a front door puts in its own protocol's terms.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("the key is missing, unknown or revoked")]
    Unauthorized,
    #[error(
        "this sign-in or link has expired, was used already, or its key was revoked. Sign in again"
    )]
    SignedOut,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Held(String),
    /// With the person's reason.
    #[error("it was denied{}", .0.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default())]
    Denied(Option<String>),
    #[error("it was cancelled")]
    Cancelled,
    /// Why a tool cannot be called with these arguments.
    #[error("{}", .0.message)]
    Call(fumehood_types::ToolFailure),
    #[error("nobody approved it in time")]
    Undecided,
    #[error("{0}")]
    NoModel(String),
    #[error("{0}")]
    PackageRefused(String),
    #[error("{0}")]
    InstallFailed(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{}", fumehood_store::Error::Erased)]
    Erased,
    #[error("{0}")]
    Expired(String),
    #[error("{0}")]
    StartupFailed(String),
    /// What listens in a session did not answer.
    #[error("{0}")]
    PortFailed(String),
    #[error(
        "this Idempotency-Key was used with a different request. Use a new key for each request"
    )]
    KeyReused,
    #[error("{0}")]
    TooLarge(String),
    #[error("{}", .0.message)]
    Table(fumehood_types::TableRefusal),
    #[error("{0}")]
    TypeRefused(String),
    #[error("{0}")]
    OverQuota(String),
    #[error("{0}. Try again shortly")]
    Busy(String),
    #[error("the server is shutting down. Try again shortly")]
    ShuttingDown,
    /// Nothing was done. The request belongs to that replica, or to one that is not known yet.
    #[error("this is on another replica, or is moving to one. Try again shortly")]
    Elsewhere(Option<crate::Peer>),
    #[error("{0}. Try again shortly")]
    Unavailable(String),
    #[error("{}", fumehood_store::Error::Full)]
    DiskFull,
    #[error("{0}")]
    Internal(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// For work that has begun, which no other replica may begin again.
    #[must_use]
    pub fn for_here(self) -> Self {
        match self {
            Self::Elsewhere(_) => {
                Self::Unavailable("what this needs has moved to another replica".into())
            }
            other => other,
        }
    }

    /// Whether a rule or a person said no, and nothing went wrong.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::Invalid(_)
                | Self::Forbidden(_)
                | Self::PackageRefused(_)
                | Self::StartupFailed(_)
                | Self::Denied(_)
                | Self::Undecided
        )
    }

    fn unexpected(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        if is_out_of_space(&error) {
            Self::DiskFull
        } else {
            Self::Internal(Arc::new(error))
        }
    }
}

impl From<fumehood_policy::Error> for Error {
    fn from(error: fumehood_policy::Error) -> Self {
        match error {
            fumehood_policy::Error::Refused(reason) => Self::Forbidden(reason.into()),
            fumehood_policy::Error::Invalid(reason) => Self::Invalid(reason.into()),
        }
    }
}

impl From<fumehood_engine::Error> for Error {
    fn from(error: fumehood_engine::Error) -> Self {
        match error {
            fumehood_engine::Error::InputGone(_) => Self::NotFound(error.to_string()),
            fumehood_engine::Error::NoNode | fumehood_engine::Error::Template(_) => {
                Self::Invalid(error.to_string())
            }
            fumehood_engine::Error::PortClosed(_) => Self::PortFailed(error.to_string()),
            fumehood_engine::Error::Unresponsive
            | fumehood_engine::Error::Frozen
            | fumehood_engine::Error::Ended
            | fumehood_engine::Error::Command(_)
            | fumehood_engine::Error::Crowded(_) => Self::Conflict(error.to_string()),
            fumehood_engine::Error::Rebuilding { .. }
            | fumehood_engine::Error::RebuildFailed { .. } => Self::Unavailable(error.to_string()),
            fumehood_engine::Error::Stopping => Self::ShuttingDown,
            _ => Self::unexpected(error),
        }
    }
}

impl From<fumehood_store::Error> for Error {
    fn from(error: fumehood_store::Error) -> Self {
        use fumehood_store::Error as Stored;
        match error {
            Stored::Erased => Self::Erased,
            Stored::Full => Self::DiskFull,
            Stored::OverQuota { .. } => Self::OverQuota(error.to_string()),
            Stored::TooManySessions { .. } => Self::Busy(error.to_string()),
            Stored::MadeElsewhere => Self::Elsewhere(None),
            Stored::Unavailable(_) | Stored::LeaseLost => Self::Unavailable(error.to_string()),
            Stored::BadCursor | Stored::Nul => Self::Invalid(error.to_string()),
            Stored::MissingBlob => Self::NotFound(error.to_string()),
            _ => Self::unexpected(error),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        fumehood_store::Error::from(error).into()
    }
}
