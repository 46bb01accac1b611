//! Direct access to a session's files, where its profile allows that.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use fumehood_engine::{EntryKind, Stat, Watcher, Workspace};
use fumehood_types::{Action, Timestamp, names};
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;
use utoipa::ToSchema;

use super::InSession;
use crate::{Download, Error, Share};

const MAX_LISTED: usize = 10_000;
const MAX_DEPTH: usize = 32;
const BUFFER_BYTES: usize = 256 * 1024;

#[derive(Serialize, ToSchema)]
pub struct WorkspaceEntry {
    /// Relative to `/workspace`.
    pub(crate) path: String,
    /// `file`, `folder`, `link` or `special`.
    pub(crate) kind: &'static str,
    pub(crate) size_bytes: u64,
    /// In octal, such as `644`.
    mode: String,
    modified_at: Timestamp,
    pub(crate) link_target: Option<String>,
}

impl From<Stat> for WorkspaceEntry {
    fn from(stat: Stat) -> Self {
        let kind = match stat.kind {
            EntryKind::File => "file",
            EntryKind::Folder => "folder",
            EntryKind::Link => "link",
            EntryKind::Special => "special",
        };
        let path = stat.path.to_string_lossy().into_owned();
        Self {
            path,
            kind,
            size_bytes: stat.size,
            mode: format!("{:o}", stat.mode),
            modified_at: stat.modified,
            link_target: stat.link_target,
        }
    }
}

pub struct WorkspaceAccess {
    session: InSession,
    files: Workspace,
}

impl InSession {
    pub async fn workspace(self) -> Result<WorkspaceAccess, Error> {
        if !self.profile()?.sessions.workspace_access {
            let reason = "this session's profile does not allow direct access to the workspace. Use the profile `agent`, or set sessions.workspace_access";
            return Err(Error::Forbidden(reason.into()));
        }
        Ok(WorkspaceAccess {
            files: self.open().await?.sandbox.workspace(),
            session: self,
        })
    }
}

impl WorkspaceAccess {
    pub async fn stat(&self, path: &str) -> Result<WorkspaceEntry, Error> {
        self.on(path, Workspace::stat).await.map(Into::into)
    }

    /// The entries, and whether there were too many to give all.
    pub async fn list(
        &self,
        path: &str,
        is_recursive: bool,
    ) -> Result<(Vec<WorkspaceEntry>, bool), Error> {
        let depth = if is_recursive { MAX_DEPTH } else { 1 };
        let (entries, has_more) = self
            .on(path, move |files, path| files.list(path, depth, MAX_LISTED))
            .await?;
        Ok((entries.into_iter().map(Into::into).collect(), has_more))
    }

    /// Nothing has checked these bytes, so they are given no type.
    pub async fn read(&self, path: &str) -> Result<Download, Error> {
        let (file, size_bytes) = self.on(path, Workspace::read).await?;
        self.record(Action::WorkspaceRead, &[path]).await?;
        let content = ReaderStream::with_capacity(
            tokio::fs::File::from_std(file).take(size_bytes),
            BUFFER_BYTES,
        )
        .boxed();
        Ok(Download {
            name: names::display_name(path),
            media_type: "application/octet-stream".to_owned(),
            is_previewable: false,
            size_bytes,
            content,
        })
    }

    /// Replaces the file only once all of it has arrived.
    pub async fn write(
        &self,
        path: &str,
        content: impl Stream<Item = Result<Bytes, Error>>,
    ) -> Result<WorkspaceEntry, Error> {
        let _counted = self
            .session
            .service
            .allowances
            .uploads
            .take(&self.session.owner.tenant)?;
        self.session.note_unseen_code();
        let (draft, file) = self.on(path, Workspace::draft).await?;
        let mut file =
            tokio::io::BufWriter::with_capacity(BUFFER_BYTES, tokio::fs::File::from_std(file));
        let (mut content, mut room) = (std::pin::pin!(content), draft.room);
        while let Some(chunk) = content.next().await.transpose()? {
            room = room
                .checked_sub(chunk.len() as u64)
                .ok_or_else(|| explain(path, ErrorKind::QuotaExceeded.into()))?;
            file.write_all(&chunk)
                .await
                .map_err(|error| explain(path, error))?;
        }
        file.flush().await.map_err(|error| explain(path, error))?;
        if self.session.service.settings.storage.fsync {
            file.get_ref().sync_all().await?;
        }
        self.record(Action::WorkspaceWritten, &[path]).await?;
        self.on(path, |_, _| draft.commit()).await.map(Into::into)
    }

    pub async fn create_folder(&self, path: &str) -> Result<WorkspaceEntry, Error> {
        let folder = self.on(path, Workspace::create_folder).await?;
        self.record(Action::WorkspaceWritten, &[path])
            .await
            .map(|()| folder.into())
    }

    pub async fn rename(
        &self,
        from: &str,
        to: &str,
        overwrite: bool,
    ) -> Result<WorkspaceEntry, Error> {
        let target = parse(to)?;
        let moved = self
            .on(from, move |files, source| {
                files.rename(source, &target, overwrite)
            })
            .await?;
        self.record(Action::WorkspaceMoved, &[from, to])
            .await
            .map(|()| moved.into())
    }

    pub async fn delete(&self, path: &str) -> Result<(), Error> {
        self.on(path, Workspace::delete).await?;
        self.record(Action::WorkspaceDeleted, &[path]).await
    }

    pub async fn watch(&self, path: &str, is_recursive: bool) -> Result<(Watcher, Share), Error> {
        let share = self
            .session
            .service
            .allowances
            .watches
            .take(&self.session.owner.tenant)?;
        Ok((
            self.on(path, move |files, path| files.watch(path, is_recursive))
                .await?,
            share,
        ))
    }

    async fn on<T: Send + 'static>(
        &self,
        path: &str,
        action: impl FnOnce(&Workspace, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let (files, parsed) = (self.files.clone(), parse(path)?);
        tokio::task::spawn_blocking(move || action(&files, &parsed))
            .await
            .map_err(io::Error::from)?
            .map_err(|error| explain(path, error))
    }

    async fn record(&self, action: Action, paths: &[&str]) -> Result<(), Error> {
        let mut entry = self.session.entry(action);
        entry.details.paths = Some(paths.iter().map(|path| (*path).to_owned()).collect());
        Ok(self.session.service.store.add_audit_entry(&entry).await?)
    }
}

fn parse(path: &str) -> Result<PathBuf, Error> {
    Workspace::parse_path(path).map_err(|error| explain(path, error))
}

/// The code arranges these files, so whatever goes wrong with one is the request's to mend.
#[expect(clippy::needless_pass_by_value, reason = "it is called from map_err")]
fn explain(path: &str, error: io::Error) -> Error {
    const TOO_MANY_OPEN_FILES: i32 = 24;
    let path: String = path.chars().take(300).collect();
    match error.kind() {
        ErrorKind::NotFound => Error::NotFound(format!("the workspace has no {path:?}")),
        ErrorKind::CrossesDevices => Error::Forbidden(format!(
            "{path:?} leads out of the workspace. A path cannot hold `..`, or pass through a link that is absolute or points outside"
        )),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            Error::Forbidden(format!("{path:?} cannot be used that way: {error}"))
        }
        ErrorKind::ResourceBusy => {
            Error::Conflict(format!("{path:?} is a mount, and stays where it is"))
        }
        ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => {
            Error::Conflict(format!("something is in the way of {path:?}: {error}"))
        }
        ErrorKind::QuotaExceeded => Error::OverQuota(format!(
            "{path:?} does not fit within the workspace's limit (workspace_mib). Delete some files"
        )),
        ErrorKind::StorageFull => Error::DiskFull,
        _ if error.raw_os_error() == Some(TOO_MANY_OPEN_FILES) => {
            Error::Busy("the server has too many watches or files open".into())
        }
        _ => Error::Invalid(format!("{path:?} cannot be used that way: {error}")),
    }
}
