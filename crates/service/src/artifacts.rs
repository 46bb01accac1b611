//! Stores what a run wrote.

use fumehood_engine::OutputFile;
use fumehood_types::{Artifact, Handling, names};
use futures_util::TryStreamExt;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::{Error, Service};

impl Service {
    pub(crate) async fn store_artifact(&self, output: OutputFile) -> Result<Artifact, Error> {
        let content = tokio::fs::File::from_std(output.file).take(output.size);
        let record = self
            .upload(
                &output.path,
                ReaderStream::with_capacity(content, 1 << 18).err_into(),
            )
            .await?;
        let handling = match names::extension(&output.path).as_str() {
            "png" | "jpg" | "jpeg" | "webp" | "txt" | "md" => Handling::Preview,
            "csv" | "json" | "xlsx" | "pdf" => Handling::Download,
            _ => Handling::Review,
        };
        Ok(Artifact {
            id: record.id,
            path: output.path,
            media_type: record.media_type,
            size_bytes: record.size_bytes,
            handling,
        })
    }
}
