//! All that is particular to SQLite.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::AssertSqlSafe;
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::MigrateError;
use tokio::sync::mpsc;

use crate::Error;
use crate::database::{Database, Kind, MIGRATOR, Transaction};
use crate::group_sync::GroupSync;

pub(crate) const FILE: &str = "fumehood.db";
const READERS: u32 = 4;
/// How long a commit that nobody waits for gathers others before the log is synced.
const SYNC_DELAY: Duration = Duration::from_millis(400);
/// `secure_delete` overwrites what retention and erasure remove. `NORMAL` leaves out only the sync
/// of the log after each commit, which [`Database::sync`] makes without holding the writer.
const PRAGMAS: &str =
    "PRAGMA busy_timeout = 30000; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
    PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 33554432; PRAGMA wal_autocheckpoint = 4000;
    PRAGMA synchronous = NORMAL";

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
            AnyPoolOptions::new()
                .max_connections(connections)
                .test_before_acquire(false)
                // The last connection to close removes the log, which a full disk could not recreate.
                .idle_timeout(None)
                .max_lifetime(None)
                .after_connect(|connection, _| {
                    Box::pin(
                        async move { sqlx::raw_sql(PRAGMAS).execute(connection).await.map(drop) },
                    )
                })
        };
        // SQLite's locks are on its other two files, so closing this one releases none.
        let log = fsync.then(|| GroupSync::new(data_dir.join(format!("{FILE}-wal"))));
        let (note_write, changes) = mpsc::channel(1);
        if let Some(log) = &log {
            tokio::spawn(keep_synced(Arc::downgrade(log), changes));
        }
        let writer = pool(1).after_release(move |_, _| {
            // If it is full, a sync is due already.
            let _ = note_write.try_send(());
            Box::pin(async { Ok(true) })
        });
        let writer = writer.connect_lazy(&url)?;
        sqlx::raw_sql("PRAGMA journal_mode = WAL")
            .execute(&writer)
            .await?;
        let migrated = MIGRATOR.run(&writer).await;
        let database = Self {
            readers: pool(READERS).connect_lazy(&url)?,
            kind: Kind::Sqlite { writer, log },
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
        self.pragma("PRAGMA wal_checkpoint(TRUNCATE)").await?;
        self.sync().await
    }

    /// The log's own blocks can be used again once it is folded into the database.
    pub async fn reuse_log(&self) -> Result<(), Error> {
        self.pragma("PRAGMA wal_checkpoint(RESTART)").await
    }

    pub async fn set_foreign_keys(&self, are_on: bool) -> Result<(), Error> {
        self.pragma(if are_on {
            "PRAGMA foreign_keys = ON"
        } else {
            "PRAGMA foreign_keys = OFF"
        })
        .await
    }

    async fn pragma(&self, pragma: &'static str) -> Result<(), Error> {
        if let Kind::Sqlite { writer, .. } = &self.kind {
            sqlx::raw_sql(pragma).execute(writer).await?;
        }
        Ok(())
    }
}

async fn keep_synced(log: Weak<GroupSync>, mut writes: mpsc::Receiver<()>) {
    while writes.recv().await.is_some() {
        tokio::time::sleep(SYNC_DELAY).await;
        let _ = writes.try_recv();
        let Some(log) = log.upgrade() else { return };
        if let Err(error) = log.sync().await {
            tracing::error!(%error, "could not sync the database");
        }
    }
}

/// Overwrites all of a table's pages, whose gaps may hold rows that SQLite once moved. Foreign keys
/// must be off. Unlike `VACUUM`, it needs no room for the rest of the database.
pub(crate) async fn rewrite_table(transaction: &mut Transaction, table: &str) -> Result<(), Error> {
    let rewrite = format!(
        "CREATE TABLE rewritten AS SELECT * FROM {table}; DELETE FROM {table};
         INSERT INTO {table} SELECT * FROM rewritten; DROP TABLE rewritten"
    );
    sqlx::raw_sql(AssertSqlSafe(rewrite))
        .execute(&mut **transaction)
        .await?;
    Ok(())
}
