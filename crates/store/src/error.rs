use std::io;
use std::path::PathBuf;

use fumehood_types::{Message, ToMessage, msg};

#[derive(Debug, thiserror::Error)]
#[error("{}", self.to_message())]
pub enum Error {
    Full,
    OverQuota { whose: &'static str, mib: u64 },
    NewerFormat(PathBuf),
    Folder { path: PathBuf, source: io::Error },
    KeyMissing(PathBuf),
    KeyUnreadable { path: PathBuf, source: io::Error },
    WrongKey(String),
    Undecryptable(String),
    Erased,
    BadCursor,
    MissingBlob,
    Unusable(Message),
    Unavailable(Message),
    LeaseLost,
    Nul,
    TooManySessions { whose: Message, most: usize },
    MadeElsewhere,
    Database(sqlx::Error),
    Migration(#[from] sqlx::migrate::MigrateError),
    Malformed(#[from] serde_json::Error),
    Blob(io::Error),
}

impl ToMessage for Error {
    fn to_message(&self) -> Message {
        match self {
            Self::Full => msg!("store-full"),
            Self::OverQuota { whose, mib } => msg!("store-over-quota", whose, mib),
            Self::NewerFormat(path) => msg!("store-newer-folder", path),
            Self::Folder { path, source } => msg!("store-folder", path, source),
            Self::KeyMissing(path) => msg!("store-key-missing", path),
            Self::KeyUnreadable { path, source } => msg!("store-key-unreadable", path, source),
            Self::WrongKey(key) => msg!("store-wrong-key", key),
            Self::Undecryptable(record) => msg!("store-undecryptable", record),
            Self::Erased => msg!("store-erased"),
            Self::BadCursor => msg!("store-bad-cursor"),
            Self::MissingBlob => msg!("store-content-gone"),
            Self::Unusable(message) | Self::Unavailable(message) => message.clone(),
            Self::LeaseLost => msg!("store-lease-lost"),
            Self::Nul => msg!("store-nul"),
            Self::TooManySessions { whose, most } => msg!("store-session-limit", whose, most),
            Self::MadeElsewhere => msg!("store-made-elsewhere"),
            Self::Database(error) => msg!("store-database-failed", error),
            Self::Migration(error) => msg!("store-migration-failed", error),
            Self::Malformed(error) => msg!("store-malformed", error),
            Self::Blob(error) => msg!("store-files-failed", error),
        }
    }
}

/// SQLite's codes for a full disk, and for failing to write or to grow its shared memory file.
const SQLITE_OUT_OF_SPACE: [&str; 3] = ["13", "778", "4874"];

/// PostgreSQL's, by their beginnings: a broken connection, a rolled back transaction, a lack of
/// connections, a wait that was too long, and a server that stops or starts.
const POSTGRES_TRANSIENT: [&str; 6] = ["080", "40", "53300", "25P03", "55P03", "57P"];
const POSTGRES_OUT_OF_SPACE: &str = "53100";
const POSTGRES_NUL: &str = "22021";

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let reported = error.as_database_error();
        let code = reported.and_then(sqlx::error::DatabaseError::code);
        let code = code.as_deref().unwrap_or_default();
        // SQLite's codes are shorter.
        let is_transient = code.len() == 5
            && POSTGRES_TRANSIENT
                .iter()
                .any(|start| code.starts_with(start));
        if SQLITE_OUT_OF_SPACE.contains(&code) {
            Self::Full
        } else if code == POSTGRES_NUL {
            Self::Nul
        } else if is_transient
            || code == POSTGRES_OUT_OF_SPACE
            || matches!(error, sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut)
            // A replica that has lost its lease closes the pool under its last requests.
            || matches!(error, sqlx::Error::PoolClosed)
        {
            Self::Unavailable(msg!("store-database-unavailable", error))
        } else {
            Self::Database(error)
        }
    }
}

impl Error {
    pub(crate) fn unusable(
        what: impl ToMessage,
        cause: impl ToMessage,
        fix: impl ToMessage,
    ) -> Self {
        Self::Unusable(msg!("store-unusable", what, cause, fix))
    }

    /// A writer of objects wraps the bucket's errors.
    pub(crate) fn from_transfer(error: io::Error) -> Self {
        match error.downcast::<object_store::Error>() {
            // A bucket that is gone is no missing file.
            Ok(error) => Self::Unavailable(msg!("store-bucket-unavailable", error)),
            Err(error) => error.into(),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if is_out_of_space(&error) {
            Self::Full
        } else {
            Self::Blob(error)
        }
    }
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        match error {
            object_store::Error::NotFound { .. } => Self::MissingBlob,
            object_store::Error::Generic { store: "S3", .. } => {
                Self::Unavailable(msg!("store-bucket-unavailable", error))
            }
            _ if is_out_of_space(&error) => Self::Full,
            _ => Self::Blob(error.into()),
        }
    }
}

/// Whether a lack of space lies anywhere among an error's causes.
pub fn is_out_of_space(error: &(dyn std::error::Error + 'static)) -> bool {
    std::iter::successors(Some(error), |error| error.source())
        .filter_map(|error| error.downcast_ref::<io::Error>())
        .any(|error| {
            matches!(
                error.kind(),
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
            )
        })
}

#[cfg(test)]
mod tests {
    use super::Error;

    #[test]
    fn a_database_out_of_reach_is_no_internal_fault() {
        let cut = sqlx::Error::Io(std::io::ErrorKind::ConnectionReset.into());
        for error in [cut, sqlx::Error::PoolTimedOut, sqlx::Error::PoolClosed] {
            assert!(matches!(error.into(), Error::Unavailable(_)));
        }
        assert!(matches!(
            sqlx::Error::RowNotFound.into(),
            Error::Database(_)
        ));
    }
}
