//! The audit log. An entry is written in the same transaction as the change that it records.

use fumehood_types::{Action, AuditEntry, Page, RunId, SessionId, Status, Timestamp, word};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::database::{Transaction, with_retries};
use crate::paging::Listing;
use crate::row::{Columns, user_column};
use crate::{Error, Paging, Store};

const SEARCHED: &str = "LOWER(id || ' ' || action || ' ' || user_id || ' ' || key_id || ' '
    || COALESCE(conversation, '') || ' ' || COALESCE(session_id, '') || ' ' || COALESCE(run_id, '')
    || ' ' || details || ' ' || COALESCE(code, ''))";

#[derive(Clone, Debug, Default)]
pub struct AuditFilter {
    pub tenant: Option<String>,
    pub user: Option<String>,
    /// Only what was done for no user, which an erased user's entries were not.
    pub without_user: bool,
    /// Text anywhere in the entry. The case of ASCII letters is ignored.
    pub search: Option<String>,
    pub key_id: Option<String>,
    pub conversation: Option<String>,
    pub session_id: Option<String>,
    pub run_id: Option<String>,
    pub profile: Option<String>,
    pub action: Option<Action>,
    pub status: Option<Status>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl Store {
    pub async fn audit_entries(
        &self,
        filter: &AuditFilter,
        paging: &Paging,
    ) -> Result<Page<AuditEntry>, Error> {
        Listing::new("SELECT * FROM audit WHERE 1 = 1")
            .text("tenant =", filter.tenant.as_ref())
            .text("user_id =", filter.user.as_ref())
            .when(filter.user.is_some(), "user_id <> ''")
            .when(
                filter.without_user,
                r#"user_id = '' AND details <> '{"erased":true}'"#,
            )
            .containing(SEARCHED, filter.search.as_deref())
            .text("key_id =", filter.key_id.as_ref())
            .text("conversation =", filter.conversation.as_ref())
            .text("session_id =", filter.session_id.as_ref())
            .text("run_id =", filter.run_id.as_ref())
            .text("profile =", filter.profile.as_ref())
            .text("action =", filter.action.as_ref().map(word))
            .text("status =", filter.status.as_ref().map(word))
            .number("created_at >=", filter.since.map(Timestamp::micros))
            .number("created_at <", filter.until.map(Timestamp::micros))
            .fetch(&self.database.readers, paging, read)
            .await
    }

    /// Records `entry`, unless its request began before its user was erased.
    pub(crate) async fn audit(
        &self,
        transaction: &mut Transaction,
        entry: &AuditEntry,
    ) -> Result<(), Error> {
        self.require_not_erased(transaction, &entry.owner, entry.asked_at)
            .await?;
        insert(transaction, entry).await
    }

    /// Runs a statement about one row, and records `entry` only if that changed something. Returns
    /// whether it did, once that is on the disk.
    pub(crate) async fn try_change(
        &self,
        statement: &'static str,
        id: &str,
        entry: &AuditEntry,
    ) -> Result<bool, Error> {
        self.with_reserve(|| async {
            let mut transaction = self.database.begin().await?;
            let done = sqlx::query(statement).bind(id).execute(&mut *transaction);
            let has_changed = done.await?.rows_affected() > 0;
            if has_changed {
                self.audit(&mut transaction, entry).await?;
            }
            self.database.commit_durably(transaction).await?;
            Ok(has_changed)
        })
        .await
    }

    pub(crate) async fn change(
        &self,
        statement: &'static str,
        id: &str,
        entry: &AuditEntry,
    ) -> Result<(), Error> {
        self.try_change(statement, id, entry).await.map(drop)
    }

    /// Stores an entry's new status and details, unless its user has been erased meanwhile.
    pub async fn update_audit_entry(&self, entry: &AuditEntry) -> Result<(), Error> {
        let details = serde_json::to_string(&entry.details)?;
        let update = || {
            sqlx::query("UPDATE audit SET status = $1, details = CASE WHEN user_id = $2 THEN $3 ELSE details END WHERE id = $4")
            .bind(entry.status.as_ref().map(word))
            .bind(user_column(&entry.owner))
            .bind(&details)
            .bind(entry.id.as_str())
        };
        with_retries(|| self.database.execute(update()))
            .await
            .map(drop)
    }

    /// For the calls that a run was making when its instance ended.
    pub async fn interrupt_entries_of(&self, run: &RunId) -> Result<(), Error> {
        let update = sqlx::query(
            "UPDATE audit SET status = 'interrupted' WHERE run_id = $1 AND status = 'running'",
        );
        self.database
            .execute(update.bind(run.as_str()))
            .await
            .map(drop)
    }

    /// For an action that changes nothing else.
    pub async fn add_audit_entry(&self, entry: &AuditEntry) -> Result<(), Error> {
        with_retries(|| async {
            let mut transaction = self.database.begin().await?;
            self.audit(&mut transaction, entry).await?;
            Ok(transaction.commit().await?)
        })
        .await
    }
}

async fn insert(transaction: &mut Transaction, entry: &AuditEntry) -> Result<(), Error> {
    sqlx::query(
        "INSERT INTO audit (id, created_at, action, tenant, user_id, key_id, conversation, run_id,
             status, profile, details, code, session_id)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13) ON CONFLICT DO NOTHING",
    )
    .bind(entry.id.as_str())
    .bind(entry.time.micros())
    .bind(word(&entry.action))
    .bind(&entry.owner.tenant)
    .bind(user_column(&entry.owner))
    .bind(&entry.key_id)
    .bind(entry.conversation.as_deref())
    .bind(entry.run_id.as_ref().map(RunId::as_str))
    .bind(entry.status.as_ref().map(word))
    .bind(entry.details.profile.as_deref())
    .bind(serde_json::to_string(&entry.details)?)
    .bind(code_column(entry))
    .bind(entry.session_id.as_ref().map(SessionId::as_str))
    .execute(&mut **transaction)
    .await?;
    Ok(())
}

pub(crate) fn code_column(entry: &AuditEntry) -> Option<String> {
    entry.code.as_deref().map(without_nul)
}

/// PostgreSQL's text cannot hold NUL.
pub(crate) fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{2400}")
}

fn read(row: &AnyRow) -> Result<AuditEntry, Error> {
    Ok(AuditEntry {
        id: row.word("id")?,
        time: row.time("created_at")?,
        asked_at: row.time("created_at")?,
        action: row.word("action")?,
        owner: row.owner()?,
        key_id: row.try_get("key_id")?,
        conversation: row.try_get("conversation")?,
        session_id: row.optional_word("session_id")?,
        run_id: row.optional_word("run_id")?,
        status: row.optional_word("status")?,
        code: row.try_get("code")?,
        details: row.json("details")?,
    })
}
