//! Records of runs. A run and its audit entry are always written together.

use fumehood_types::{
    AuditDetails, AuditEntry, Owner, Page, RunId, RunResult, SessionId, Status, Timestamp, word,
};
use sqlx::Row;

use crate::database::{Query, with_retries};
use crate::paging::Listing;
use crate::row::{Columns, user_column};
use crate::{Error, Paging, Store, audit};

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
    #[schema(required)]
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
        let erasure = self.erasure_subject(&entry.owner);
        // As `require_not_erased` does, but with no further exchange with SQLite.
        let locks = usize::from(self.is_shared() && erasure.is_some());
        let statements = [
            "SELECT 1 FROM pg_advisory_xact_lock_shared(hashtextextended($18, 0))",
            "INSERT INTO runs (id, instance, tenant, user_id, conversation, audit_id,
                 idempotency_key, request_sha256, status, created_at, result)
             SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11
             WHERE NOT EXISTS (SELECT 1 FROM erasures WHERE subject = $18 AND erased_at >= $19)
             ON CONFLICT DO NOTHING RETURNING id",
            "INSERT INTO audit (id, created_at, action, tenant, user_id, conversation, run_id,
                 status, key_id, session_id, profile, details, code)
             SELECT audit_id, created_at, $17, tenant, user_id, conversation, id, status,
                 $12, $13, $14, $15, $16
             FROM runs WHERE id = $1",
        ];
        let result = serde_json::to_string(run)?;
        let details = serde_json::to_string(&entry.details)?;
        let bind = |query: Query| {
            query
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
                .bind(&result)
                .bind(&entry.key_id)
                .bind(entry.session_id.as_ref().map(SessionId::as_str))
                .bind(entry.details.profile.as_deref())
                .bind(&details)
                .bind(audit::code_column(entry))
                .bind(word(&entry.action))
                .bind(erasure.as_deref())
                .bind(entry.asked_at.micros())
        };
        let subject = [run.id.as_str()];
        let added = self
            .database
            .atomically(&subject, &statements[1 - locks..], bind);
        if added.await?.len() > locks {
            return Ok(true);
        }
        let mut transaction = self.database.begin().await?;
        self.require_not_erased(&mut transaction, &entry.owner, entry.asked_at)
            .await?;
        Ok(false)
    }

    /// Records a run's new state and, in the same step, publishes its artifacts. Only with those
    /// does it wait for the disk. A run that has finished, or was erased, stays as it is. Without
    /// `details` the entry's are kept.
    pub async fn update_run(
        &self,
        run: &RunResult,
        details: Option<&AuditDetails>,
    ) -> Result<(), Error> {
        let ids: Vec<_> = run.artifacts.iter().map(|it| it.id.as_str()).collect();
        let ids = ids.join(" ");
        let statements = [
            // The first condition is that of an index, which holds few rows.
            "UPDATE files SET state = 'ready'
             WHERE state <> 'ready' AND state = 'pending' AND run_id = $1 AND $6 LIKE '%' || id || '%'
                 AND EXISTS (SELECT 1 FROM runs WHERE id = $1 AND instance IS NOT NULL)",
            "UPDATE audit SET status = $2, details = COALESCE($3, details)
             WHERE id = (SELECT audit_id FROM runs WHERE id = $1 AND instance IS NOT NULL)",
            "UPDATE runs SET status = $2, result = $4,
                 instance = CASE WHEN $5 = 1 THEN NULL ELSE instance END
             WHERE id = $1 AND instance IS NOT NULL",
        ];
        let statements = &statements[usize::from(ids.is_empty())..];
        let result = serde_json::to_string(run)?;
        let details = details.map(serde_json::to_string).transpose()?;
        let bind = |query: Query| {
            query
                .bind(run.id.as_str())
                .bind(word(&run.status))
                .bind(details.as_deref())
                .bind(&result)
                .bind(i64::from(run.status.is_finished()))
                .bind(&ids)
        };
        let subject = [run.id.as_str()];
        let update = || self.database.atomically(&subject, statements, bind);
        if ids.is_empty() {
            return with_retries(update).await.map(drop);
        }
        self.blobs.sync_folder().await?;
        with_retries(update).await?;
        self.database.sync().await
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

    /// The session of each of a tenant's unfinished runs that has one.
    pub async fn sessions_of_unfinished_runs(&self, tenant: &str) -> Result<Vec<SessionId>, Error> {
        let query = sqlx::query(
            "SELECT session_id FROM runs JOIN audit ON audit.id = audit_id
             WHERE instance IS NOT NULL AND runs.tenant = $1 AND session_id IS NOT NULL",
        );
        let rows = query.bind(tenant).fetch_all(&self.database.readers).await?;
        rows.iter().map(|row| row.word("session_id")).collect()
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
