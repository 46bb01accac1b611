//! Deleting starts with a write to the database. So a little space is set aside, without which
//! a disk that Fumehood had filled could not be emptied through it.

use std::path::PathBuf;

use crate::{Error, Store};

const RESERVE_BYTES: usize = 512 * 1024;

pub(crate) struct Reserve(pub Option<PathBuf>);

impl Store {
    /// Tries once more, with the reserve given up, if the disk is full.
    pub(crate) async fn with_reserve<T, F: Future<Output = Result<T, Error>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T, Error> {
        match (attempt().await, &self.reserve.0) {
            (Err(Error::Full), Some(path)) => {
                let _ = tokio::fs::remove_file(path).await;
                let _ = self.database.reuse_log().await;
                attempt().await
            }
            (outcome, _) => outcome,
        }
    }

    /// Does nothing while there is no room for it.
    pub async fn restore_reserve(&self) {
        if let Some(path) = &self.reserve.0
            && !path.exists()
            && tokio::fs::write(path, vec![1; RESERVE_BYTES])
                .await
                .is_err()
        {
            let _ = tokio::fs::remove_file(path).await;
        }
    }
}
