//! Which instances are alive. Only PostgreSQL has leases, and only its clock judges them.

use std::time::Duration;

use sqlx::{AnyPool, Row};

use crate::database::{Kind, Transaction};
use crate::row::Columns;
use crate::{Error, Store};

/// Stands for the instance of what was saved whole and let go.
pub const NOBODY: &str = "";

macro_rules! now {
    () => {
        "(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000)::BIGINT"
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub instance: String,
    /// `None` for a command that serves nobody.
    pub address: Option<String>,
    pub is_draining: bool,
}

fn micros(span: Duration) -> i64 {
    span.as_micros().try_into().unwrap_or(i64::MAX)
}

async fn read_all(pool: &AnyPool) -> Result<Vec<Lease>, Error> {
    let query = sqlx::query("SELECT id, address, is_draining FROM instances ORDER BY id");
    query.fetch_all(pool).await?.iter().map(read).collect()
}

/// Fails if the lease has ended, and otherwise keeps it from ending before the transaction does.
pub(crate) async fn hold(transaction: &mut Transaction, instance: &str) -> Result<(), Error> {
    let query = sqlx::query("SELECT id FROM instances WHERE id = $1 FOR KEY SHARE").bind(instance);
    let row = query.fetch_optional(&mut **transaction).await?;
    row.map(drop).ok_or(Error::LeaseLost)
}

impl Store {
    fn lease_pool(&self) -> &AnyPool {
        let (Kind::Postgres { leases: pool, .. } | Kind::Sqlite { writer: pool, .. }) =
            &self.database.kind;
        pool
    }

    /// From now on, this store writes only while the lease lasts.
    pub async fn take_lease(
        &self,
        instance: &str,
        address: Option<&str>,
        span: Duration,
    ) -> Result<(), Error> {
        sqlx::query(concat!(
            "INSERT INTO instances (id, address, is_draining, expires_at) VALUES ($1, $2, 0, $3 + ",
            now!(),
            ")"
        ))
        .bind(instance)
        .bind(address)
        .bind(micros(span))
        .execute(self.lease_pool())
        .await?;
        if let Kind::Postgres { holder, .. } = &self.database.kind {
            holder.get_or_init(|| instance.to_owned());
        }
        Ok(())
    }

    /// Also ends the leases that have run out.
    pub async fn renew_lease(
        &self,
        instance: &str,
        span: Duration,
        is_draining: bool,
    ) -> Result<(), Error> {
        let renew = sqlx::query(concat!(
            "UPDATE instances SET is_draining = $3, expires_at = $2 + ",
            now!(),
            " WHERE id = $1"
        ))
        .bind(instance)
        .bind(micros(span))
        .bind(i64::from(is_draining));
        if renew.execute(self.lease_pool()).await?.rows_affected() == 0 {
            return Err(Error::LeaseLost);
        }
        sqlx::query(concat!(
            "DELETE FROM instances WHERE id IN (SELECT id FROM instances WHERE expires_at < ",
            now!(),
            " FOR UPDATE SKIP LOCKED)"
        ))
        .execute(self.lease_pool())
        .await?;
        Ok(())
    }

    pub async fn end_lease(&self, instance: &str) -> Result<(), Error> {
        let delete = sqlx::query("DELETE FROM instances WHERE id = $1").bind(instance);
        delete.execute(self.lease_pool()).await?;
        Ok(())
    }

    /// In order of instance.
    pub async fn leases(&self) -> Result<Vec<Lease>, Error> {
        read_all(&self.database.readers).await
    }

    /// The same, on the connection that no request can keep busy.
    pub async fn leases_for_renewal(&self) -> Result<Vec<Lease>, Error> {
        read_all(self.lease_pool()).await
    }

    pub async fn lease_of(&self, instance: &str) -> Result<Option<Lease>, Error> {
        let query = sqlx::query("SELECT id, address, is_draining FROM instances WHERE id = $1");
        let row = query.bind(instance).fetch_optional(&self.database.readers);
        row.await?.as_ref().map(read).transpose()
    }

    /// The instance that holds a session, or works on a run or an analysis.
    pub async fn holder_of(&self, held: Held, id: &str) -> Result<Option<String>, Error> {
        let query = sqlx::query_scalar::<_, Option<String>>(match held {
            Held::Session => "SELECT instance FROM sessions WHERE id = $1",
            Held::Run => "SELECT instance FROM runs WHERE id = $1",
            Held::Analysis => "SELECT instance FROM analyses WHERE id = $1",
        });
        let row = query.bind(id).fetch_optional(&self.database.readers);
        Ok(row.await?.flatten())
    }
}

#[derive(Clone, Copy)]
pub enum Held {
    Session,
    Run,
    Analysis,
}

fn read(row: &sqlx::any::AnyRow) -> Result<Lease, Error> {
    Ok(Lease {
        instance: row.try_get("id")?,
        address: row.try_get("address")?,
        is_draining: row.count("is_draining")? > 0,
    })
}
