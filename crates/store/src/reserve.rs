//! Deleting starts with a write to the database. So a little space is set aside, without which
//! a disk that Fumehood had filled could not be emptied through it.

use std::path::PathBuf;

use crate::{Error, Store};

const RESERVE_BYTES: usize = 512 * 1024;

pub(crate) struct Reserve(pub PathBuf);

impl Store {
    /// Tries once more, with the reserve given up, if the disk is full.
    pub(crate) async fn with_reserve<T, F: Future<Output = Result<T, Error>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, Error> {
        match attempt().await {
            Err(Error::Full) => {
                let _ = tokio::fs::remove_file(&self.reserve.0).await;
                // The log's own blocks can be used again once it is folded into the database.
                let _ = sqlx::raw_sql("PRAGMA wal_checkpoint(RESTART)")
                    .execute(&self.database.writer)
                    .await;
                attempt().await
            }
            other => other,
        }
    }

    /// Does nothing while there is no room for it.
    pub async fn restore_reserve(&self) {
        let path = &self.reserve.0;
        if !path.exists()
            && tokio::fs::write(path, vec![1; RESERVE_BYTES])
                .await
                .is_err()
        {
            let _ = tokio::fs::remove_file(path).await;
        }
    }
}
