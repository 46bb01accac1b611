//! Connecting to PostgreSQL.

use std::sync::OnceLock;

use fumehood_types::{Message, msg};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::MigrateError;
use sqlx::{AnyConnection, Connection};

use crate::database::{Database, Kind, MIGRATOR, OUTAGE_TIMEOUT};
use crate::{Error, SharedStorage};

/// The first frees the locks of a replica that stalls. What is acknowledged must be on disk.
const SESSION: &str = "SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '20s';
    SET default_transaction_isolation = 'read committed'; SET application_name = 'fumehood';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

impl Database {
    pub async fn open_postgres(settings: &SharedStorage) -> Result<Self, Error> {
        sqlx::any::install_default_drivers();
        let url = &settings.database_url;
        migrate(url).await?;
        let pool = |connections| {
            AnyPoolOptions::new()
                .max_connections(connections)
                .acquire_timeout(OUTAGE_TIMEOUT)
                .after_connect(|connection, _| {
                    Box::pin(
                        async move { sqlx::raw_sql(SESSION).execute(connection).await.map(drop) },
                    )
                })
                .connect_lazy(url)
        };
        Ok(Self {
            readers: pool(settings.database_connections)?,
            kind: Kind::Postgres {
                leases: pool(1)?,
                holder: OnceLock::new(),
            },
        })
    }
}

/// On a connection of its own, since a pool would answer a wrong address only with a time-out.
async fn migrate(url: &str) -> Result<(), Error> {
    let unusable =
        |cause: Message| Error::unusable(msg!("store-database"), cause, msg!("store-check-url"));
    let connected = tokio::time::timeout(OUTAGE_TIMEOUT, AnyConnection::connect(url)).await;
    let mut connection = connected
        .map_err(|_| unusable(msg!("store-no-answer")))?
        .map_err(|error| unusable(error.to_string().into()))?;
    let encoding: String = sqlx::query_scalar("SELECT current_setting('server_encoding')")
        .fetch_one(&mut connection)
        .await?;
    if encoding != "UTF8" {
        return Err(Error::unusable(
            msg!("store-database"),
            msg!("store-encoding", encoding),
            msg!("store-use-utf8"),
        ));
    }
    match MIGRATOR.run(&mut connection).await {
        Err(MigrateError::VersionMissing(_)) => Err(Error::unusable(
            msg!("store-database"),
            msg!("store-newer-database"),
            msg!("store-upgrade"),
        )),
        migrated => Ok(migrated?),
    }?;
    Ok(connection.close().await?)
}
