//! Records of saved folders. Each save is one object, which may refer to earlier ones.

use std::path::Path;

use fumehood_types::{Timestamp, random_token};
use object_store::path::Path as Location;
use sqlx::Row;

use crate::database::with_retries;
use crate::row::Columns;
use crate::{Error, Store};

/// A folder of a session or a volume.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SavedFolder {
    pub subject: String,
    pub part: &'static str,
}

fn location(id: &str) -> Location {
    Location::from(format!("workspaces/{id}"))
}

pub fn new_pack_id() -> String {
    format!("pack_{}", random_token(24))
}

impl Store {
    /// Makes `file` the folder's latest pack. Earlier ones go, unless they are in `kept`.
    pub async fn add_pack(
        &self,
        folder: &SavedFolder,
        id: &str,
        file: &Path,
        kept: &[String],
    ) -> Result<(), Error> {
        with_retries(|| {
            let insert = sqlx::query(
                "INSERT INTO packs (id, subject, part, state, created_at)
                 VALUES ($1, $2, $3, 'pending', $4) ON CONFLICT DO NOTHING",
            );
            let insert = insert.bind(id).bind(&folder.subject).bind(folder.part);
            self.database
                .execute(insert.bind(Timestamp::now().micros()))
        })
        .await?;
        self.blobs.upload(&location(id), file).await?;
        let published = with_retries(|| async {
            let mut transaction = self.database.begin().await?;
            let update = sqlx::query_scalar::<_, String>(
                "UPDATE packs SET state = CASE WHEN id = $3 THEN 'latest'
                     WHEN id = ANY (string_to_array($4, ' ')) THEN 'kept' ELSE 'removed' END
                 WHERE subject = $1 AND part = $2 AND state <> 'removed' RETURNING state",
            );
            let update = update.bind(&folder.subject).bind(folder.part).bind(id);
            let states = update.bind(kept.join(" ")).fetch_all(&mut *transaction);
            let states = states.await?;
            // A sweep has taken some, because the subject has ended.
            if states.iter().filter(|state| *state != "removed").count() <= kept.len() {
                return Err(Error::MissingBlob);
            }
            Ok(transaction.commit().await?)
        })
        .await;
        // That sweep came before the object, and no record is left to lead another to it.
        if matches!(published, Err(Error::MissingBlob)) {
            self.blobs.remove(&location(id)).await?;
        }
        published
    }

    /// Its id, and when it was saved.
    pub async fn latest_pack(
        &self,
        folder: &SavedFolder,
    ) -> Result<Option<(String, Timestamp)>, Error> {
        let query = sqlx::query(
            "SELECT id, created_at FROM packs WHERE subject = $1 AND part = $2 AND state = 'latest'",
        );
        let query = query.bind(&folder.subject).bind(folder.part);
        let row = query.fetch_optional(&self.database.readers).await?;
        row.map(|row| Ok((row.try_get("id")?, row.time("created_at")?)))
            .transpose()
    }

    pub async fn download_pack(&self, id: &str, target: &Path) -> Result<(), Error> {
        self.blobs.download(&location(id), target).await
    }

    /// Deletes the packs that later ones have replaced, and those of what has ended.
    pub async fn purge_packs(&self) -> Result<(), Error> {
        let mark = sqlx::query(
            "UPDATE packs SET state = 'removed' WHERE state <> 'removed'
                 AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = subject AND instance IS NOT NULL)
                 AND NOT EXISTS (SELECT 1 FROM volumes WHERE id = subject)",
        );
        self.database.execute(mark).await?;
        let list = sqlx::query_scalar::<_, String>("SELECT id FROM packs WHERE state = 'removed'");
        for id in list.fetch_all(&self.database.readers).await? {
            self.blobs.remove(&location(&id)).await?;
            let delete = sqlx::query("DELETE FROM packs WHERE id = $1").bind(id);
            self.database.execute(delete).await?;
        }
        Ok(())
    }
}
