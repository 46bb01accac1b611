//! Passing sessions and volumes between instances. A volume has one working copy, so it and the
//! sessions that use it always move together.

use fumehood_types::{Owner, SessionId, SessionInfo, VolumeId};
use sqlx::Row;

use crate::cipher::Cipher;
use crate::database::{Transaction, with_retries};
use crate::row::{Columns, user_column};
use crate::{Error, NOBODY, Recipe, Store};

pub enum Claim {
    Granted,
    /// Nothing was claimed, since these other instances hold some.
    HeldBy(Vec<String>),
}

impl Store {
    async fn begin_on_volumes(&self, owner: &Owner) -> Result<Transaction, Error> {
        let subject = ["volumes", &owner.tenant, user_column(owner)];
        self.database.begin_on(&subject).await
    }

    /// Takes a session over from an instance that has ended. Empty if another was quicker.
    pub async fn adopt_session(
        &self,
        id: &SessionId,
        from: &str,
        to: &str,
    ) -> Result<Vec<(SessionInfo, Recipe)>, Error> {
        let mut transaction = self.database.begin().await?;
        let adopted = adopt(&mut transaction, &self.keys.cipher, id, from, to).await?;
        transaction.commit().await?;
        Ok(adopted.into_iter().collect())
    }

    /// Likewise, all of an owner's volumes there, with the sessions that use any.
    pub async fn adopt_volumes(
        &self,
        owner: &Owner,
        from: &str,
        to: &str,
    ) -> Result<Vec<(SessionInfo, Recipe)>, Error> {
        let mut transaction = self.begin_on_volumes(owner).await?;
        pass_volumes(&mut transaction, owner, from, to).await?;
        let list = sqlx::query(
            "SELECT info FROM sessions WHERE tenant = $1 AND user_id = $2 AND instance = $3",
        );
        let list = list.bind(&owner.tenant).bind(user_column(owner)).bind(from);
        let mut adopted = Vec::new();
        for row in list.fetch_all(&mut *transaction).await? {
            let info: SessionInfo = row.json("info")?;
            if info.named_volumes().next().is_some() {
                adopted
                    .extend(adopt(&mut transaction, &self.keys.cipher, &info.id, from, to).await?);
            }
        }
        transaction.commit().await?;
        Ok(adopted)
    }

    /// Lets go of sessions that are saved whole. `volumes_of` also lets go of that owner's volumes.
    pub async fn hand_over(
        &self,
        sessions: &[SessionId],
        volumes_of: Option<&Owner>,
        instance: &str,
    ) -> Result<(), Error> {
        with_retries(|| async {
            let mut transaction = match volumes_of {
                Some(owner) => self.begin_on_volumes(owner).await?,
                None => self.database.begin().await?,
            };
            if let Some(owner) = volumes_of {
                pass_volumes(&mut transaction, owner, instance, NOBODY).await?;
            }
            for id in sessions {
                adopt(&mut transaction, &self.keys.cipher, id, instance, NOBODY).await?;
            }
            Ok(transaction.commit().await?)
        })
        .await
    }

    /// All of them or none.
    pub async fn claim_volumes(
        &self,
        owner: &Owner,
        ids: &[VolumeId],
        instance: &str,
    ) -> Result<Claim, Error> {
        let mut transaction = self.begin_on_volumes(owner).await?;
        let mut others = Vec::new();
        for id in ids {
            let claim = sqlx::query_scalar::<_, String>(
                "UPDATE volumes SET instance = COALESCE(instance, $2) WHERE id = $1 RETURNING instance",
            );
            let claim = claim.bind(id.as_str()).bind(instance);
            let holder = claim.fetch_optional(&mut *transaction).await?;
            others.extend(holder.filter(|holder| holder != instance && !others.contains(holder)));
        }
        if !others.is_empty() {
            return Ok(Claim::HeldBy(others));
        }
        transaction.commit().await?;
        Ok(Claim::Granted)
    }

    /// Each with its owner and name.
    pub async fn volumes_held_by(
        &self,
        instance: &str,
    ) -> Result<Vec<(VolumeId, Owner, String)>, Error> {
        let query =
            sqlx::query("SELECT id, tenant, user_id, name FROM volumes WHERE instance = $1");
        let rows = query
            .bind(instance)
            .fetch_all(&self.database.readers)
            .await?;
        rows.iter()
            .map(|row| Ok((row.word("id")?, row.owner()?, row.try_get("name")?)))
            .collect()
    }

    pub async fn release_volume(&self, id: &VolumeId, instance: &str) -> Result<(), Error> {
        let release =
            sqlx::query("UPDATE volumes SET instance = NULL WHERE id = $1 AND instance = $2");
        let release = release.bind(id.as_str()).bind(instance);
        self.database.execute(release).await.map(drop)
    }
}

async fn pass_volumes(
    transaction: &mut Transaction,
    owner: &Owner,
    from: &str,
    to: &str,
) -> Result<(), Error> {
    sqlx::query(
        "UPDATE volumes SET instance = $4 WHERE tenant = $1 AND user_id = $2 AND instance = $3",
    )
    .bind(&owner.tenant)
    .bind(user_column(owner))
    .bind(from)
    .bind(to)
    .execute(&mut **transaction)
    .await?;
    Ok(())
}

async fn adopt(
    transaction: &mut Transaction,
    cipher: &Cipher,
    id: &SessionId,
    from: &str,
    to: &str,
) -> Result<Option<(SessionInfo, Recipe)>, Error> {
    let claim = sqlx::query(
        "UPDATE sessions SET instance = $1 WHERE id = $2 AND instance = $3 RETURNING info, recipe",
    );
    let claim = claim.bind(to).bind(id.as_str()).bind(from);
    let Some(row) = claim.fetch_all(&mut **transaction).await?.pop() else {
        return Ok(None);
    };
    sqlx::query("UPDATE audit SET status = 'interrupted' WHERE session_id = $1 AND run_id IS NULL AND status = 'running'")
        .bind(id.as_str())
        .execute(&mut **transaction)
        .await?;
    let recipe = cipher.decrypt(
        "sessions",
        id.as_str(),
        &row.try_get::<String, _>("recipe")?,
    )?;
    Ok(Some((row.json("info")?, serde_json::from_str(&recipe)?)))
}
