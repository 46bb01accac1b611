//! Copies one machine's records and files into a shared store.

use std::path::Path;

use fumehood_types::msg;
use futures_util::{StreamExt, TryStreamExt, stream};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Column, Row, ValueRef};

use crate::blobs::location;
use crate::database::Transaction;
use crate::row::Columns;
use crate::{BlobKind, Error, NOBODY, Store};

/// Each after those that it refers to.
const TABLES: [&str; 13] = [
    "api_keys",
    "secrets",
    "files",
    "storage_usage",
    "runs",
    "audit",
    "sessions",
    "session_labels",
    "volumes",
    "approvals",
    "remembered_approvals",
    "host_tools",
    "analyses",
];
/// A row can hold megabytes.
const ROWS_AT_ONCE: usize = 64;
const FILES_AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Copied {
    pub records: u64,
    pub files: u64,
    /// Of sessions and volumes.
    pub folders: u64,
}

impl Store {
    pub fn exists_in(data_dir: &Path) -> bool {
        data_dir.join(crate::sqlite::FILE).exists()
    }

    pub fn has_key_in(data_dir: &Path) -> bool {
        data_dir.join(crate::encryption::KEY_FILE).exists()
    }

    /// What `copy_into` would mix with the records that it brings.
    pub async fn require_unused(&self) -> Result<(), Error> {
        for table in TABLES.into_iter().filter(|table| *table != "secrets") {
            let query = sqlx::query(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1")));
            if query
                .fetch_optional(&self.database.readers)
                .await?
                .is_some()
            {
                return Err(Error::unusable(
                    msg!("store-database"),
                    msg!("store-table-in-use", table),
                    msg!("store-use-new-database"),
                ));
            }
        }
        Ok(())
    }

    /// Files go first and records in one step, so a copy that was cut short can be repeated.
    /// Browsers' sign-ins stay behind.
    pub async fn copy_into(&self, target: &Self) -> Result<Copied, Error> {
        let mut copied = Copied {
            files: self.copy_files(target).await?,
            ..Copied::default()
        };
        let mut transaction = target.database.begin().await?;
        // Links and adapters' tokens are signed with the source's.
        let stale = sqlx::query("DELETE FROM secrets WHERE name <> $1");
        stale
            .bind(crate::bucket::PAIRING)
            .execute(&mut *transaction)
            .await?;
        for table in TABLES {
            let all = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}")));
            let mut batches = all.fetch(&self.database.readers).try_chunks(ROWS_AT_ONCE);
            while let Some(rows) = batches.try_next().await.map_err(|failed| failed.1)? {
                insert(&mut transaction, table, &rows).await?;
                copied.records += rows.len() as u64;
            }
        }
        target.keys.take_over(&self.keys, &mut transaction).await?;
        for release in [
            "UPDATE sessions SET instance = $1 WHERE instance IS NOT NULL",
            "UPDATE volumes SET instance = $1",
        ] {
            sqlx::query(release)
                .bind(NOBODY)
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await?;
        Ok(copied)
    }

    async fn copy_files(&self, target: &Self) -> Result<u64, Error> {
        let list =
            sqlx::query("SELECT id, has_thumbnail, original FROM files WHERE state = 'ready'");
        let rows = list.fetch_all(&self.database.readers).await?;
        let data_dir = self.blobs.data_dir.clone().unwrap_or_default();
        let copy = async |row: &AnyRow| {
            let thumbnail = (row.count("has_thumbnail")? > 0).then_some(BlobKind::Thumbnail);
            let original = row
                .json::<Option<fumehood_types::Digest>>("original")?
                .map(|_| BlobKind::Original);
            for kind in [thumbnail, original, Some(BlobKind::Content)]
                .into_iter()
                .flatten()
            {
                let location = location(&row.word("id")?, kind);
                let source = data_dir.join(location.as_ref());
                if !source.exists() {
                    return Err(Error::unusable(
                        msg!("store-data-folder"),
                        msg!("store-missing", path = source),
                        msg!("store-restore"),
                    ));
                }
                target.blobs.upload(&location, &source).await?;
            }
            Ok(())
        };
        let copies = stream::iter(&rows)
            .map(copy)
            .buffer_unordered(FILES_AT_ONCE);
        copies.try_collect::<()>().await?;
        Ok(rows.len() as u64)
    }
}

/// Every column is text or a whole number. A null is written out, since it has no type to bind.
async fn insert(transaction: &mut Transaction, table: &str, rows: &[AnyRow]) -> Result<(), Error> {
    let columns = rows.first().map(Row::columns).unwrap_or_default();
    let mut tuples = Vec::new();
    let mut values = Vec::new();
    for row in rows {
        let mut places = Vec::new();
        for index in 0..columns.len() {
            places.push(if row.try_get_raw(index)?.is_null() {
                "NULL".to_owned()
            } else {
                values.push((row, index));
                format!("${}", values.len())
            });
        }
        tuples.push(format!("({})", places.join(", ")));
    }
    let names: Vec<_> = columns.iter().map(Column::name).collect();
    let names = names.join(", ");
    let tuples = tuples.join(", ");
    let sql = format!("INSERT INTO {table} ({names}) VALUES {tuples}");
    let mut query = sqlx::query(AssertSqlSafe(sql)).persistent(false);
    for (row, index) in values {
        query = match row.try_get::<i64, _>(index) {
            Ok(number) => query.bind(number),
            Err(_) => query.bind(crate::audit::without_nul(&row.try_get::<String, _>(index)?)),
        };
    }
    query.execute(&mut **transaction).await?;
    Ok(())
}
