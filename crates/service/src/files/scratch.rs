//! A file on its way into the store, and what happens to it if it never arrives.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use fumehood_store::NewFile;
use fumehood_types::{FileId, random_token};

use crate::{Error, Service};

/// Removed when dropped, unless the store has taken it.
pub(crate) struct ScratchFile(PathBuf);

impl ScratchFile {
    pub fn create(folder: &Path) -> io::Result<(Self, File)> {
        let path = folder.join(random_token(16));
        let file = File::create_new(&path)?;
        Ok((Self(path), file))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Shields a staged file from sweeps. Once this is dropped, the file is either published or swept.
pub(crate) struct Staged<'a> {
    service: &'a Service,
    id: FileId,
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        self.service.staging.lock().remove(&self.id);
    }
}

impl Service {
    pub(crate) async fn stage(&self, file: &NewFile<'_>) -> Result<Staged<'_>, Error> {
        self.staging.lock().insert(file.record.id.clone());
        let staged = Staged {
            service: self,
            id: file.record.id.clone(),
        };
        self.store
            .stage_file(file, self.settings.storage.quota(), self.host.instance())
            .await?;
        Ok(staged)
    }
}
