//! Records of registered host tools. Each is a JSON document, whose form the service decides.

use fumehood_types::{AuditEntry, Timestamp};
use serde::de::DeserializeOwned;
use sqlx::Row;

use crate::{Error, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saved {
    New,
    Replaced,
    NoRoom,
}

impl Store {
    pub async fn host_tools<T: DeserializeOwned>(&self, tenant: &str) -> Result<Vec<T>, Error> {
        let query = sqlx::query_as::<_, (String, String)>(
            "SELECT name, definition FROM host_tools WHERE tenant = $1",
        );
        let rows = query.bind(tenant).fetch_all(&self.database.readers).await?;
        let read = |(name, stored): (String, String)| {
            let row = format!("{tenant}/{name}");
            Ok(serde_json::from_str(&self.keys.cipher.decrypt(
                "host_tools",
                &row,
                &stored,
            )?)?)
        };
        rows.into_iter().map(read).collect()
    }

    /// A new tool is saved only if the tenant has fewer than `most`.
    pub async fn save_host_tool(
        &self,
        tenant: &str,
        name: &str,
        definition: &str,
        most: usize,
        entry: &AuditEntry,
    ) -> Result<Saved, Error> {
        let mut transaction = self.database.begin_on(&["tools", tenant]).await?;
        let query = sqlx::query("SELECT name FROM host_tools WHERE tenant = $1").bind(tenant);
        let rows = query.fetch_all(&mut *transaction).await?;
        let names = rows.iter().map(|row| row.try_get("name"));
        let names: Vec<String> = names.collect::<Result<_, _>>()?;
        let saved = if names.iter().any(|known| known == name) {
            Saved::Replaced
        } else if names.len() < most {
            Saved::New
        } else {
            return Ok(Saved::NoRoom);
        };
        sqlx::query(
            "INSERT INTO host_tools (tenant, name, definition, created_at) VALUES ($1, $2, $3, $4)
            ON CONFLICT (tenant, name) DO UPDATE SET definition = excluded.definition",
        )
        .bind(tenant)
        .bind(name)
        .bind(
            self.keys
                .cipher
                .encrypt("host_tools", &format!("{tenant}/{name}"), definition),
        )
        .bind(Timestamp::now().micros())
        .execute(&mut *transaction)
        .await?;
        self.audit(&mut transaction, entry).await?;
        self.database.commit_durably(transaction).await?;
        Ok(saved)
    }

    /// Its credentials leave the write-ahead log too.
    pub async fn delete_host_tool(
        &self,
        tenant: &str,
        name: &str,
        entry: &AuditEntry,
    ) -> Result<(), Error> {
        let mut transaction = self.database.begin().await?;
        let delete = sqlx::query("DELETE FROM host_tools WHERE tenant = $1 AND name = $2")
            .bind(tenant)
            .bind(name);
        if delete.execute(&mut *transaction).await?.rows_affected() > 0 {
            self.audit(&mut transaction, entry).await?;
        }
        transaction.commit().await?;
        self.database.forget_old_pages().await
    }
}
