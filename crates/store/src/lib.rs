//! Records and blobs: in SQLite and a folder, or in PostgreSQL and a bucket that replicas share.

mod analyses;
mod approvals;
mod audit;
mod batch;
mod blobs;
mod bucket;
mod cipher;
mod copy;
mod database;
mod encryption;
mod erasure;
mod error;
mod files;
mod format;
mod group_sync;
mod handover;
mod keys;
mod leases;
mod packs;
mod paging;
mod postgres;
mod quota;
mod remembered;
mod removal;
mod reserve;
mod row;
mod runs;
mod scrub;
mod session_quota;
mod sessions;
mod settings;
mod sign_ins;
mod sqlite;
mod tools;
mod volumes;

use std::path::Path;

pub use approvals::{ApprovalFilter, Awaited};
pub use audit::AuditFilter;
pub use blobs::{BlobKind, BlobStream};
pub use copy::Copied;
pub use erasure::Erased;
pub use error::{Error, is_out_of_space};
pub use files::{FileFilter, NewFile, Scope};
pub use format::check_format;
pub use handover::Claim;
pub use leases::{Held, Lease, NOBODY};
pub use packs::{SavedFolder, new_pack_id};
pub use paging::{MAX_PAGE_SIZE, Paging};
pub use quota::Quota;
pub use runs::{Idempotency, RunFilter, RunSummary, UnfinishedRun};
pub use session_quota::SessionQuota;
pub use sessions::{Recipe, SessionFilter};
pub use settings::{MIN_KEY_LENGTH, S3Settings, SharedStorage};
pub use sign_ins::StoredSignIn;
pub use tools::Saved;

use crate::blobs::Blobs;
use crate::database::Database;
use crate::encryption::{KeySource, Keys};

pub struct Store {
    database: Database,
    blobs: Blobs,
    keys: Keys,
    reserve: reserve::Reserve,
}

impl Store {
    /// Creates or upgrades the data folder. Without `fsync`, what is acknowledged survives only a
    /// killed process, and not a loss of power. Without `key`, the folder's own is used.
    pub async fn open(data_dir: &Path, fsync: bool, key: Option<&str>) -> Result<Self, Error> {
        let (data_dir, _lock) = format::prepare(data_dir)?;
        let database = Database::open_sqlite(&data_dir, fsync).await?;
        let source = key.map_or(KeySource::Folder(&data_dir), KeySource::Setting);
        Ok(Self {
            keys: Box::pin(Keys::open(&database, source)).await?,
            database,
            blobs: Blobs::open(&data_dir, fsync)?,
            reserve: reserve::Reserve(Some(data_dir.join("reserve"))),
        })
    }

    /// Creates or upgrades the database's tables.
    pub async fn open_shared(settings: &SharedStorage) -> Result<Self, Error> {
        let blobs = Blobs::in_bucket(&settings.s3)?;
        let database = Database::open_postgres(settings).await?;
        let source = KeySource::Setting(&settings.encryption_key);
        let store = Self {
            keys: Box::pin(Keys::open(&database, source)).await?,
            blobs,
            database,
            reserve: reserve::Reserve(None),
        };
        store.check_pairing().await?;
        Ok(store)
    }

    /// Whether instances on other machines may use it too.
    pub fn is_shared(&self) -> bool {
        self.database.is_shared()
    }

    /// Folds the write-ahead log into the database, so that a copy of the folder needs only that.
    pub async fn close(&self) {
        self.database.close().await;
    }
}

/// Must come before the process makes an HTTP client, for the bucket or anything else.
pub fn choose_tls_library() {
    // This fails only if there is one already.
    #[expect(
        deprecated,
        reason = "unlike the alternative, ring needs only a C compiler"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
