//! Connections and migrations: all that is particular to SQLite.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::any::{AnyArguments, AnyPoolOptions, AnyRow};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::{Any, AnyPool, AssertSqlSafe};

use crate::Error;

pub(crate) static MIGRATOR: Migrator = sqlx::migrate!();

pub(crate) type Transaction = sqlx::Transaction<'static, Any>;

pub(crate) type Query = sqlx::query::Query<'static, Any, AnyArguments>;

const READERS: u32 = 4;
/// `secure_delete` overwrites what retention and erasure remove.
const PRAGMAS: &str =
    "PRAGMA busy_timeout = 30000; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
    PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 33554432; PRAGMA wal_autocheckpoint = 4000";

pub(crate) struct Database {
    pub readers: AnyPool,
    /// One connection: SQLite has one writer, and its own way of waiting is to sleep.
    pub writer: AnyPool,
}

impl Database {
    pub async fn open(data_dir: &Path, fsync: bool) -> Result<Self, Error> {
        let path = data_dir.join("fumehood.db");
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
        let database = Self {
            readers: pool(READERS)?,
            writer: pool(1)?,
        };
        sqlx::raw_sql("PRAGMA journal_mode = WAL")
            .execute(&database.writer)
            .await?;
        match MIGRATOR.run(&database.writer).await {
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

    /// Takes the write lock at once. A later upgrade would fail, not wait, if another process held it.
    pub async fn begin(&self) -> Result<Transaction, Error> {
        Ok(self.writer.begin_with("BEGIN IMMEDIATE").await?)
    }

    /// Statements that share their parameters and form one transaction, for [`Database::commit`].
    /// Each exchange with SQLite's thread costs more than a small statement, and this takes one.
    pub fn atomically(statements: &[&str]) -> Query {
        sqlx::query(AssertSqlSafe(format!(
            "BEGIN IMMEDIATE; {}; COMMIT",
            statements.join("; ")
        )))
    }

    /// Returns the rows that the statements return.
    pub async fn commit(&self, batch: Query) -> Result<Vec<AnyRow>, Error> {
        let mut connection = self.writer.acquire().await?;
        let rows = batch.fetch_all(&mut *connection).await;
        if rows.is_err() {
            // It fails in turn if SQLite has rolled back by itself.
            let _ = sqlx::raw_sql("ROLLBACK").execute(&mut *connection).await;
        }
        Ok(rows?)
    }

    /// Empties the write-ahead log, which still holds the old content of changed pages.
    pub async fn forget_old_pages(&self) -> Result<(), Error> {
        sqlx::raw_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}
