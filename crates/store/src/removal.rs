//! Deleting: on request, by retention, and after a crash. A file is first marked, then its blobs
//! go, then its row, so that any later sweep can finish what was begun.

use fumehood_types::{AuditEntry, FileId, Timestamp};
use sqlx::Row;

use crate::row::Columns;
use crate::{Error, Store, erasure, quota};

/// Rows changed by one statement of a sweep, so that runs never wait long for the writer.
const BATCH: u32 = 500;

impl Store {
    pub async fn delete_file(&self, id: &FileId, entry: &AuditEntry) -> Result<(), Error> {
        self.change(
            "UPDATE files SET state = 'removed' WHERE id = $1 AND state = 'ready'",
            id.as_str(),
            entry,
        )
        .await?;
        self.purge_files(std::slice::from_ref(id)).await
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
        let rows = query.fetch_all(&self.database.readers).await?;
        let ids = rows.iter().map(|row| row.word("id"));
        for ids in ids.collect::<Result<Vec<_>, _>>()?.chunks(BATCH as usize) {
            // Or a power cut could bring back a file without its blobs.
            self.database.sync().await?;
            self.purge_files(ids).await?;
        }
        Ok(())
    }

    /// Leaves alone any that is not marked.
    async fn purge_files(&self, ids: &[FileId]) -> Result<(), Error> {
        let mut marked = Vec::new();
        for id in ids {
            if let Some(tenant) = self.tenant_of_removed(id).await? {
                self.blobs.delete(id).await?;
                marked.push((id, tenant));
            }
        }
        // Or a power cut could bring back a blob that no row names.
        self.blobs.sync_folder().await?;
        for (id, tenant) in marked {
            self.delete_row(id, &tenant).await?;
        }
        Ok(())
    }

    async fn tenant_of_removed(&self, id: &FileId) -> Result<Option<String>, Error> {
        let find = sqlx::query_scalar::<_, String>(
            "SELECT tenant FROM files WHERE id = $1 AND state = 'removed'",
        );
        let found = find
            .bind(id.as_str())
            .fetch_optional(&self.database.readers);
        Ok(found.await?)
    }

    async fn delete_row(&self, id: &FileId, tenant: &str) -> Result<(), Error> {
        let mut transaction = self.begin_on_quota(tenant).await?;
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
                "DELETE FROM erased_work WHERE id IN (SELECT id FROM erased_work JOIN erasures USING (subject) WHERE erased_at < $1 LIMIT $2)",
                Timestamp::now().minus(erasure::REMEMBERED),
            ),
            (
                "DELETE FROM erasures WHERE subject IN (SELECT subject FROM erasures WHERE erased_at < $1 LIMIT $2)",
                Timestamp::now().minus(erasure::REMEMBERED),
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

    /// Overwrites deleted records on disk.
    pub async fn forget_deleted(&self) -> Result<(), Error> {
        self.database.forget_old_pages().await
    }

    /// Also overwrites their stray copies, for which it reads the whole database.
    pub async fn scrub(&self) -> Result<(), Error> {
        self.forget_deleted().await?;
        self.with_reserve(|| self.database.scrub()).await?;
        self.forget_deleted().await
    }
}
