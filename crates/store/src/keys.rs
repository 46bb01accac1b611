//! API keys, which are stored only as hashes, and the server's own secrets.

use fumehood_types::{AuditEntry, Key, Timestamp};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::row::Columns;
use crate::{Error, Store};

impl Store {
    pub async fn add_key(
        &self,
        key: &Key,
        secret_sha256: &str,
        entry: &AuditEntry,
    ) -> Result<(), Error> {
        let mut transaction = self.database.begin().await?;
        sqlx::query("INSERT INTO api_keys (id, secret_sha256, name, tenant, roles, profiles, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)")
            .bind(&key.id)
            .bind(secret_sha256)
            .bind(&key.name)
            .bind(&key.tenant)
            .bind(serde_json::to_string(&key.roles)?)
            .bind(key.profiles.as_ref().map(serde_json::to_string).transpose()?)
            .bind(key.created_at.micros())
            .execute(&mut *transaction)
            .await?;
        self.audit(&mut transaction, entry).await?;
        self.database.commit_durably(transaction).await
    }

    /// A key that has not been revoked.
    pub async fn key_with_secret(&self, secret_sha256: &str) -> Result<Option<Key>, Error> {
        let query = "SELECT * FROM api_keys WHERE secret_sha256 = $1 AND revoked_at IS NULL";
        self.find_key(query, secret_sha256).await
    }

    /// A key that has not been revoked.
    pub async fn key_with_id(&self, id: &str) -> Result<Option<Key>, Error> {
        let query = "SELECT * FROM api_keys WHERE id = $1 AND revoked_at IS NULL";
        self.find_key(query, id).await
    }

    async fn find_key(&self, query: &'static str, value: &str) -> Result<Option<Key>, Error> {
        sqlx::query(query)
            .bind(value)
            .fetch_optional(&self.database.readers)
            .await?
            .as_ref()
            .map(read)
            .transpose()
    }

    pub async fn keys(&self) -> Result<Vec<Key>, Error> {
        let query = sqlx::query("SELECT * FROM api_keys ORDER BY created_at, id");
        query
            .fetch_all(&self.database.readers)
            .await?
            .iter()
            .map(read)
            .collect()
    }

    pub async fn revoke_key(&self, id: &str, entry: &AuditEntry) -> Result<(), Error> {
        let mut transaction = self.database.begin().await?;
        let revoke =
            sqlx::query("UPDATE api_keys SET revoked_at = $1 WHERE id = $2 AND revoked_at IS NULL");
        if revoke
            .bind(Timestamp::now().micros())
            .bind(id)
            .execute(&mut *transaction)
            .await?
            .rows_affected()
            > 0
        {
            self.audit(&mut transaction, entry).await?;
        }
        self.database.commit_durably(transaction).await
    }

    /// The secret of this name, which is `candidate` if there was none.
    pub async fn secret(&self, name: &str, candidate: &str) -> Result<String, Error> {
        let cipher = &self.keys.cipher;
        let candidate = cipher.encrypt("secrets", name, candidate);
        cipher.decrypt("secrets", name, &self.stored_text(name, &candidate).await?)
    }

    pub(crate) async fn stored_text(&self, name: &str, candidate: &str) -> Result<String, Error> {
        let find = || sqlx::query("SELECT secret FROM secrets WHERE name = $1").bind(name);
        if let Some(row) = find().fetch_optional(&self.database.readers).await? {
            return Ok(row.try_get(0)?);
        }
        let insert = sqlx::query(
            "INSERT INTO secrets (name, secret) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        );
        self.database
            .execute(insert.bind(name).bind(candidate))
            .await?;
        self.database.sync().await?;
        Ok(find().fetch_one(&self.database.readers).await?.try_get(0)?)
    }
}

fn read(row: &AnyRow) -> Result<Key, Error> {
    Ok(Key {
        id: row.try_get("id")?,
        name: row.try_get("name")?,
        tenant: row.try_get("tenant")?,
        roles: row.json("roles")?,
        profiles: row.json("profiles")?,
        created_at: row.time("created_at")?,
        revoked_at: row.optional_time("revoked_at")?,
    })
}
