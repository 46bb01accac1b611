//! Requests for approval. Each change of one is a single conditional statement, so that of
//! several racing decisions exactly one counts.

use fumehood_types::{
    Approval, ApprovalId, ApprovalStatus, AuditEntry, FileId, Page, Remembered, RunId, SessionId,
    Subject, Timestamp, word,
};
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use crate::paging::Listing;
use crate::row::{Columns, json_column, user_column};
use crate::{Error, Paging, Store, remembered};

/// That no earlier request of the same conversation is open. Held files stand in no line.
const IS_FIRST_IN_LINE: &str = "(file_id IS NOT NULL OR NOT EXISTS (
    SELECT 1 FROM approvals AS earlier
    WHERE earlier.status = 'pending' AND earlier.file_id IS NULL
    AND earlier.tenant = approvals.tenant AND earlier.user_id = approvals.user_id
    AND earlier.conversation = approvals.conversation
    AND (earlier.created_at, earlier.id) < (approvals.created_at, approvals.id)))";

#[derive(Clone, Debug, Default)]
pub struct ApprovalFilter {
    pub tenant: Option<String>,
    /// An empty one stands for no user.
    pub user: Option<String>,
    pub conversation: Option<String>,
    pub run_id: Option<String>,
    pub session_id: Option<String>,
    pub status: Option<ApprovalStatus>,
}

/// A request whose outcome has not been used yet.
pub struct Awaited {
    pub id: ApprovalId,
    pub instance: String,
    /// Whether another instance can go on from it.
    pub is_resumable: bool,
    /// Its run, if that has not started.
    pub resumable_run: Option<RunId>,
}

impl ApprovalFilter {
    fn listing(&self) -> Listing {
        Listing::new("SELECT * FROM approvals WHERE 1 = 1")
            .text("tenant =", self.tenant.as_ref())
            .text("user_id =", self.user.as_ref())
            .text("conversation =", self.conversation.as_ref())
            .text("run_id =", self.run_id.as_ref())
            .text("session_id =", self.session_id.as_ref())
            .text("status =", self.status.as_ref().map(word))
    }
}

impl Store {
    pub async fn add_approval(
        &self,
        approval: &Approval,
        instance: Option<&str>,
        resume: Option<&str>,
        entry: &AuditEntry,
    ) -> Result<(), Error> {
        let file_id = match &approval.subject {
            Subject::Artifact { file, .. } => Some(file.id.as_str()),
            _ => None,
        };
        let tenant = &approval.owner.tenant;
        let user = user_column(&approval.owner);
        let mut transaction = self.database.begin_on(&["approvals", tenant, user]).await?;
        // No request joins its line ahead of a visible one, even if that came from a faster clock.
        let last: Option<i64> = sqlx::query_scalar(
            "SELECT created_at FROM approvals WHERE status = 'pending' AND tenant = $1 AND user_id = $2
                 AND conversation = $3 ORDER BY created_at DESC LIMIT 1",
        )
        .bind(tenant)
        .bind(user)
        .bind(approval.conversation.as_deref())
        .fetch_optional(&mut *transaction)
        .await?;
        let created_at = Timestamp::now().micros().max(last.unwrap_or(0) + 1);
        sqlx::query(
            "INSERT INTO approvals (id, instance, resume, tenant, user_id, conversation, run_id, session_id, file_id,
                 status, needs_confirmation, tool_key, digest, created_at, expires_at, subject)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'pending', 0, $10, $11, $12, $13, $14)",
        )
        .bind(approval.id.as_str())
        .bind(instance)
        .bind(resume.map(|text| self.keys.cipher.encrypt("approvals", approval.id.as_str(), text)))
        .bind(&approval.owner.tenant)
        .bind(user_column(&approval.owner))
        .bind(approval.conversation.as_deref())
        .bind(approval.run_id.as_ref().map(RunId::as_str))
        .bind(approval.session_id.as_ref().map(SessionId::as_str))
        .bind(file_id)
        .bind(approval.subject.tool_key())
        .bind(&approval.digest)
        .bind(created_at)
        .bind(approval.expires_at.micros())
        .bind(serde_json::to_string(&approval.subject)?)
        .execute(&mut *transaction)
        .await?;
        self.audit(&mut transaction, entry).await?;
        Ok(transaction.commit().await?)
    }

    /// Stores `after` if the request is still as `before` had it, and returns whether it was.
    pub async fn settle_approval(
        &self,
        before: &Approval,
        after: &Approval,
        remember: Option<&Remembered>,
        entry: &AuditEntry,
    ) -> Result<bool, Error> {
        let mut transaction = self.database.begin().await?;
        let update = sqlx::query(
            "UPDATE approvals SET status = $1, needs_confirmation = $2, decision = $3, reason = $4, decided_by = $5, decided_at = $6, reason_ref = $9
             WHERE id = $7 AND status = 'pending' AND (needs_confirmation = $8 OR $1 NOT IN ('pending', 'approved'))",
        )
        .bind(word(&after.status))
        .bind(i64::from(after.needs_confirmation))
        .bind(after.decision.as_ref().map(word))
        .bind(after.reason.as_deref())
        .bind(after.decided_by.as_deref())
        .bind(after.decided_at.map(Timestamp::micros))
        .bind(before.id.as_str())
        .bind(i64::from(before.needs_confirmation))
        .bind(json_column(after.reason_ref.as_ref())?);
        if update.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        if let Some(remember) = remember {
            remembered::insert(&mut transaction, remember, after).await?;
        }
        self.audit(&mut transaction, entry).await?;
        self.database.commit_durably(transaction).await?;
        Ok(true)
    }

    /// Marks the outcome as used, on the disk. Only the first call returns true, and only for the
    /// instance that waited.
    pub async fn use_approval(&self, id: &ApprovalId, instance: &str) -> Result<bool, Error> {
        let update = sqlx::query(
            "UPDATE approvals SET instance = NULL, resume = NULL WHERE id = $1 AND instance = $2",
        );
        let update = update.bind(id.as_str()).bind(instance);
        let is_first = self.database.execute(update).await? > 0;
        if is_first {
            self.database.sync().await?;
        }
        Ok(is_first)
    }

    /// Whoever owns it.
    pub async fn approval(&self, id: &ApprovalId) -> Result<Option<Approval>, Error> {
        let query = sqlx::query("SELECT * FROM approvals WHERE id = $1").bind(id.as_str());
        query
            .fetch_optional(&self.database.readers)
            .await?
            .as_ref()
            .map(read)
            .transpose()
    }

    /// Cheap enough to poll, whatever the size of the subject.
    pub async fn is_approval_pending(&self, id: &ApprovalId) -> Result<bool, Error> {
        self.approval_is(id, "status = 'pending'").await
    }

    pub async fn is_approval_first_in_line(&self, id: &ApprovalId) -> Result<bool, Error> {
        self.approval_is(id, IS_FIRST_IN_LINE).await
    }

    async fn approval_is(&self, id: &ApprovalId, condition: &'static str) -> Result<bool, Error> {
        let query = sqlx::query(AssertSqlSafe(format!(
            "SELECT id FROM approvals WHERE id = $1 AND {condition}"
        )));
        Ok(query
            .bind(id.as_str())
            .fetch_optional(&self.database.readers)
            .await?
            .is_some())
    }

    pub async fn approvals(
        &self,
        filter: &ApprovalFilter,
        paging: &Paging,
    ) -> Result<Page<Approval>, Error> {
        filter
            .listing()
            .fetch(&self.database.readers, paging, read)
            .await
    }

    /// The oldest that can be decided now. Held files come last, since nothing waits for them.
    pub async fn next_approval(&self, filter: &ApprovalFilter) -> Result<Option<Approval>, Error> {
        let listing = filter
            .listing()
            .when(true, "status = 'pending'")
            .when(true, IS_FIRST_IN_LINE)
            .number("expires_at >", Some(Timestamp::now().micros()));
        listing
            .first(
                &self.database.readers,
                "file_id IS NOT NULL, created_at, id",
                read,
            )
            .await
    }

    pub async fn pending_approval_of(&self, file: &FileId) -> Result<Option<Approval>, Error> {
        let listing = ApprovalFilter::default()
            .listing()
            .when(true, "status = 'pending'")
            .text("file_id =", Some(file.as_str()));
        listing
            .first(&self.database.readers, "created_at", read)
            .await
    }

    pub async fn overdue_approval(&self) -> Result<Option<Approval>, Error> {
        let listing = ApprovalFilter::default()
            .listing()
            .when(true, "status = 'pending'")
            .number("expires_at <=", Some(Timestamp::now().micros()));
        listing
            .first(&self.database.readers, "expires_at", read)
            .await
    }

    pub async fn awaited_approvals(&self) -> Result<Vec<Awaited>, Error> {
        let query = sqlx::query(
            "SELECT id, instance, CASE WHEN resume IS NULL THEN 0 ELSE 1 END AS is_resumable,
             CASE WHEN resume IS NULL THEN NULL ELSE run_id END AS resumable_run
             FROM approvals WHERE instance IS NOT NULL ORDER BY created_at",
        );
        let awaited = |row: &AnyRow| {
            Ok(Awaited {
                id: row.word("id")?,
                instance: row.try_get("instance")?,
                is_resumable: row.count("is_resumable")? > 0,
                resumable_run: row.optional_word("resumable_run")?,
            })
        };
        query
            .fetch_all(&self.database.readers)
            .await?
            .iter()
            .map(awaited)
            .collect()
    }

    /// Takes a request and its run over from a dead instance, and returns what to resume from.
    /// `None` if another instance was quicker.
    pub async fn adopt_approval(
        &self,
        awaited: &Awaited,
        instance: &str,
    ) -> Result<Option<String>, Error> {
        let mut transaction = self.database.begin().await?;
        let claim = sqlx::query(
            "UPDATE approvals SET instance = $1 WHERE id = $2 AND instance = $3 RETURNING resume",
        );
        let Some(row) = claim
            .bind(instance)
            .bind(awaited.id.as_str())
            .bind(&awaited.instance)
            .fetch_all(&mut *transaction)
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let take_run =
            sqlx::query("UPDATE runs SET instance = $1 WHERE id = $2 AND instance IS NOT NULL");
        take_run
            .bind(instance)
            .bind(awaited.resumable_run.as_ref().map(RunId::as_str))
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        let stored: Option<String> = row.try_get("resume")?;
        let decrypt = |text: String| {
            self.keys
                .cipher
                .decrypt("approvals", awaited.id.as_str(), &text)
        };
        stored.map(decrypt).transpose()
    }
}

fn read(row: &AnyRow) -> Result<Approval, Error> {
    Ok(Approval {
        id: row.word("id")?,
        status: row.word("status")?,
        digest: row.try_get("digest")?,
        subject: row.json("subject")?,
        needs_confirmation: row.count("needs_confirmation")? > 0,
        owner: row.owner()?,
        conversation: row.try_get("conversation")?,
        run_id: row.optional_word("run_id")?,
        session_id: row.optional_word("session_id")?,
        created_at: row.time("created_at")?,
        expires_at: row.time("expires_at")?,
        decision: row.optional_word("decision")?,
        reason: row.try_get("reason")?,
        reason_ref: row.json("reason_ref")?,
        decided_by: row.try_get("decided_by")?,
        decided_at: row.optional_time("decided_at")?,
    })
}
