use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the disk that holds the data folder is full. Free some space there, and try again")]
    Full,
    #[error(
        "the {whose}'s storage quota of {mib} MiB is used up. Delete files, or let them expire"
    )]
    OverQuota { whose: &'static str, mib: u64 },
    #[error(
        "the data folder {0} was written by a newer release of Fumehood, and was left untouched. Upgrade Fumehood, or use another data_dir"
    )]
    NewerFormat(PathBuf),
    #[error(
        "could not use the data folder {path}: {source}. Set data_dir to a folder you can write to"
    )]
    Folder { path: PathBuf, source: io::Error },
    #[error(
        "this installation's secrets are encrypted, and the key file {0} is missing. Restore that file, or set storage.encryption_key to the key. If it is lost, see docs/operations.md"
    )]
    KeyMissing(PathBuf),
    #[error(
        "could not use the key file {path}: {source}. Let this user read and write it, or set storage.encryption_key"
    )]
    KeyUnreadable { path: PathBuf, source: io::Error },
    #[error(
        "{0} is not the key that encrypts this installation's secrets. Give the key that it was first started with. If that is lost, see docs/operations.md"
    )]
    WrongKey(String),
    #[error(
        "the record {0} cannot be decrypted, so it was altered or damaged. Restore it from a backup"
    )]
    Undecryptable(String),
    #[error("the user was erased while this was under way")]
    Erased,
    #[error("cursor is not one that this server gave out. Pass next_cursor unchanged")]
    BadCursor,
    #[error("the file's content is gone")]
    MissingBlob,
    #[error("could not use {what}: {cause}. {fix}")]
    Unusable {
        what: &'static str,
        cause: String,
        fix: &'static str,
    },
    #[error("{0}")]
    Unavailable(String),
    #[error("this replica has lost its lease")]
    LeaseLost,
    #[error("text cannot hold the character NUL. Remove it")]
    Nul,
    #[error("{whose} has reached its limit of {most} sessions. Delete one")]
    TooManySessions { whose: &'static str, most: usize },
    #[error("another replica has just made this conversation's session")]
    MadeElsewhere,
    #[error("the database failed: {0}")]
    Database(sqlx::Error),
    #[error("the database could not be upgraded: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("a stored record is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("file storage failed: {0}")]
    Blob(io::Error),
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
            Self::Unavailable(format!("the database is not available: {error}"))
        } else {
            Self::Database(error)
        }
    }
}

impl Error {
    /// A writer of objects wraps the bucket's errors.
    pub(crate) fn from_transfer(error: io::Error) -> Self {
        match error.downcast::<object_store::Error>() {
            // A bucket that is gone is no missing file.
            Ok(error) => Self::Unavailable(format!("the bucket is not available: {error}")),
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
                Self::Unavailable(format!("the bucket is not available: {error}"))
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
