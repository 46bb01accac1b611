//! Records of runs. A run and its audit entry are always written together.

use fumehood_types::{
    AuditDetails, AuditEntry, AuditId, Owner, Page, RunId, RunResult, Status, Timestamp, word,
};
use sqlx::Row;

use crate::paging::Listing;
use crate::row::{Columns, user_column};
use crate::{Error, Paging, Store, audit, files};

#[derive(Clone, Debug)]
pub struct Idempotency {
    pub key: String,
    pub request_sha256: String,
}

#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    pub conversation: Option<String>,
    pub status: Option<Status>,
}

#[derive(Clone, Debug, serde::Serialize, utoipa::ToSchema)]
pub struct RunSummary {
    pub id: RunId,
    pub status: Status,
    pub conversation: Option<String>,
    pub created_at: Timestamp,
}

pub struct UnfinishedRun {
    pub id: RunId,
    pub instance: String,
}

impl Store {
    /// Returns false, and writes nothing, if the owner has used this idempotency key already.
    pub async fn add_run(
        &self,
        run: &RunResult,
        entry: &AuditEntry,
        idempotency: Option<&Idempotency>,
        instance: &str,
    ) -> Result<bool, Error> {
        let insert = sqlx::query(
            "INSERT INTO runs (id, instance, tenant, user_id, conversation, audit_id, idempotency_key,
                 request_sha256, status, created_at, result)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
             ON CONFLICT DO NOTHING",
        )
        .bind(run.id.as_str())
        .bind(instance)
        .bind(&entry.owner.tenant)
        .bind(user_column(&entry.owner))
        .bind(entry.conversation.as_deref())
        .bind(entry.id.as_str())
        .bind(idempotency.map(|given| given.key.as_str()))
        .bind(idempotency.map(|given| given.request_sha256.as_str()))
        .bind(word(&run.status))
        .bind(run.created_at.micros())
        .bind(serde_json::to_string(run)?);
        let mut transaction = self.database.begin().await?;
        if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        audit::insert(&mut transaction, entry).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// Records a run's new state and, in the same step, publishes its artifacts. A run that has
    /// finished, or was erased, stays as it is. Without `details` the entry's are kept.
    pub async fn update_run(
        &self,
        run: &RunResult,
        details: Option<&AuditDetails>,
    ) -> Result<(), Error> {
        let status = word(&run.status);
        let update = sqlx::query(
            "UPDATE runs SET status = $1, result = $2, instance = CASE WHEN $3 = 1 THEN NULL ELSE instance END
             WHERE id = $4 AND instance IS NOT NULL RETURNING audit_id",
        )
        .bind(&status)
        .bind(serde_json::to_string(run)?)
        .bind(i64::from(run.status.is_finished()))
        .bind(run.id.as_str());
        let mut transaction = self.database.begin().await?;
        let Some(row) = update.fetch_all(&mut *transaction).await?.pop() else {
            return Ok(());
        };
        sqlx::query("UPDATE audit SET status = $1, details = COALESCE($2, details) WHERE id = $3")
            .bind(&status)
            .bind(details.map(serde_json::to_string).transpose()?)
            .bind(row.word::<AuditId>("audit_id")?.as_str())
            .execute(&mut *transaction)
            .await?;
        for artifact in &run.artifacts {
            sqlx::query(files::PUBLISH)
                .bind(artifact.id.as_str())
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Whoever owns it.
    pub async fn run(&self, id: &RunId) -> Result<Option<(Owner, RunResult)>, Error> {
        let query =
            sqlx::query("SELECT tenant, user_id, result FROM runs WHERE id = $1").bind(id.as_str());
        query
            .fetch_optional(&self.database.readers)
            .await?
            .map(|row| Ok((row.owner()?, row.json("result")?)))
            .transpose()
    }

    /// The run that used an idempotency key, and the hash of its request.
    pub async fn run_with_key(
        &self,
        owner: &Owner,
        key: &str,
    ) -> Result<Option<(RunId, String)>, Error> {
        let query = sqlx::query(
            "SELECT id, request_sha256 FROM runs WHERE tenant = $1 AND user_id = $2 AND idempotency_key = $3",
        );
        let row = query
            .bind(&owner.tenant)
            .bind(user_column(owner))
            .bind(key)
            .fetch_optional(&self.database.readers)
            .await?;
        row.map(|row| Ok((row.word("id")?, row.try_get("request_sha256")?)))
            .transpose()
    }

    pub async fn runs(
        &self,
        owner: &Owner,
        filter: &RunFilter,
        paging: &Paging,
    ) -> Result<Page<RunSummary>, Error> {
        Listing::new("SELECT id, status, conversation, created_at FROM runs WHERE 1 = 1")
            .owned_by(owner)
            .text("conversation =", filter.conversation.as_ref())
            .text("status =", filter.status.as_ref().map(word))
            .fetch(&self.database.readers, paging, |row| {
                Ok(RunSummary {
                    id: row.word("id")?,
                    status: row.word("status")?,
                    conversation: row.try_get("conversation")?,
                    created_at: row.time("created_at")?,
                })
            })
            .await
    }

    pub async fn unfinished_runs(&self) -> Result<Vec<UnfinishedRun>, Error> {
        let rows = sqlx::query("SELECT id, instance FROM runs WHERE instance IS NOT NULL")
            .fetch_all(&self.database.readers)
            .await?;
        rows.iter()
            .map(|row| {
                Ok(UnfinishedRun {
                    id: row.word("id")?,
                    instance: row.try_get("instance")?,
                })
            })
            .collect()
    }
}
