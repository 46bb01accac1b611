//! Records of sessions: enough to resume one, with its files, in another process.

use std::collections::BTreeMap;

use fumehood_types::{
    AuditEntry, Owner, Page, SessionId, SessionInfo, SessionState, Startup, word,
};
use serde::{Deserialize, Serialize};
use sqlx::Row;

use crate::database::Transaction;
use crate::paging::Listing;
use crate::row::{Columns, user_column};
use crate::{Error, Paging, SessionQuota, Store};

/// What a session's sandbox is started with. Never shown, and dropped when the session ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recipe {
    pub env: BTreeMap<String, String>,
    pub startup: Option<Startup>,
}

#[derive(Clone, Debug, Default)]
pub struct SessionFilter {
    pub conversation: Option<String>,
    /// By default, every state but `expired`.
    pub state: Option<SessionState>,
    /// Each is `NAME=VALUE`, and all must match.
    pub labels: Vec<String>,
}

/// Adds nothing for a session that has been deleted meanwhile.
async fn insert_labels(transaction: &mut Transaction, info: &SessionInfo) -> Result<(), Error> {
    for (name, value) in &info.labels {
        sqlx::query("INSERT INTO session_labels (session_id, label) SELECT id, $2 FROM sessions WHERE id = $1")
            .bind(info.id.as_str())
            .bind(format!("{name}={value}"))
            .execute(&mut **transaction)
            .await?;
    }
    Ok(())
}

impl Store {
    pub async fn add_session(
        &self,
        info: &SessionInfo,
        recipe: &Recipe,
        instance: &str,
        quota: SessionQuota<'_>,
        entry: &AuditEntry,
    ) -> Result<(), Error> {
        let subject = ["sessions", &info.owner.tenant];
        let mut transaction = self.database.begin_on(&subject).await?;
        // On one machine, each instance has counted its own.
        if self.is_shared() {
            quota.check_sole(&mut transaction, info, instance).await?;
            quota.check(&mut transaction, &info.owner).await?;
        }
        sqlx::query(
            "INSERT INTO sessions (id, instance, tenant, user_id, conversation, state, created_at,
                 expires_at, info, recipe)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
        )
        .bind(info.id.as_str())
        .bind(instance)
        .bind(&info.owner.tenant)
        .bind(user_column(&info.owner))
        .bind(info.conversation.as_deref())
        .bind(word(&info.state))
        .bind(info.created_at.micros())
        .bind(info.expires_at.micros())
        .bind(serde_json::to_string(info)?)
        .bind(self.keys.cipher.encrypt(
            "sessions",
            info.id.as_str(),
            &serde_json::to_string(recipe)?,
        ))
        .execute(&mut *transaction)
        .await?;
        insert_labels(&mut transaction, info).await?;
        self.audit(&mut transaction, entry).await?;
        self.database.commit_durably(transaction).await
    }

    pub async fn update_session(
        &self,
        info: &SessionInfo,
        entry: Option<&AuditEntry>,
    ) -> Result<(), Error> {
        self.with_reserve(|| async {
            let mut transaction = self.database.begin().await?;
            let done = sqlx::query(
                "UPDATE sessions SET state = $1, expires_at = $2, info = $3,
                     instance = CASE WHEN $1 = 'expired' THEN NULL ELSE instance END,
                     recipe = CASE WHEN $1 = 'expired' THEN NULL ELSE recipe END
                 WHERE id = $4 AND instance IS NOT NULL",
            )
            .bind(word(&info.state))
            .bind(info.expires_at.micros())
            .bind(serde_json::to_string(info)?)
            .bind(info.id.as_str())
            .execute(&mut *transaction)
            .await?;
            sqlx::query("DELETE FROM session_labels WHERE session_id = $1")
                .bind(info.id.as_str())
                .execute(&mut *transaction)
                .await?;
            insert_labels(&mut transaction, info).await?;
            if let Some(entry) = entry.filter(|_| done.rows_affected() > 0) {
                self.audit(&mut transaction, entry).await?;
            }
            self.database.commit_durably(transaction).await
        })
        .await
    }

    pub async fn delete_session(&self, id: &SessionId, entry: &AuditEntry) -> Result<(), Error> {
        self.change("DELETE FROM sessions WHERE id = $1", id.as_str(), entry)
            .await
    }

    /// Whoever owns it.
    pub async fn session(&self, id: &SessionId) -> Result<Option<SessionInfo>, Error> {
        let query = sqlx::query("SELECT info FROM sessions WHERE id = $1").bind(id.as_str());
        query
            .fetch_optional(&self.database.readers)
            .await?
            .map(|row| row.json("info"))
            .transpose()
    }

    pub async fn sessions(
        &self,
        owner: &Owner,
        filter: &SessionFilter,
        paging: &Paging,
    ) -> Result<Page<SessionInfo>, Error> {
        let listing = Listing::new("SELECT id, created_at, info FROM sessions WHERE 1 = 1")
            .owned_by(owner)
            .text("conversation =", filter.conversation.as_ref())
            .text("state =", filter.state.as_ref().map(word))
            .when(filter.state.is_none(), "state <> 'expired'");
        let has_label =
            "EXISTS (SELECT 1 FROM session_labels WHERE session_id = sessions.id AND label =";
        let listing = filter
            .labels
            .iter()
            .fold(listing, |listing, label| listing.subquery(has_label, label));
        listing
            .fetch(&self.database.readers, paging, |row| row.json("info"))
            .await
    }

    /// Each session that has not ended, and the instance that holds it.
    pub async fn held_sessions(&self) -> Result<Vec<(SessionId, String)>, Error> {
        let query = sqlx::query("SELECT id, instance FROM sessions WHERE instance IS NOT NULL");
        query
            .fetch_all(&self.database.readers)
            .await?
            .iter()
            .map(|row| Ok((row.word("id")?, row.try_get("instance")?)))
            .collect()
    }

    /// Those of a tenant, or of one of its users, that have not ended, each with its instance.
    pub async fn live_sessions(
        &self,
        tenant: &str,
        owner: Option<&Owner>,
    ) -> Result<Vec<(SessionInfo, String)>, Error> {
        let query = sqlx::query(
            "SELECT info, instance FROM sessions
             WHERE instance IS NOT NULL AND tenant = $1 AND user_id = COALESCE($2, user_id)",
        );
        let query = query.bind(tenant).bind(owner.map(user_column));
        let rows = query.fetch_all(&self.database.readers).await?;
        rows.iter()
            .map(|row| Ok((row.json("info")?, row.try_get("instance")?)))
            .collect()
    }
}
