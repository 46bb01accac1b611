//! Decisions that hold for the rest of a conversation.

use fumehood_types::{
    Approval, ApprovalId, AuditEntry, Page, Remembered, RememberedId, RememberedScope,
};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::database::Transaction;
use crate::paging::Listing;
use crate::row::{Columns, user_column};
use crate::{ApprovalFilter, Error, Paging, Store};

impl Store {
    /// One that covers this request, which need not have been stored.
    pub async fn remembered_for(&self, approval: &Approval) -> Result<Option<Remembered>, Error> {
        let query = sqlx::query(
            "SELECT * FROM remembered_approvals
             WHERE tenant = $1 AND user_id = $2 AND conversation = $3 AND tool_key = $4 AND COALESCE(digest, $5) = $5 LIMIT 1",
        )
        .bind(&approval.owner.tenant)
        .bind(user_column(&approval.owner))
        .bind(approval.conversation.as_deref())
        .bind(approval.subject.tool_key())
        .bind(&approval.digest);
        query
            .fetch_optional(&self.database.readers)
            .await?
            .as_ref()
            .map(read)
            .transpose()
    }

    /// The pending requests that a remembered decision covers.
    pub async fn approvals_covered_by(&self, id: &RememberedId) -> Result<Vec<ApprovalId>, Error> {
        let query = sqlx::query(
            "SELECT asked.id AS id FROM approvals AS asked JOIN remembered_approvals AS kept USING (tenant, user_id, conversation, tool_key)
             WHERE kept.id = $1 AND asked.status = 'pending' AND COALESCE(kept.digest, asked.digest) = asked.digest
             ORDER BY asked.created_at",
        );
        query
            .bind(id.as_str())
            .fetch_all(&self.database.readers)
            .await?
            .iter()
            .map(|row| row.word("id"))
            .collect()
    }

    pub async fn remembered(
        &self,
        filter: &ApprovalFilter,
        paging: &Paging,
    ) -> Result<Page<Remembered>, Error> {
        Listing::new("SELECT * FROM remembered_approvals WHERE 1 = 1")
            .text("tenant =", filter.tenant.as_ref())
            .text("user_id =", filter.user.as_ref())
            .text("conversation =", filter.conversation.as_ref())
            .fetch(&self.database.readers, paging, read)
            .await
    }

    /// Whoever owns it.
    pub async fn find_remembered(&self, id: &RememberedId) -> Result<Option<Remembered>, Error> {
        let query =
            sqlx::query("SELECT * FROM remembered_approvals WHERE id = $1").bind(id.as_str());
        query
            .fetch_optional(&self.database.readers)
            .await?
            .as_ref()
            .map(read)
            .transpose()
    }

    pub async fn revoke_remembered(
        &self,
        id: &RememberedId,
        entry: &AuditEntry,
    ) -> Result<(), Error> {
        self.change(
            "DELETE FROM remembered_approvals WHERE id = $1",
            id.as_str(),
            entry,
        )
        .await
    }
}

pub(crate) async fn insert(
    transaction: &mut Transaction,
    remembered: &Remembered,
    approval: &Approval,
) -> Result<(), Error> {
    sqlx::query(
        "INSERT INTO remembered_approvals (id, tenant, user_id, conversation, tool, tool_key, digest, approval_id, decided_by, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
    )
    .bind(remembered.id.as_str())
    .bind(&remembered.owner.tenant)
    .bind(user_column(&remembered.owner))
    .bind(&remembered.conversation)
    .bind(&remembered.tool)
    .bind(approval.subject.tool_key())
    .bind((remembered.scope == RememberedScope::Arguments).then_some(approval.digest.as_str()))
    .bind(remembered.approval_id.as_str())
    .bind(&remembered.decided_by)
    .bind(remembered.created_at.micros())
    .execute(&mut **transaction)
    .await?;
    Ok(())
}

fn read(row: &AnyRow) -> Result<Remembered, Error> {
    let digest: Option<String> = row.try_get("digest")?;
    Ok(Remembered {
        id: row.word("id")?,
        tool: row.try_get("tool")?,
        scope: digest.map_or(RememberedScope::Tool, |_| RememberedScope::Arguments),
        approval_id: row.word("approval_id")?,
        owner: row.owner()?,
        conversation: row.try_get("conversation")?,
        decided_by: row.try_get("decided_by")?,
        created_at: row.time("created_at")?,
    })
}
