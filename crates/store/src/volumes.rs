//! Records of named volumes.

use fumehood_types::{AuditEntry, Owner, Volume, VolumeId};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::row::{Columns, user_column};
use crate::{Error, Store};

impl Store {
    /// Does nothing if the owner has a volume of this name.
    pub async fn add_volume(&self, volume: &Volume, entry: &AuditEntry) -> Result<(), Error> {
        let mut transaction = self.database.begin().await?;
        let insert = sqlx::query("INSERT INTO volumes (id, tenant, user_id, name, created_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING")
            .bind(volume.id.as_str())
            .bind(&volume.owner.tenant)
            .bind(user_column(&volume.owner))
            .bind(&volume.name)
            .bind(volume.created_at.micros());
        if insert.execute(&mut *transaction).await?.rows_affected() > 0 {
            self.audit(&mut transaction, entry).await?;
        }
        self.database.commit_durably(transaction).await
    }

    /// In order of name.
    pub async fn volumes(&self, owner: &Owner) -> Result<Vec<Volume>, Error> {
        let query = sqlx::query("SELECT * FROM volumes WHERE tenant = $1 AND user_id = $2");
        let rows = query
            .bind(&owner.tenant)
            .bind(user_column(owner))
            .fetch_all(&self.database.readers)
            .await?;
        let read = |row: &AnyRow| {
            Ok(Volume {
                id: row.word("id")?,
                name: row.try_get("name")?,
                owner: row.owner()?,
                created_at: row.time("created_at")?,
            })
        };
        let mut volumes = rows.iter().map(read).collect::<Result<Vec<_>, Error>>()?;
        // PostgreSQL's order would depend on its locale.
        volumes.sort_by(|first, second| first.name.cmp(&second.name));
        Ok(volumes)
    }

    pub async fn volume_count(&self, tenant: &str) -> Result<u64, Error> {
        let query = sqlx::query("SELECT COUNT(*) AS total FROM volumes WHERE tenant = $1");
        query
            .bind(tenant)
            .fetch_one(&self.database.readers)
            .await?
            .count("total")
    }

    pub async fn volume_ids(&self) -> Result<Vec<VolumeId>, Error> {
        sqlx::query("SELECT id FROM volumes")
            .fetch_all(&self.database.readers)
            .await?
            .iter()
            .map(|row| row.word("id"))
            .collect()
    }

    pub async fn delete_volume(&self, id: &VolumeId, entry: &AuditEntry) -> Result<(), Error> {
        self.change("DELETE FROM volumes WHERE id = $1", id.as_str(), entry)
            .await
    }
}
