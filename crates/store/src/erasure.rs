//! Erasing a user: their records go, requests that began earlier can add no more, and each instance
//! learns what it must end.

use std::time::Duration;

use fumehood_types::{AuditEntry, Owner, Timestamp};

use crate::database::{Transaction, with_retries};
use crate::{Error, Store};

/// How long an erasure refuses older requests. None lasts nearly as long without a record.
pub(crate) const REMEMBERED: Duration = Duration::from_hours(7 * 24);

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
    fn subject(&self, tenant: &str, user: &str) -> String {
        self.keys.cipher.hash(&format!("{tenant}\n{user}"))
    }

    /// `None` for an owner who cannot be erased.
    pub(crate) fn erasure_subject(&self, owner: &Owner) -> Option<String> {
        Some(self.subject(&owner.tenant, owner.user.as_deref()?))
    }

    /// Fails if `owner` was erased after `asked_at`. Otherwise any erasure waits for `transaction`.
    pub(crate) async fn require_not_erased(
        &self,
        transaction: &mut Transaction,
        owner: &Owner,
        asked_at: Timestamp,
    ) -> Result<(), Error> {
        let Some(subject) = self.erasure_subject(owner) else {
            return Ok(());
        };
        if self.is_shared() {
            sqlx::query("SELECT 1 FROM pg_advisory_xact_lock_shared(hashtextextended($1, 0))")
                .bind(&subject)
                .execute(&mut **transaction)
                .await?;
        }
        let find =
            sqlx::query("SELECT subject FROM erasures WHERE subject = $1 AND erased_at >= $2");
        let find = find.bind(subject).bind(asked_at.micros());
        let found = find.fetch_optional(&mut **transaction).await?;
        found.map_or(Ok(()), |_| Err(Error::Erased))
    }

    pub async fn erase_user(
        &self,
        tenant: &str,
        user: &str,
        entry: &AuditEntry,
    ) -> Result<Erased, Error> {
        // PostgreSQL may pick it to end a deadlock with one of the user's writes.
        let erase = || with_retries(|| self.erase_records(tenant, user, entry));
        let erased = self.with_reserve(erase).await?;
        self.database.sync().await?;
        self.purge_removed_files().await?;
        self.scrub().await?;
        Ok(erased)
    }

    async fn erase_records(
        &self,
        tenant: &str,
        user: &str,
        entry: &AuditEntry,
    ) -> Result<Erased, Error> {
        let subject = self.subject(tenant, user);
        let mut transaction = self.database.begin_on(&[&subject]).await?;
        sqlx::query(
            "INSERT INTO erasures (subject, erased_at) VALUES ($1, $2)
             ON CONFLICT (subject) DO UPDATE SET erased_at = excluded.erased_at",
        )
        .bind(&subject)
        .bind(Timestamp::now().micros())
        .execute(&mut *transaction)
        .await?;
        let mut held = Vec::new();
        let mut delete = async |statement: &'static str| {
            let delete = sqlx::query_as::<_, (String, Option<String>)>(statement);
            let delete = delete.bind(tenant).bind(user);
            let rows = delete.fetch_all(&mut *transaction).await?;
            let count = rows.len() as u64;
            held.extend(
                rows.into_iter()
                    .filter_map(|(id, instance)| Some((id, instance?))),
            );
            Ok::<_, Error>(count)
        };
        let analyses = delete(
            "DELETE FROM analyses WHERE tenant = $1 AND user_id = $2 RETURNING id, instance",
        )
        .await?;
        let runs =
            delete("DELETE FROM runs WHERE tenant = $1 AND user_id = $2 RETURNING id, instance")
                .await?;
        let sessions = delete(
            "DELETE FROM sessions WHERE tenant = $1 AND user_id = $2 RETURNING id, instance",
        )
        .await?;
        let volumes =
            delete("DELETE FROM volumes WHERE tenant = $1 AND user_id = $2 RETURNING id, instance")
                .await?;
        for (id, instance) in held {
            sqlx::query("INSERT INTO erased_work (id, instance, subject) VALUES ($1, $2, $3)")
                .bind(id)
                .bind(instance)
                .bind(&subject)
                .execute(&mut *transaction)
                .await?;
        }
        let mut change = async |statement: &'static str| {
            let change = sqlx::query(statement).bind(tenant).bind(user);
            let done = change.execute(&mut *transaction).await;
            done.map(|done| done.rows_affected())
        };
        change("DELETE FROM approvals WHERE tenant = $1 AND user_id = $2").await?;
        change("DELETE FROM remembered_approvals WHERE tenant = $1 AND user_id = $2").await?;
        change("DELETE FROM sign_ins WHERE tenant = $1 AND user_id = $2").await?;
        change("UPDATE files SET state = 'removed' WHERE tenant = $1 AND user_id = $2 AND state = 'pending'").await?;
        let erased = Erased {
            files: change("UPDATE files SET state = 'removed' WHERE tenant = $1 AND user_id = $2 AND state = 'ready'").await?,
            runs,
            sessions,
            volumes,
            analyses,
            audit_entries: change(
                r#"UPDATE audit SET user_id = '', conversation = NULL, code = NULL, details = '{"erased":true}'
                   WHERE tenant = $1 AND user_id = $2 AND user_id <> ''"#,
            )
            .await?,
        };
        self.audit(&mut transaction, entry).await?;
        transaction.commit().await?;
        Ok(erased)
    }

    /// The ids of the runs, analyses, sessions and volumes that `instance` has yet to end.
    pub async fn erased_work(&self, instance: &str) -> Result<Vec<String>, Error> {
        let query = sqlx::query_scalar("SELECT id FROM erased_work WHERE instance = $1");
        Ok(query
            .bind(instance)
            .fetch_all(&self.database.readers)
            .await?)
    }

    pub async fn forget_erased_work(&self, id: &str) -> Result<(), Error> {
        let delete = sqlx::query("DELETE FROM erased_work WHERE id = $1").bind(id);
        self.database.execute(delete).await.map(drop)
    }

    /// Those that have yet to end something of this erased user's.
    pub async fn instances_erasing(&self, tenant: &str, user: &str) -> Result<Vec<String>, Error> {
        let query =
            sqlx::query_scalar("SELECT DISTINCT instance FROM erased_work WHERE subject = $1");
        let query = query.bind(self.subject(tenant, user));
        Ok(query.fetch_all(&self.database.readers).await?)
    }
}
