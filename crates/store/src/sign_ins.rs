//! Browsers that are signed in, and the links that sign one in.

use fumehood_types::{AuditEntry, Owner, Role, Timestamp};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::row::{Columns, user_column};
use crate::{Error, Store};

#[derive(Clone, Debug)]
pub struct StoredSignIn {
    /// A hash of its token.
    pub id: String,
    pub is_link: bool,
    pub key_id: String,
    pub owner: Owner,
    pub roles: Vec<Role>,
    pub profiles: Option<Vec<String>>,
    pub expires_at: Timestamp,
}

impl Store {
    /// Spends `link` in the same step. Returns false, and writes nothing, if that was spent already.
    pub async fn add_sign_in(
        &self,
        sign_in: &StoredSignIn,
        link: Option<&str>,
        entry: Option<&AuditEntry>,
    ) -> Result<bool, Error> {
        let mut transaction = self.database.begin().await?;
        if let Some(id) = link {
            let spend = sqlx::query("DELETE FROM sign_ins WHERE id = $1").bind(id);
            if spend.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(false);
            }
        }
        sqlx::query("INSERT INTO sign_ins (id, is_link, key_id, tenant, user_id, roles, profiles, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
            .bind(&sign_in.id)
            .bind(i64::from(sign_in.is_link))
            .bind(&sign_in.key_id)
            .bind(&sign_in.owner.tenant)
            .bind(user_column(&sign_in.owner))
            .bind(serde_json::to_string(&sign_in.roles)?)
            .bind(sign_in.profiles.as_ref().map(serde_json::to_string).transpose()?)
            .bind(sign_in.expires_at.micros())
            .execute(&mut *transaction)
            .await?;
        if let Some(entry) = entry {
            self.audit(&mut transaction, entry).await?;
        }
        self.database.commit_durably(transaction).await?;
        Ok(true)
    }

    /// The one with either id, unless it has expired.
    pub async fn sign_in(&self, [first, second]: [&str; 2]) -> Result<Option<StoredSignIn>, Error> {
        sqlx::query("SELECT * FROM sign_ins WHERE id IN ($1, $2) AND expires_at > $3")
            .bind(first)
            .bind(second)
            .bind(Timestamp::now().micros())
            .fetch_optional(&self.database.readers)
            .await?
            .as_ref()
            .map(read)
            .transpose()
    }

    pub async fn count_sign_ins(&self, key_id: &str) -> Result<u64, Error> {
        sqlx::query("SELECT COUNT(*) AS total FROM sign_ins WHERE key_id = $1 AND expires_at > $2")
            .bind(key_id)
            .bind(Timestamp::now().micros())
            .fetch_one(&self.database.readers)
            .await?
            .count("total")
    }

    pub async fn delete_sign_in(&self, id: &str, entry: &AuditEntry) -> Result<(), Error> {
        self.change("DELETE FROM sign_ins WHERE id = $1", id, entry)
            .await
    }
}

fn read(row: &AnyRow) -> Result<StoredSignIn, Error> {
    Ok(StoredSignIn {
        id: row.try_get("id")?,
        is_link: row.count("is_link")? > 0,
        key_id: row.try_get("key_id")?,
        owner: row.owner()?,
        roles: row.json("roles")?,
        profiles: row.json("profiles")?,
        expires_at: row.time("expires_at")?,
    })
}
