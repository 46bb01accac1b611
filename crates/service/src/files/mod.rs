//! Stored files: finding, reading, keeping, releasing and deleting them.

mod inputs;
mod links;
mod staging;
mod upload;

use std::sync::Arc;

use fumehood_store::{BlobKind, BlobStream, FileFilter, Paging, Scope, Store};
use fumehood_types::{
    Action, ApprovalStatus, FileId, Handling, Owner, Page, Role, StoredFile, err, msg,
};

pub(crate) use self::inputs::name_in_sandbox;
pub use self::links::Link;
pub(crate) use self::staging::Staged;
pub use self::upload::{Received, UploadOptions};
use crate::access::Access;
use crate::allowance::Allowances;
use crate::approvals::Approvals;
use crate::cluster::Cluster;
use crate::{Caller, Error, Metrics, ServiceSettings};

pub struct Files {
    pub(crate) store: Arc<Store>,
    pub(crate) settings: Arc<ServiceSettings>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) allowances: Arc<Allowances>,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) access: Arc<Access>,
    pub(crate) approvals: Arc<Approvals>,
    pub(crate) staging: staging::Staging,
}

pub struct Download {
    pub name: String,
    pub media_type: String,
    /// Whether it was checked and found fit to show in a page.
    pub is_previewable: bool,
    pub size_bytes: u64,
    pub content: BlobStream,
}

/// The same for a file that never was and for another owner's.
fn missing(id: &str) -> Error {
    Error::NotFound(msg!("file-missing", id))
}

pub(crate) fn refuse_if_held(file: &StoredFile) -> Result<(), Error> {
    if file.handling != Handling::Review {
        return Ok(());
    }
    let reason = file.review_reason().unwrap_or_else(|| "".into());
    err!(Held, "file-held", file.name, reason)
}

impl Files {
    pub async fn get(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<StoredFile, Error> {
        self.owned_file(&caller.act_for(user)?, id).await
    }

    /// The newest of that name in a conversation.
    pub async fn named(
        &self,
        caller: &Caller,
        user: Option<&str>,
        conversation: &str,
        name: &str,
    ) -> Result<Option<StoredFile>, Error> {
        let owner = caller.act_for(user)?;
        Ok(self.store.file_named(&owner, conversation, name).await?)
    }

    async fn owned_file(&self, owner: &Owner, id: &str) -> Result<StoredFile, Error> {
        self.find_file(id, |file| file.owner == *owner).await
    }

    /// A reviewer acts for the whole tenant, unless the request names a user, but sees only what
    /// is or was held.
    async fn reviewable_file(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<StoredFile, Error> {
        let user = caller.oversee(Role::Approve, user)?;
        let is_in_scope =
            |owner: &Owner| owner.tenant == caller.tenant && (user.is_none() || owner.user == user);
        self.find_file(id, |file| {
            is_in_scope(&file.owner) && file.review_reason.is_some()
        })
        .await
    }

    async fn find_file(
        &self,
        id: &str,
        is_visible: impl FnOnce(&StoredFile) -> bool,
    ) -> Result<StoredFile, Error> {
        let parsed = FileId::parse(id).ok_or_else(|| missing(id))?;
        self.store
            .file(&parsed)
            .await?
            .filter(is_visible)
            .ok_or_else(|| missing(id))
    }

    pub async fn list(
        &self,
        caller: &Caller,
        user: Option<&str>,
        filter: &FileFilter,
        paging: &Paging,
    ) -> Result<Page<StoredFile>, Error> {
        Ok(self
            .store
            .files(Scope::Owner(&caller.act_for(user)?), filter, paging)
            .await?)
    }

    pub async fn held(
        &self,
        caller: &Caller,
        user: Option<&str>,
        filter: &FileFilter,
        paging: &Paging,
    ) -> Result<Page<StoredFile>, Error> {
        let user = caller.oversee(Role::Approve, user)?;
        Ok(self
            .store
            .files(
                Scope::Held {
                    tenant: &caller.tenant,
                    user: user.as_deref(),
                },
                filter,
                paging,
            )
            .await?)
    }

    pub async fn download(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
        kind: BlobKind,
    ) -> Result<Download, Error> {
        let file = self.get(caller, user, id).await?;
        check_downloadable(&file, kind)?;
        self.open(file, kind).await
    }

    /// The bytes of a held file, for the person who decides on it.
    pub async fn review(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<Download, Error> {
        let file = self.reviewable_file(caller, user, id).await?;
        self.store
            .add_audit_entry(&caller.file_entry(Action::FileReviewed, &file))
            .await?;
        let download = self.open(file, BlobKind::Content).await?;
        Ok(Download {
            media_type: "application/octet-stream".to_owned(),
            ..download
        })
    }

    async fn open(&self, file: StoredFile, kind: BlobKind) -> Result<Download, Error> {
        let kind = match kind {
            BlobKind::Original => BlobKind::original_of(&file),
            other => other,
        };
        let (size_bytes, content) = self.store.read_blob(&file.id, kind).await?;
        let (name, media_type) = match kind {
            BlobKind::Thumbnail if file.media_type != "image/svg+xml" => {
                ("thumbnail.png".to_owned(), "image/png".to_owned())
            }
            // It may hold the scripts or formulas that the check took out.
            BlobKind::Original => (file.name, "application/octet-stream".to_owned()),
            _ => (file.name, file.media_type),
        };
        Ok(Download {
            name,
            media_type,
            is_previewable: file.handling == Handling::Preview && kind != BlobKind::Original,
            size_bytes,
            content,
        })
    }

    pub async fn release(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<StoredFile, Error> {
        let file = StoredFile {
            handling: Handling::Download,
            ..self.reviewable_file(caller, user, id).await?
        };
        self.store
            .release_file(&file.id, &caller.file_entry(Action::FileReleased, &file))
            .await?;
        self.approvals
            .stop_asking_about(caller, &file, ApprovalStatus::Approved)
            .await?;
        Ok(file)
    }

    /// Keeps a file until it is deleted.
    pub async fn accept(
        &self,
        caller: &Caller,
        user: Option<&str>,
        id: &str,
    ) -> Result<StoredFile, Error> {
        let file = self.get(caller, user, id).await?;
        self.store
            .accept_file(&file.id, &caller.file_entry(Action::FileAccepted, &file))
            .await?;
        // Read again, so that a file that expired meanwhile is not reported as kept.
        self.get(caller, user, id).await
    }

    /// Sessions must let go of it before and after.
    pub(crate) async fn delete(&self, caller: &Caller, file: &StoredFile) -> Result<(), Error> {
        let entry = caller.file_entry(Action::FileDeleted, file);
        self.store.delete_file(&file.id, &entry).await?;
        self.approvals
            .stop_asking_about(caller, file, ApprovalStatus::Cancelled)
            .await?;
        self.cluster.evict(&file.id);
        Ok(())
    }
}

fn check_downloadable(file: &StoredFile, kind: BlobKind) -> Result<(), Error> {
    refuse_if_held(file)?;
    if kind == BlobKind::Thumbnail && !file.has_thumbnail {
        return err!(NotFound, "file-no-thumbnail", file.name);
    }
    Ok(())
}
