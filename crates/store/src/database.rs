//! One way to read and write, whichever database is behind it.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{Any, AnyPool, AssertSqlSafe, SqlStr};

use crate::Error;
use crate::group_sync::GroupSync;

pub(crate) static MIGRATOR: LazyLock<Migrator> = LazyLock::new(|| {
    let files = include!(concat!(env!("OUT_DIR"), "/migrations.rs"));
    let migration = |(version, description, sql): (i64, &'static str, &'static str)| {
        let sql = SqlStr::from_static(sql);
        Migration::new(
            version,
            description.into(),
            MigrationType::Simple,
            sql,
            false,
        )
    };
    Migrator::with_migrations(files.map(migration).into())
});

pub(crate) type Transaction = sqlx::Transaction<'static, Any>;

pub(crate) type Query = sqlx::query::Query<'static, Any, AnyArguments>;

/// Long enough for PostgreSQL to restart.
pub(crate) const OUTAGE_TIMEOUT: Duration = Duration::from_secs(20);
const RETRY_EVERY: Duration = Duration::from_millis(200);

pub(crate) struct Database {
    pub readers: AnyPool,
    pub(crate) kind: Kind,
}

pub(crate) enum Kind {
    Sqlite {
        /// One connection: SQLite has one writer, and its own way of waiting is to sleep.
        writer: AnyPool,
        /// Of the write-ahead log. `None` if syncing is turned off.
        log: Option<Arc<GroupSync>>,
    },
    Postgres {
        /// A connection of its own, so that no load can delay a renewal.
        leases: AnyPool,
        /// The instance whose lease every write depends on.
        holder: OnceLock<String>,
    },
}

impl Database {
    pub fn is_shared(&self) -> bool {
        matches!(self.kind, Kind::Postgres { .. })
    }

    /// Every write goes through here, so none is made without the lease.
    pub async fn begin(&self) -> Result<Transaction, Error> {
        match &self.kind {
            // A later upgrade of the lock would fail, not wait, if another process held it.
            Kind::Sqlite { writer, .. } => Ok(writer.begin_with("BEGIN IMMEDIATE").await?),
            Kind::Postgres { holder, .. } => {
                let mut transaction = self.readers.begin().await?;
                if let Some(instance) = holder.get() {
                    crate::leases::hold(&mut transaction, instance).await?;
                }
                Ok(transaction)
            }
        }
    }

    /// Also waits for any other transaction that named the same `subject`. SQLite has only one
    /// at a time.
    pub async fn begin_on(&self, subject: &[&str]) -> Result<Transaction, Error> {
        let mut transaction = self.begin().await?;
        if self.is_shared() {
            sqlx::query("SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 0))")
                .bind(subject.join("/"))
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction)
    }

    /// Returns once all that has been committed is on the disk, as it always is in PostgreSQL.
    /// What nobody waits for gets there within a second.
    pub async fn sync(&self) -> Result<(), Error> {
        match &self.kind {
            Kind::Sqlite { log: Some(log), .. } => log.sync().await,
            _ => Ok(()),
        }
    }

    pub async fn commit_durably(&self, transaction: Transaction) -> Result<(), Error> {
        transaction.commit().await?;
        self.sync().await
    }

    /// Returns how many rows it changed.
    pub async fn execute(&self, query: Query) -> Result<u64, Error> {
        if let Kind::Sqlite { writer, .. } = &self.kind {
            return Ok(query.execute(writer).await?.rows_affected());
        }
        let mut transaction = self.begin().await?;
        let done = query.execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(done.rows_affected())
    }

    /// Runs statements that share their parameters as one transaction on `subject`, and returns
    /// their rows. A statement must always get the same number of parameters.
    pub async fn atomically(
        &self,
        subject: &[&str],
        statements: &[&str],
        bind: impl Fn(Query) -> Query,
    ) -> Result<Vec<AnyRow>, Error> {
        let prepare = |sql: String| bind(sqlx::query(AssertSqlSafe(sql)));
        if let Kind::Sqlite { writer, .. } = &self.kind {
            return crate::batch::run(writer, statements, prepare).await;
        }
        let mut transaction = self.begin_on(subject).await?;
        let mut rows = Vec::new();
        for statement in statements {
            let query = prepare((*statement).to_owned());
            rows.extend(query.fetch_all(&mut *transaction).await?);
        }
        transaction.commit().await?;
        Ok(rows)
    }

    pub async fn close(&self) {
        let (Kind::Sqlite { writer: other, .. } | Kind::Postgres { leases: other, .. }) =
            &self.kind;
        if let Err(error) = self.sync().await {
            tracing::error!(%error, "could not sync the database");
        }
        self.readers.close().await;
        other.close().await;
    }
}

/// For a write that may be repeated: tries again while the database is away.
pub(crate) async fn with_retries<T, F: Future<Output = Result<T, Error>>>(
    attempt: impl Fn() -> F,
) -> Result<T, Error> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(Error::Unavailable(_)) if started.elapsed() < OUTAGE_TIMEOUT => {
                tokio::time::sleep(RETRY_EVERY).await;
            }
            outcome => return outcome,
        }
    }
}
