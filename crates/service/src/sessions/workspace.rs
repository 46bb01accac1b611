//! Direct access to a session's files, where its profile allows that.

pub(super) mod attributes;

use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use fumehood_engine::{EntryKind, Session, Stat, Watcher, Workspace};
use fumehood_types::{Action, Timestamp, err, msg, names};
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::io::ReaderStream;
use utoipa::ToSchema;
use utoipa::openapi::schema::{Object, ObjectBuilder, Type};

use super::places::{Place, Places};
use crate::{Download, Error, InSession, Share};

const MAX_LISTED: usize = 10_000;
const MAX_DEPTH: usize = 32;
const BUFFER_BYTES: usize = 256 * 1024;

#[derive(Serialize, ToSchema)]
pub struct WorkspaceEntry {
    /// Relative to `/workspace`.
    pub path: String,
    #[schema(schema_with = entry_kinds)]
    pub kind: &'static str,
    pub size_bytes: u64,
    /// In octal, such as `644`.
    #[serde(serialize_with = "in_octal")]
    #[schema(value_type = String)]
    pub mode: u32,
    pub modified_at: Timestamp,
    #[schema(required)]
    pub link_target: Option<String>,
}

fn entry_kinds() -> Object {
    ObjectBuilder::new()
        .schema_type(Type::String)
        .enum_values(Some(["file", "folder", "link", "special"]))
        .build()
}

#[expect(
    clippy::trivially_copy_pass_by_ref,
    reason = "serde passes a reference"
)]
fn in_octal<S: serde::Serializer>(mode: &u32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{mode:o}"))
}

impl WorkspaceEntry {
    fn new(prefix: &Path, stat: Stat) -> Self {
        let kind = match stat.kind {
            EntryKind::File => "file",
            EntryKind::Folder => "folder",
            EntryKind::Link => "link",
            EntryKind::Special => "special",
        };
        let path: PathBuf = prefix.iter().chain(&stat.path).collect();
        Self {
            path: path.to_string_lossy().into_owned(),
            kind,
            size_bytes: stat.size,
            mode: stat.mode,
            modified_at: stat.modified,
            link_target: stat.link_target,
        }
    }
}

pub struct WorkspaceAccess {
    session: InSession,
    places: Places,
}

impl InSession {
    pub async fn workspace(self) -> Result<WorkspaceAccess, Error> {
        self.access(|sandbox| Places::Workspace(sandbox.workspace()))
            .await
    }

    /// Also reaches `/tmp`, starts from the session's home, and reports absolute paths.
    pub async fn files(self) -> Result<WorkspaceAccess, Error> {
        let info = self.info();
        self.access(|sandbox| Places::writable_in(sandbox, info.home()))
            .await
    }

    async fn access(
        self,
        places: impl FnOnce(&Session) -> Places,
    ) -> Result<WorkspaceAccess, Error> {
        if !self.profile()?.sessions.workspace_access {
            return err!(Forbidden, "session-no-workspace-access");
        }
        Ok(WorkspaceAccess {
            places: places(&self.open().await?.sandbox),
            session: self,
        })
    }
}

impl WorkspaceAccess {
    pub async fn stat(&self, path: &str) -> Result<WorkspaceEntry, Error> {
        self.describing(path, Workspace::stat).await
    }

    /// The entries, and whether there were too many to give all.
    pub async fn list(
        &self,
        path: &str,
        is_recursive: bool,
    ) -> Result<(Vec<WorkspaceEntry>, bool), Error> {
        self.list_levels(path, if is_recursive { MAX_DEPTH } else { 1 })
            .await
    }

    pub async fn list_levels(
        &self,
        path: &str,
        depth: usize,
    ) -> Result<(Vec<WorkspaceEntry>, bool), Error> {
        let prefix = self.find(path)?.prefix;
        let (entries, has_more) = self
            .on(path, move |files, path| {
                files.list(path, depth.min(MAX_DEPTH), MAX_LISTED)
            })
            .await?;
        let entries = entries
            .into_iter()
            .map(|stat| WorkspaceEntry::new(&prefix, stat));
        Ok((entries.collect(), has_more))
    }

    /// Nothing has checked these bytes, so they are given no type.
    pub async fn read(&self, path: &str) -> Result<Download, Error> {
        self.read_part(path, |size| 0..size).await
    }

    /// `choose` is given the file's size.
    pub async fn read_part(
        &self,
        path: &str,
        choose: impl FnOnce(u64) -> Range<u64>,
    ) -> Result<Download, Error> {
        let (mut file, whole_bytes) = self.on(path, Workspace::read).await?;
        let part = choose(whole_bytes);
        let size_bytes = part.end.min(whole_bytes).saturating_sub(part.start);
        file.seek(SeekFrom::Start(part.start.min(whole_bytes)))?;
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
            .sessions
            .allowances
            .uploads
            .take(&self.session.owner.tenant)?;
        self.session.shared.note_unseen_code();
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
        // Or a power cut could leave an empty file in place of the old one.
        if self.session.sessions.cluster.syncs_workspaces() {
            file.get_ref().sync_all().await?;
        }
        self.record(Action::WorkspaceWritten, &[path]).await?;
        let written = self.describing(path, |_, _| draft.commit()).await?;
        self.save().await.map(|()| written)
    }

    pub async fn create_folder(&self, path: &str) -> Result<WorkspaceEntry, Error> {
        let folder = self.describing(path, Workspace::create_folder).await?;
        self.settle(Action::WorkspaceWritten, &[path])
            .await
            .map(|()| folder)
    }

    pub async fn set_mode(&self, path: &str, mode: u32) -> Result<(), Error> {
        self.on(path, move |files, path| files.set_mode(path, mode))
            .await?;
        self.settle(Action::WorkspaceWritten, &[path]).await
    }

    pub async fn rename(
        &self,
        from: &str,
        to: &str,
        overwrite: bool,
    ) -> Result<WorkspaceEntry, Error> {
        let Place {
            files: into,
            prefix,
            path: target,
        } = self.find(to)?;
        let moved = self
            .on(from, move |files, source| {
                files.rename(source, (&into, &target), overwrite)
            })
            .await?;
        self.settle(Action::WorkspaceMoved, &[from, to])
            .await
            .map(|()| WorkspaceEntry::new(&prefix, moved))
    }

    pub async fn delete(&self, path: &str) -> Result<(), Error> {
        self.on(path, Workspace::delete).await?;
        self.settle(Action::WorkspaceDeleted, &[path]).await
    }

    pub async fn watch(&self, path: &str, is_recursive: bool) -> Result<(Watcher, Share), Error> {
        let share = self
            .session
            .sessions
            .allowances
            .watches
            .take(&self.session.owner.tenant)?;
        Ok((
            self.on(path, move |files, path| files.watch(path, is_recursive))
                .await?,
            share,
        ))
    }

    /// What the paths of a watch's changes begin with, if it is set on this one.
    pub fn watched_as(&self, path: &str) -> Result<PathBuf, Error> {
        Ok(self.find(path)?.path)
    }

    fn find(&self, path: &str) -> Result<Place, Error> {
        self.places.find(path).map_err(|error| explain(path, error))
    }

    async fn describing(
        &self,
        path: &str,
        action: impl FnOnce(&Workspace, &Path) -> io::Result<Stat> + Send + 'static,
    ) -> Result<WorkspaceEntry, Error> {
        let prefix = self.find(path)?.prefix;
        Ok(WorkspaceEntry::new(&prefix, self.on(path, action).await?))
    }

    async fn on<T: Send + 'static>(
        &self,
        path: &str,
        action: impl FnOnce(&Workspace, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let place = self.find(path)?;
        crate::disk::blocking(move || action(&place.files, &place.path))
            .await
            .map_err(|error| explain(path, error))
    }

    async fn save(&self) -> Result<(), Error> {
        self.session.save().await?;
        // A change after the last save of a session that is leaving stays behind. It may also have
        // come before that save, so this is not `ShuttingDown`, on which clients repeat any request.
        self.session
            .require_staying()
            .map_err(|_| Error::Unavailable(msg!("session-moved-meanwhile")))
    }

    /// For a change that has been made.
    async fn settle(&self, action: Action, paths: &[&str]) -> Result<(), Error> {
        self.record(action, paths).await?;
        self.save().await
    }

    async fn record(&self, action: Action, paths: &[&str]) -> Result<(), Error> {
        let mut entry = self.session.entry(action);
        entry.details.paths = Some(paths.iter().map(|path| (*path).to_owned()).collect());
        Ok(self.session.sessions.store.add_audit_entry(&entry).await?)
    }
}

/// The code arranges these files, so whatever goes wrong with one is the request's to mend.
#[expect(clippy::needless_pass_by_value, reason = "it is called from map_err")]
fn explain(path: &str, error: io::Error) -> Error {
    const TOO_MANY_OPEN_FILES: i32 = 24;
    let path: String = path.chars().take(300).collect();
    match error.kind() {
        ErrorKind::NotFound => Error::NotFound(msg!("session-no-file", path)),
        ErrorKind::CrossesDevices => Error::Forbidden(msg!("session-path-escapes", path)),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            Error::Forbidden(msg!("session-path-refused", path, error))
        }
        ErrorKind::ResourceBusy => Error::Conflict(msg!("session-path-is-mount", path)),
        ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => {
            Error::Conflict(msg!("session-path-taken", path, error))
        }
        ErrorKind::QuotaExceeded => Error::OverQuota(msg!("session-path-over-quota", path)),
        ErrorKind::StorageFull => Error::DiskFull,
        _ if error.raw_os_error() == Some(TOO_MANY_OPEN_FILES) => {
            Error::Busy(msg!("session-too-many-open"))
        }
        _ => Error::Invalid(msg!("session-path-refused", path, error)),
    }
}
