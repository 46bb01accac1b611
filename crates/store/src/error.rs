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
    #[error("cursor is not one that this server gave out. Pass next_cursor unchanged")]
    BadCursor,
    #[error("the file's content is gone")]
    MissingBlob,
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

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let code = error
            .as_database_error()
            .and_then(sqlx::error::DatabaseError::code);
        if code.is_some_and(|code| SQLITE_OUT_OF_SPACE.contains(&&*code)) {
            Self::Full
        } else {
            Self::Database(error)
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
