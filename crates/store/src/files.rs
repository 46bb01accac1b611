//! Records of uploads and artifacts.

use std::path::Path;

use fumehood_types::{AuditEntry, FileId, Owner, Page, RunId, StoredFile, Timestamp, word};
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::database::Transaction;
use crate::paging::Listing;
use crate::row::{Columns, json_column, user_column};
use crate::{BlobKind, Error, Paging, Quota, Store, quota};

/// What even an empty file costs, so that a quota also bounds their number.
const MIN_CHARGE_BYTES: u64 = 4096;

pub struct NewFile<'a> {
    pub record: &'a StoredFile,
    /// Files in the data folder, which the store takes over.
    pub content: &'a Path,
    pub original: Option<&'a Path>,
    pub thumbnail: Option<&'a Path>,
    /// When the request that made it began.
    pub asked_at: Timestamp,
}

#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Owner(&'a Owner),
    /// The files of a tenant's users that await review.
    Held {
        tenant: &'a str,
        user: Option<&'a str>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct FileFilter {
    pub conversation: Option<String>,
    pub run_id: Option<String>,
}

impl Store {
    /// Stores a file without making it visible. `instance` is answerable for it until it is
    /// published, by [`Store::publish_upload`] or with its run's result.
    pub async fn stage_file(
        &self,
        file: &NewFile<'_>,
        quota: Quota,
        instance: &str,
    ) -> Result<(), Error> {
        let record = file.record;
        let thumbnail_bytes = file
            .thumbnail
            .map_or(Ok(0), |path| path.metadata().map(|found| found.len()))?;
        let original_bytes = record.original.as_ref().map_or(0, |it| it.size_bytes);
        let charged_bytes =
            (record.size_bytes + original_bytes + thumbnail_bytes).max(MIN_CHARGE_BYTES);
        let mut transaction = self.begin_on_quota(&record.owner.tenant).await?;
        self.require_not_erased(&mut transaction, &record.owner, file.asked_at)
            .await?;
        quota::charge(&mut transaction, &record.owner, charged_bytes, quota).await?;
        insert(&mut transaction, record, charged_bytes, instance).await?;
        transaction.commit().await?;
        // The row too, or a power cut could leave a blob that nothing names.
        tokio::try_join!(
            self.database.sync(),
            self.blobs.sync_source(Some(file.content)),
            self.blobs.sync_source(file.original),
            self.blobs.sync_source(file.thumbnail),
        )?;

        self.blobs
            .put(&record.id, BlobKind::Content, file.content)
            .await?;
        if let Some(original) = file.original {
            self.blobs
                .put(&record.id, BlobKind::Original, original)
                .await?;
        }
        if let Some(thumbnail) = file.thumbnail {
            self.blobs
                .put(&record.id, BlobKind::Thumbnail, thumbnail)
                .await?;
        }
        // An erasure may have removed the row, and looked for the blobs too early.
        let find = sqlx::query("SELECT id FROM files WHERE id = $1 AND state = 'pending'");
        let found = find
            .bind(record.id.as_str())
            .fetch_optional(&self.database.readers);
        if found.await?.is_none() {
            self.blobs.delete(&record.id).await?;
            self.blobs.sync_folder().await?;
            return Err(Error::Erased);
        }
        Ok(())
    }

    pub async fn publish_upload(&self, id: &FileId, entry: &AuditEntry) -> Result<(), Error> {
        self.blobs.sync_folder().await?;
        let is_published = self.try_change(PUBLISH, id.as_str(), entry).await?;
        is_published.then_some(()).ok_or(Error::Erased)
    }

    /// Keeps a file until it is deleted.
    pub async fn accept_file(&self, id: &FileId, entry: &AuditEntry) -> Result<(), Error> {
        self.change(
            "UPDATE files SET expires_at = NULL WHERE id = $1 AND expires_at IS NOT NULL",
            id.as_str(),
            entry,
        )
        .await
    }

    pub async fn release_file(&self, id: &FileId, entry: &AuditEntry) -> Result<(), Error> {
        self.change(
            "UPDATE files SET handling = 'download' WHERE id = $1 AND handling = 'review'",
            id.as_str(),
            entry,
        )
        .await
    }

    /// Whoever owns it. An expired file is gone at once, even before it is swept.
    pub async fn file(&self, id: &FileId) -> Result<Option<StoredFile>, Error> {
        let query = sqlx::query(
            "SELECT * FROM files WHERE id = $1 AND state = 'ready' AND COALESCE(expires_at, $2) >= $2",
        );
        let row = query
            .bind(id.as_str())
            .bind(Timestamp::now().micros())
            .fetch_optional(&self.database.readers)
            .await?;
        row.as_ref().map(read).transpose()
    }

    /// The conversation's newest file with this name or artifact path.
    pub async fn file_named(
        &self,
        owner: &Owner,
        conversation: &str,
        name: &str,
    ) -> Result<Option<StoredFile>, Error> {
        let query = sqlx::query(
            "SELECT * FROM files
             WHERE tenant = $1 AND user_id = $2 AND conversation = $3 AND (name = $4 OR path = $4)
                 AND state = 'ready' AND COALESCE(expires_at, $5) >= $5
             ORDER BY created_at DESC, id DESC LIMIT 1",
        );
        let query = query
            .bind(&owner.tenant)
            .bind(user_column(owner))
            .bind(conversation)
            .bind(name);
        let row = query
            .bind(Timestamp::now().micros())
            .fetch_optional(&self.database.readers)
            .await?;
        row.as_ref().map(read).transpose()
    }

    pub async fn files(
        &self,
        scope: Scope<'_>,
        filter: &FileFilter,
        paging: &Paging,
    ) -> Result<Page<StoredFile>, Error> {
        let listing = Listing::new("SELECT * FROM files WHERE state = 'ready'");
        let listing = match scope {
            Scope::Owner(owner) => listing.owned_by(owner),
            Scope::Held { tenant, user } => listing
                .when(true, "handling = 'review'")
                .text("tenant =", Some(tenant))
                .text("user_id =", user),
        };
        listing
            .number(
                "COALESCE(expires_at, 9223372036854775807) >=",
                Some(Timestamp::now().micros()),
            )
            .text("conversation =", filter.conversation.as_ref())
            .text("run_id =", filter.run_id.as_ref())
            .fetch(&self.database.readers, paging, read)
            .await
    }
}

const PUBLISH: &str = "UPDATE files SET state = 'ready' WHERE id = $1 AND state = 'pending'";

async fn insert(
    transaction: &mut Transaction,
    file: &StoredFile,
    charged_bytes: u64,
    instance: &str,
) -> Result<(), Error> {
    sqlx::query(
        "INSERT INTO files (id, state, instance, tenant, user_id, conversation, kind, name, media_type,
             size_bytes, charged_bytes, sha256, run_id, path, handling, review_reason, summary,
             has_thumbnail, created_at, expires_at, original, review_reason_ref)
         VALUES ($1, 'pending', $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16,
             $17, $18, $19, $20, $21)",
    )
    .bind(file.id.as_str())
    .bind(instance)
    .bind(&file.owner.tenant)
    .bind(user_column(&file.owner))
    .bind(file.conversation.as_deref())
    .bind(word(&file.kind))
    .bind(&file.name)
    .bind(&file.media_type)
    .bind(file.size_bytes.cast_signed())
    .bind(charged_bytes.cast_signed())
    .bind(&file.sha256)
    .bind(file.run_id.as_ref().map(RunId::as_str))
    .bind(file.path.as_deref())
    .bind(word(&file.handling))
    .bind(file.review_reason.as_deref())
    .bind(json_column(file.summary.as_ref())?)
    .bind(i64::from(file.has_thumbnail))
    .bind(file.created_at.micros())
    .bind(file.expires_at.map(Timestamp::micros))
    .bind(json_column(file.original.as_ref())?)
    .bind(json_column(file.review_reason_ref.as_ref())?)
    .execute(&mut **transaction)
    .await?;
    Ok(())
}

fn read(row: &AnyRow) -> Result<StoredFile, Error> {
    Ok(StoredFile {
        id: row.word("id")?,
        kind: row.word("kind")?,
        name: row.try_get("name")?,
        media_type: row.try_get("media_type")?,
        size_bytes: row.count("size_bytes")?,
        sha256: row.try_get("sha256")?,
        original: row.json("original")?,
        owner: row.owner()?,
        conversation: row.try_get("conversation")?,
        run_id: row.optional_word("run_id")?,
        path: row.try_get("path")?,
        handling: row.word("handling")?,
        review_reason: row.try_get("review_reason")?,
        review_reason_ref: row.json("review_reason_ref")?,
        summary: row.json("summary")?,
        has_thumbnail: row.count("has_thumbnail")? > 0,
        created_at: row.time("created_at")?,
        expires_at: row.optional_time("expires_at")?,
    })
}
