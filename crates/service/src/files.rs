//! Uploads and downloads.

use std::path::PathBuf;

use bytes::Bytes;
use fumehood_store::FileRecord;
use fumehood_types::{FileId, MIB, names};
use futures_util::{Stream, StreamExt};
use tokio::io::AsyncWriteExt;

use crate::{Error, Service};

const MAX_UPLOAD_MIB: u64 = 1024;

/// A file on its way into the store, removed if it does not get there.
struct Incoming(PathBuf);

impl Drop for Incoming {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

impl Service {
    pub async fn upload(
        &self,
        name: &str,
        content: impl Stream<Item = Result<Bytes, Error>>,
    ) -> Result<FileRecord, Error> {
        let id = FileId::generate();
        let incoming = Incoming(self.host.scratch().join(id.as_str()));
        let mut file = tokio::fs::File::create(&incoming.0).await?;
        let mut content = std::pin::pin!(content);
        let mut size_bytes = 0;
        while let Some(chunk) = content.next().await.transpose()? {
            size_bytes += chunk.len() as u64;
            if size_bytes > MAX_UPLOAD_MIB * MIB {
                return Err(Error::TooLarge(format!(
                    "the file is larger than the limit of {MAX_UPLOAD_MIB} MiB"
                )));
            }
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        let name = names::display_name(name);
        let media_type = mime_guess::from_path(&name)
            .first_or_octet_stream()
            .to_string();
        let record = FileRecord {
            id,
            name,
            media_type,
            size_bytes,
        };
        self.store.add_file(&record, &incoming.0).await?;
        Ok(record)
    }

    pub async fn download(&self, id: &str) -> Result<(FileRecord, tokio::fs::File), Error> {
        let record = self.file(id).await?;
        let content = tokio::fs::File::open(self.store.path_of(&record.id)).await?;
        Ok((record, content))
    }

    pub(crate) async fn file(&self, id: &str) -> Result<FileRecord, Error> {
        let missing = || {
            Error::NotFound(format!(
                "there is no file {id:?}. Upload it, and use the id in the reply"
            ))
        };
        self.store
            .file(&FileId::parse(id).ok_or_else(missing)?)
            .await?
            .ok_or_else(missing)
    }
}
