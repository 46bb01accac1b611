//! A file on its way into the store, and what happens to it if it never arrives.

use std::collections::HashSet;
use std::sync::Arc;

use fumehood_store::NewFile;
use fumehood_types::FileId;
use parking_lot::Mutex;

use super::Files;
use crate::Error;

/// The files that this instance has staged and still means to publish.
#[derive(Clone, Default)]
pub(crate) struct Staging(Arc<Mutex<HashSet<FileId>>>);

/// Shields a staged file from sweeps. Once this is dropped, the file is either published or swept.
pub(crate) struct Staged {
    staging: Staging,
    id: FileId,
}

impl Drop for Staged {
    fn drop(&mut self) {
        self.staging.0.lock().remove(&self.id);
    }
}

impl Files {
    pub(crate) async fn stage(&self, file: &NewFile<'_>) -> Result<Staged, Error> {
        self.staging.0.lock().insert(file.record.id.clone());
        let staged = Staged {
            staging: self.staging.clone(),
            id: file.record.id.clone(),
        };
        self.store
            .stage_file(file, self.settings.storage.quota(), self.cluster.instance())
            .await?;
        Ok(staged)
    }

    pub(crate) async fn purge_unsettled(&self) -> Result<(), Error> {
        for (id, instance) in self.store.pending_files().await? {
            if self
                .cluster
                .is_abandoned(&instance, || self.staging.0.lock().contains(&id))
                .await?
            {
                self.store.abandon_file(&id).await?;
            }
        }
        Ok(self.store.purge_removed_files().await?)
    }
}
