//! Moves a run's files between the caller's disk and the service.

use std::path::Path;

use anyhow::{Context, ensure};
use fumehood_service::{BlobKind, Caller, Service, UploadOptions};
use fumehood_types::{Artifact, Handling, RunResult, msg};
use futures_util::TryStreamExt;
use tokio_util::io::{ReaderStream, StreamReader};

use crate::terminal::plain;

pub struct LocalInput {
    name: String,
    file: std::fs::File,
}

pub fn open_input(path: &Path) -> anyhow::Result<LocalInput> {
    ensure!(!path.is_dir(), msg!("cli-input-is-folder", path));
    let file = std::fs::File::open(path).with_context(|| msg!("cli-input-unreadable", path))?;
    Ok(LocalInput {
        name: path.to_string_lossy().into_owned(),
        file,
    })
}

/// Returns the files' ids.
pub async fn upload_all(
    service: &Service,
    inputs: Vec<LocalInput>,
    conversation: Option<&str>,
) -> anyhow::Result<Vec<String>> {
    let caller = Caller::command_line();
    let mut ids = Vec::new();
    for LocalInput { name, file } in inputs {
        let content =
            ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 18).err_into();
        let options = UploadOptions {
            name: name.clone(),
            conversation: conversation.map(str::to_owned),
            ..UploadOptions::default()
        };
        let upload = async {
            service
                .files
                .keep_upload(
                    &caller,
                    service.files.receive(&caller, content).await?,
                    options,
                )
                .await
        };
        ids.push(
            upload
                .await
                .map_err(plain)
                .with_context(|| msg!("cli-input-refused", name))?
                .id
                .to_string(),
        );
    }
    Ok(ids)
}

/// The caller has the originals, so copies would only use up the quota.
pub async fn delete_all(service: &Service, ids: &[String]) {
    for id in ids {
        // One that cannot be deleted now expires later.
        let _ = service
            .lifecycle
            .delete_file(&Caller::command_line(), None, id)
            .await;
    }
}

pub async fn release_held(service: &Service, result: &mut RunResult) -> anyhow::Result<()> {
    for artifact in result
        .artifacts
        .iter_mut()
        .filter(|artifact| artifact.handling == Handling::Review)
    {
        artifact.handling = service
            .files
            .release(&Caller::command_line(), None, artifact.id.as_str())
            .await
            .map_err(plain)?
            .handling;
    }
    Ok(())
}

/// Saves every artifact that is not held.
pub async fn save_artifacts(
    service: &Service,
    artifacts: &[Artifact],
    kind: BlobKind,
    folder: &Path,
) -> anyhow::Result<()> {
    for artifact in artifacts
        .iter()
        .filter(|artifact| artifact.handling != Handling::Review)
    {
        let path = folder.join(&artifact.path);
        let download = service
            .files
            .download(&Caller::command_line(), None, artifact.id.as_str(), kind)
            .await
            .map_err(plain)?;
        let save = async {
            tokio::fs::create_dir_all(path.parent().unwrap_or(folder)).await?;
            tokio::io::copy(
                &mut StreamReader::new(download.content),
                &mut tokio::fs::File::create(&path).await?,
            )
            .await
        };
        save.await.with_context(|| msg!("cli-cannot-save", path))?;
    }
    Ok(())
}
