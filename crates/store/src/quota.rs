//! How much each tenant and user stores.

use fumehood_types::{MIB, Owner};

use crate::database::Transaction;
use crate::row::{Columns, user_column};
use crate::{Error, Store};

/// The `user_id` of the row that sums a whole tenant.
const WHOLE_TENANT: &str = "";

#[derive(Clone, Copy, Debug)]
pub struct Quota {
    pub tenant_mib: u64,
    pub user_mib: u64,
}

impl Quota {
    /// Each account that `owner` draws on: whose it is, its `user_id`, and its size.
    fn accounts(self, owner: &Owner) -> impl Iterator<Item = (&'static str, &str, u64)> {
        let user = owner
            .user
            .as_deref()
            .map(|user| ("user", user, self.user_mib));
        user.into_iter()
            .chain([("tenant", WHOLE_TENANT, self.tenant_mib)])
    }
}

impl Store {
    /// For [`charge`] and [`refund`], which would otherwise lock two accounts in either order.
    pub(crate) async fn begin_on_quota(&self, tenant: &str) -> Result<Transaction, Error> {
        self.database.begin_on(&["quota", tenant]).await
    }

    /// The bytes that `owner` may still store, and the error for passing them.
    pub async fn room_left(&self, owner: &Owner, quota: Quota) -> Result<(u64, Error), Error> {
        let mut tightest = (u64::MAX, Error::Full);
        for (whose, user_id, mib) in quota.accounts(owner) {
            let query = sqlx::query(
                "SELECT used_bytes FROM storage_usage WHERE tenant = $1 AND user_id = $2",
            );
            let row = query
                .bind(&owner.tenant)
                .bind(user_id)
                .fetch_optional(&self.database.readers)
                .await?;
            let left = mib
                .saturating_mul(MIB)
                .saturating_sub(row.map_or(Ok(0), |row| row.count("used_bytes"))?);
            if left <= tightest.0 {
                tightest = (left, Error::OverQuota { whose, mib });
            }
        }
        Ok(tightest)
    }
}

/// On failure the transaction must be rolled back.
pub(crate) async fn charge(
    transaction: &mut Transaction,
    owner: &Owner,
    bytes: u64,
    quota: Quota,
) -> Result<(), Error> {
    for (whose, user_id, mib) in quota.accounts(owner) {
        let add = sqlx::query(
            "INSERT INTO storage_usage (tenant, user_id, used_bytes) VALUES ($1, $2, $3)
             ON CONFLICT (tenant, user_id)
             DO UPDATE SET used_bytes = storage_usage.used_bytes + excluded.used_bytes
             RETURNING used_bytes",
        );
        let rows = add
            .bind(&owner.tenant)
            .bind(user_id)
            .bind(bytes.cast_signed())
            .fetch_all(&mut **transaction)
            .await?;
        if rows.first().map_or(Ok(0), |row| row.count("used_bytes"))? > mib.saturating_mul(MIB) {
            return Err(Error::OverQuota { whose, mib });
        }
    }
    Ok(())
}

pub(crate) async fn refund(
    transaction: &mut Transaction,
    owner: &Owner,
    bytes: u64,
) -> Result<(), Error> {
    sqlx::query("UPDATE storage_usage SET used_bytes = used_bytes - $1 WHERE tenant = $2 AND user_id IN ('', $3)")
        .bind(bytes.cast_signed())
        .bind(&owner.tenant)
        .bind(user_column(owner))
        .execute(&mut **transaction)
        .await?;
    // An empty account would only keep a user's id on record.
    sqlx::query("DELETE FROM storage_usage WHERE tenant = $1 AND user_id = $2 AND used_bytes <= 0")
        .bind(&owner.tenant)
        .bind(user_column(owner))
        .execute(&mut **transaction)
        .await?;
    Ok(())
}
