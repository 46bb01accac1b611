//! All that is particular to SQLite.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::MigrateError;

use crate::Error;
use crate::database::{Database, Kind, MIGRATOR};

pub(crate) const FILE: &str = "fumehood.db";
const READERS: u32 = 4;
/// `secure_delete` overwrites what retention and erasure remove.
const PRAGMAS: &str =
    "PRAGMA busy_timeout = 30000; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
    PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 33554432; PRAGMA wal_autocheckpoint = 4000";

impl Database {
    pub async fn open_sqlite(data_dir: &Path, fsync: bool) -> Result<Self, Error> {
        let path = data_dir.join(FILE);
        // SQLite gives its other files the permissions of this one.
        std::fs::OpenOptions::new()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(&path)?;
        sqlx::any::install_default_drivers();
        let url = format!(
            "sqlite:{}",
            percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC)
        );
        let pool = |connections| {
            let synchronous = if fsync {
                "PRAGMA synchronous = FULL"
            } else {
                "PRAGMA synchronous = NORMAL"
            };
            AnyPoolOptions::new()
                .max_connections(connections)
                .test_before_acquire(false)
                // The last connection to close removes the log, which a full disk could not recreate.
                .idle_timeout(None)
                .max_lifetime(None)
                .after_connect(move |connection, _| {
                    Box::pin(async move {
                        sqlx::raw_sql(PRAGMAS).execute(&mut *connection).await?;
                        sqlx::raw_sql(synchronous)
                            .execute(connection)
                            .await
                            .map(drop)
                    })
                })
                .connect_lazy(&url)
        };
        let writer = pool(1)?;
        sqlx::raw_sql("PRAGMA journal_mode = WAL")
            .execute(&writer)
            .await?;
        let migrated = MIGRATOR.run(&writer).await;
        let database = Self {
            readers: pool(READERS)?,
            kind: Kind::Sqlite { writer },
        };
        match migrated {
            Ok(()) => Ok(database),
            Err(error) => {
                database.close().await;
                Err(match error {
                    MigrateError::VersionMissing(_) => Error::NewerFormat(data_dir.to_owned()),
                    other => other.into(),
                })
            }
        }
    }

    /// Empties the write-ahead log, which still holds the old content of changed pages.
    pub async fn forget_old_pages(&self) -> Result<(), Error> {
        self.checkpoint("PRAGMA wal_checkpoint(TRUNCATE)").await
    }

    /// The log's own blocks can be used again once it is folded into the database.
    pub async fn reuse_log(&self) -> Result<(), Error> {
        self.checkpoint("PRAGMA wal_checkpoint(RESTART)").await
    }

    async fn checkpoint(&self, pragma: &'static str) -> Result<(), Error> {
        if let Kind::Sqlite { writer } = &self.kind {
            sqlx::raw_sql(pragma).execute(writer).await?;
        }
        Ok(())
    }
}
