//! Records, in SQLite, and blobs, in a folder. Every query is also valid PostgreSQL.

mod analyses;
mod approvals;
mod audit;
mod blobs;
mod database;
mod error;
mod files;
mod format;
mod keys;
mod paging;
mod quota;
mod remembered;
mod removal;
mod reserve;
mod row;
mod runs;
mod sessions;
mod sign_ins;
mod tools;
mod volumes;

use std::path::Path;

pub use approvals::{ApprovalFilter, Awaited};
pub use audit::AuditFilter;
pub use blobs::{BlobKind, BlobStream};
pub use error::{Error, is_out_of_space};
pub use files::{FileFilter, NewFile, Scope};
pub use format::check_format;
pub use paging::{MAX_PAGE_SIZE, Paging};
pub use quota::Quota;
pub use removal::Erased;
pub use runs::{Idempotency, RunFilter, RunSummary, UnfinishedRun};
pub use sessions::{Recipe, SessionFilter};
pub use sign_ins::StoredSignIn;
pub use tools::Saved;

use crate::blobs::Blobs;
use crate::database::Database;

pub struct Store {
    database: Database,
    blobs: Blobs,
    reserve: reserve::Reserve,
}

impl Store {
    /// Creates or upgrades the data folder. With `fsync`, what is acknowledged survives a loss
    /// of power, and not only a killed process.
    pub async fn open(data_dir: &Path, fsync: bool) -> Result<Self, Error> {
        let (data_dir, _lock) = format::prepare(data_dir)?;
        let database = Database::open(&data_dir, fsync).await?;
        Ok(Self {
            database,
            blobs: Blobs::open(&data_dir, fsync)?,
            reserve: reserve::Reserve(data_dir.join("reserve")),
        })
    }

    /// Folds the write-ahead log into the database, so that a copy of the folder needs only that.
    pub async fn close(&self) {
        self.database.close().await;
    }
}
