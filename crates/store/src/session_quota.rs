//! What a new session must not exceed, judged in the transaction that adds it.

use fumehood_types::{Owner, SessionInfo, msg};
use sqlx::Row;

use crate::Error;
use crate::database::Transaction;
use crate::row::{Columns, user_column};

/// How many sessions may exist at once, on all instances together.
#[derive(Clone, Copy)]
pub struct SessionQuota<'a> {
    pub tenant: usize,
    pub user: usize,
    /// `NAME=VALUE`, if the conversation must not get a second session like this one.
    pub sole_label: Option<&'a str>,
}

impl SessionQuota<'_> {
    /// Fails if the conversation's newest session with the label is another instance's, and alike.
    pub(crate) async fn check_sole(
        self,
        transaction: &mut Transaction,
        info: &SessionInfo,
        instance: &str,
    ) -> Result<(), Error> {
        let Some(label) = self.sole_label else {
            return Ok(());
        };
        let query = sqlx::query(
            "SELECT instance, info FROM sessions JOIN session_labels ON session_id = id
             WHERE instance IS NOT NULL AND tenant = $1 AND user_id = $2 AND conversation = $3
                 AND label = $4
             ORDER BY created_at DESC, id DESC LIMIT 1",
        );
        let query = query
            .bind(&info.owner.tenant)
            .bind(user_column(&info.owner))
            .bind(info.conversation.as_deref())
            .bind(label);
        let Some(newest) = query.fetch_optional(&mut **transaction).await? else {
            return Ok(());
        };
        let other: SessionInfo = newest.json("info")?;
        let is_alike = other.profile == info.profile
            && other.template == info.template
            && other.created_by_user == info.created_by_user;
        if is_alike && newest.try_get::<String, _>("instance")? != instance {
            return Err(Error::MadeElsewhere);
        }
        Ok(())
    }

    pub(crate) async fn check(
        self,
        transaction: &mut Transaction,
        owner: &Owner,
    ) -> Result<(), Error> {
        let user = owner
            .user
            .as_deref()
            .map(|user| (msg!("common-user"), Some(user), self.user));
        for (whose, user, most) in
            user.into_iter()
                .chain([(msg!("common-tenant"), None, self.tenant)])
        {
            let query = sqlx::query(
                "SELECT COUNT(*) AS total FROM sessions
                 WHERE instance IS NOT NULL AND tenant = $1 AND user_id = COALESCE($2, user_id)",
            );
            let row = query
                .bind(&owner.tenant)
                .bind(user)
                .fetch_one(&mut **transaction);
            if row.await?.count("total")? >= most as u64 {
                return Err(Error::TooManySessions { whose, most });
            }
        }
        Ok(())
    }
}
