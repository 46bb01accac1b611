//! Deleting: on request, by retention, and after a crash. A file is first marked, then its blobs
//! go, then its row, so that any later sweep can finish what was begun.

use fumehood_types::{AuditEntry, FileId, Timestamp};
use sqlx::Row;

use crate::row::Columns;
use crate::{Error, Store, audit, quota};

/// Rows changed by one statement of a sweep, so that runs never wait long for the writer.
const BATCH: u32 = 500;

#[derive(Clone, Copy, Debug, serde::Serialize, utoipa::ToSchema)]
pub struct Erased {
    pub files: u64,
    pub runs: u64,
    pub sessions: u64,
    pub volumes: u64,
    pub analyses: u64,
    /// Entries that remain, without anything that could identify the user.
    pub audit_entries: u64,
}

impl Store {
    pub async fn delete_file(&self, id: &FileId, entry: &AuditEntry) -> Result<(), Error> {
        self.change(
            "UPDATE files SET state = 'removed' WHERE id = $1 AND state = 'ready'",
            id.as_str(),
            entry,
        )
        .await?;
        self.purge_file(id).await
    }

    /// Files that were staged and not yet published, each with its instance.
    pub async fn pending_files(&self) -> Result<Vec<(FileId, String)>, Error> {
        let query = sqlx::query(
            "SELECT id, instance FROM files WHERE state <> 'ready' AND state = 'pending'",
        );
        let rows = query.fetch_all(&self.database.readers).await?;
        rows.iter()
            .map(|row| Ok((row.word("id")?, row.try_get("instance")?)))
            .collect()
    }

    /// Marks it for [`Store::purge_removed_files`], unless it has been published meanwhile.
    pub async fn abandon_file(&self, id: &FileId) -> Result<(), Error> {
        let mark =
            sqlx::query("UPDATE files SET state = 'removed' WHERE id = $1 AND state = 'pending'");
        self.database
            .execute(mark.bind(id.as_str()))
            .await
            .map(drop)
    }

    pub async fn purge_removed_files(&self) -> Result<(), Error> {
        let query =
            sqlx::query("SELECT id FROM files WHERE state <> 'ready' AND state = 'removed'");
        for row in query.fetch_all(&self.database.readers).await? {
            self.purge_file(&row.word("id")?).await?;
        }
        Ok(())
    }

    async fn purge_file(&self, id: &FileId) -> Result<(), Error> {
        let find = sqlx::query_scalar::<_, String>(
            "SELECT tenant FROM files WHERE id = $1 AND state = 'removed'",
        );
        let found = find
            .bind(id.as_str())
            .fetch_optional(&self.database.readers);
        let Some(tenant) = found.await? else {
            return Ok(());
        };
        self.blobs.delete(id).await?;
        let mut transaction = self.begin_on_quota(&tenant).await?;
        let delete =
            sqlx::query("DELETE FROM files WHERE id = $1 RETURNING tenant, user_id, charged_bytes");
        if let Some(row) = delete
            .bind(id.as_str())
            .fetch_all(&mut *transaction)
            .await?
            .pop()
        {
            quota::refund(&mut transaction, &row.owner()?, row.count("charged_bytes")?).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Marks expired files for [`Store::purge_removed_files`], and removes the runs, code and
    /// audit entries from before the three given times. Returns whether anything had expired.
    pub async fn expire(
        &self,
        runs: Timestamp,
        code: Timestamp,
        audit: Timestamp,
    ) -> Result<bool, Error> {
        let sweeps = [
            (
                "UPDATE files SET state = 'removed' WHERE id IN
                     (SELECT id FROM files WHERE expires_at < $1 AND state = 'ready' LIMIT $2)",
                Timestamp::now(),
            ),
            (
                "DELETE FROM runs WHERE id IN
                     (SELECT id FROM runs WHERE created_at < $1 AND instance IS NULL LIMIT $2)",
                runs,
            ),
            (
                "DELETE FROM sessions WHERE id IN
                     (SELECT id FROM sessions WHERE instance IS NULL AND expires_at < $1 LIMIT $2)",
                runs,
            ),
            (
                "DELETE FROM approvals WHERE id IN (SELECT id FROM approvals WHERE decided_at < $1 AND status <> 'pending' AND instance IS NULL LIMIT $2)",
                runs,
            ),
            (
                "DELETE FROM analyses WHERE id IN (SELECT id FROM analyses WHERE created_at < $1 AND instance IS NULL LIMIT $2)",
                runs,
            ),
            (
                "DELETE FROM remembered_approvals WHERE id IN (SELECT id FROM remembered_approvals WHERE created_at < $1 LIMIT $2)",
                runs,
            ),
            (
                "DELETE FROM sign_ins WHERE id IN (SELECT id FROM sign_ins WHERE expires_at < $1 LIMIT $2)",
                Timestamp::now(),
            ),
            (
                "UPDATE audit SET code = NULL WHERE id IN
                     (SELECT id FROM audit WHERE created_at < $1 AND code IS NOT NULL LIMIT $2)",
                code,
            ),
            (
                "DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE created_at < $1 LIMIT $2)",
                audit,
            ),
        ];
        let mut total = 0;
        for (sweep, before) in sweeps {
            loop {
                let query = || {
                    sqlx::query(sweep)
                        .bind(before.micros())
                        .bind(i64::from(BATCH))
                };
                let changed = self.with_reserve(|| self.database.execute(query())).await?;
                total += changed;
                if changed < BATCH.into() {
                    break;
                }
            }
        }
        Ok(total > 0)
    }

    /// Overwrites, on disk, the last copies of deleted records.
    pub async fn forget_deleted(&self) -> Result<(), Error> {
        self.database.forget_old_pages().await
    }

    pub async fn erase_user(
        &self,
        tenant: &str,
        user: &str,
        entry: &AuditEntry,
    ) -> Result<Erased, Error> {
        let erased = self
            .with_reserve(|| self.erase_records(tenant, user, entry))
            .await?;
        self.purge_removed_files().await?;
        self.forget_deleted().await?;
        Ok(erased)
    }

    async fn erase_records(
        &self,
        tenant: &str,
        user: &str,
        entry: &AuditEntry,
    ) -> Result<Erased, Error> {
        let mut transaction = self.database.begin().await?;
        let mut change = async |statement: &'static str| {
            sqlx::query(statement)
                .bind(tenant)
                .bind(user)
                .execute(&mut *transaction)
                .await
                .map(|done| done.rows_affected())
        };
        change("DELETE FROM approvals WHERE tenant = $1 AND user_id = $2").await?;
        change("DELETE FROM remembered_approvals WHERE tenant = $1 AND user_id = $2").await?;
        change("DELETE FROM sign_ins WHERE tenant = $1 AND user_id = $2").await?;
        let erased = Erased {
            analyses: change("DELETE FROM analyses WHERE tenant = $1 AND user_id = $2").await?,
            files: change("UPDATE files SET state = 'removed' WHERE tenant = $1 AND user_id = $2 AND state = 'ready'").await?,
            runs: change("DELETE FROM runs WHERE tenant = $1 AND user_id = $2").await?,
            sessions: change("DELETE FROM sessions WHERE tenant = $1 AND user_id = $2").await?,
            volumes: change("DELETE FROM volumes WHERE tenant = $1 AND user_id = $2").await?,
            audit_entries: change(
                r#"UPDATE audit SET user_id = '', conversation = NULL, code = NULL, details = '{"erased":true}'
                   WHERE tenant = $1 AND user_id = $2 AND user_id <> ''"#,
            )
            .await?,
        };
        audit::insert(&mut transaction, entry).await?;
        transaction.commit().await?;
        Ok(erased)
    }
}
