//! Connecting to PostgreSQL.

use std::sync::OnceLock;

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
    let unusable = |cause: &dyn std::fmt::Display| Error::Unusable {
        what: "the database",
        cause: cause.to_string(),
        fix: "Check storage.database_url",
    };
    let connected = tokio::time::timeout(OUTAGE_TIMEOUT, AnyConnection::connect(url)).await;
    let mut connection = connected
        .map_err(|_| unusable(&"it did not answer"))?
        .map_err(|error| unusable(&error))?;
    let encoding: String = sqlx::query_scalar("SELECT current_setting('server_encoding')")
        .fetch_one(&mut connection)
        .await?;
    if encoding != "UTF8" {
        return Err(Error::Unusable {
            what: "the database",
            cause: format!("its encoding is {encoding}"),
            fix: "Create it with ENCODING 'UTF8'",
        });
    }
    match MIGRATOR.run(&mut connection).await {
        Err(MigrateError::VersionMissing(_)) => Err(Error::Unusable {
            what: "the database",
            cause: "a newer release of Fumehood wrote it, and it was left untouched".to_owned(),
            fix: "Upgrade Fumehood",
        }),
        migrated => Ok(migrated?),
    }?;
    Ok(connection.close().await?)
}
