use std::sync::Arc;

use fumehood_store::is_out_of_space;
use fumehood_types::{Message, ToMessage, msg};

/// Each variant is one kind of answer, which a front door puts in its own protocol's terms.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.to_message())]
pub enum Error {
    Invalid(Message),
    Unauthorized,
    SignedOut,
    Forbidden(Message),
    Held(Message),
    /// With the person's reason.
    Denied(Option<String>),
    Cancelled,
    /// Why a tool cannot be called with these arguments.
    Call(fumehood_types::ToolFailure),
    Undecided,
    NoModel(Message),
    PackageRefused(Message),
    InstallFailed(Message),
    NotFound(Message),
    Conflict(Message),
    Erased,
    Expired(Message),
    StartupFailed(Message),
    /// What listens in a session did not answer.
    PortFailed(Message),
    KeyReused,
    TooLarge(Message),
    Table(fumehood_types::TableRefusal),
    TypeRefused(Message),
    OverQuota(Message),
    Busy(Message),
    ShuttingDown,
    /// Nothing was done. The request belongs to that replica, or to one that is not known yet.
    Elsewhere(Option<crate::Peer>),
    Unavailable(Message),
    DiskFull,
    Internal(Arc<dyn std::error::Error + Send + Sync>),
}

impl ToMessage for Error {
    fn to_message(&self) -> Message {
        match self {
            Self::Invalid(message)
            | Self::Forbidden(message)
            | Self::Held(message)
            | Self::NoModel(message)
            | Self::PackageRefused(message)
            | Self::InstallFailed(message)
            | Self::NotFound(message)
            | Self::Conflict(message)
            | Self::Expired(message)
            | Self::StartupFailed(message)
            | Self::PortFailed(message)
            | Self::TooLarge(message)
            | Self::TypeRefused(message)
            | Self::OverQuota(message) => message.clone(),
            Self::Unauthorized => msg!("service-unauthorized"),
            Self::SignedOut => msg!("service-signed-out"),
            Self::Denied(None) => msg!("approval-denied"),
            Self::Denied(Some(reason)) => msg!("approval-denied-because", reason),
            Self::Cancelled => msg!("service-cancelled"),
            Self::Call(failure) => failure.message.clone(),
            Self::Undecided => msg!("approval-undecided"),
            Self::Erased => msg!("store-erased"),
            Self::KeyReused => msg!("service-key-reused"),
            Self::Table(refusal) => refusal.message.clone(),
            Self::Busy(reason) | Self::Unavailable(reason) => msg!("service-try-again", reason),
            Self::ShuttingDown => msg!("service-stopping"),
            Self::Elsewhere(_) => msg!("service-elsewhere"),
            Self::DiskFull => msg!("store-full"),
            Self::Internal(error) => error.to_string().into(),
        }
    }
}

impl Error {
    /// For work that has begun, which no other replica may begin again.
    #[must_use]
    pub fn for_here(self) -> Self {
        match self {
            Self::Elsewhere(_) => Self::Unavailable(msg!("service-moved")),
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
            fumehood_policy::Error::Refused(reason) => Self::Forbidden(reason),
            fumehood_policy::Error::Invalid(reason) => Self::Invalid(reason),
        }
    }
}

impl From<fumehood_engine::Error> for Error {
    fn from(error: fumehood_engine::Error) -> Self {
        match error {
            fumehood_engine::Error::InputGone(_) => Self::NotFound(error.to_message()),
            fumehood_engine::Error::NoNode | fumehood_engine::Error::Template(_) => {
                Self::Invalid(error.to_message())
            }
            fumehood_engine::Error::PortClosed(_) => Self::PortFailed(error.to_message()),
            fumehood_engine::Error::Unresponsive
            | fumehood_engine::Error::Frozen
            | fumehood_engine::Error::Ended
            | fumehood_engine::Error::Command(_)
            | fumehood_engine::Error::Crowded(_) => Self::Conflict(error.to_message()),
            fumehood_engine::Error::Rebuilding { .. }
            | fumehood_engine::Error::RebuildFailed { .. } => Self::Unavailable(error.to_message()),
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
            Stored::OverQuota { .. } => Self::OverQuota(error.to_message()),
            Stored::TooManySessions { .. } => Self::Busy(error.to_message()),
            Stored::MadeElsewhere => Self::Elsewhere(None),
            Stored::Unavailable(_) | Stored::LeaseLost => Self::Unavailable(error.to_message()),
            Stored::BadCursor | Stored::Nul => Self::Invalid(error.to_message()),
            Stored::MissingBlob => Self::NotFound(error.to_message()),
            _ => Self::unexpected(error),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        fumehood_store::Error::from(error).into()
    }
}
