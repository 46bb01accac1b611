//! Uploads, in two steps: a form may name its user only after the file.

use bytes::Bytes;
use fumehood_content::{SNIFF_BYTES, sniff_upload};
use fumehood_store::NewFile;
use fumehood_types::{
    Action, FileId, FileKind, Handling, MIB, Owner, StoredFile, Timestamp, err, msg, names,
};
use futures_util::{Stream, StreamExt};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncWriteExt, BufWriter};

use super::Files;
use crate::disk::ScratchFile;
use crate::settings::Uploads;
use crate::{Caller, Error, check_label};

const BUFFER_BYTES: usize = 256 * 1024;
const MAX_NAME_BYTES: usize = 1024;

/// Bytes on disk that belong to nobody yet.
pub struct Received {
    pub(crate) scratch: ScratchFile,
    pub(crate) head: Vec<u8>,
    pub(crate) size_bytes: u64,
    pub(crate) sha256: String,
}

#[derive(Default)]
pub struct UploadOptions {
    pub name: String,
    pub user: Option<String>,
    pub conversation: Option<String>,
}

impl Files {
    /// Streams to disk, and stops as soon as the file is over a limit.
    pub async fn receive(
        &self,
        caller: &Caller,
        content: impl Stream<Item = Result<Bytes, Error>>,
    ) -> Result<Received, Error> {
        let tenant = caller.act_for(None)?;
        let _counted = self.allowances.uploads.take(&caller.tenant)?;
        let (room_left, over_quota) = self
            .store
            .room_left(&tenant, self.settings.storage.quota())
            .await?;
        let max_mib = self.settings.uploads.max_mib;

        let (scratch, file) = ScratchFile::create(self.cluster.host.scratch())?;
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, tokio::fs::File::from_std(file));
        let (mut head, mut size_bytes, mut hash) = (Vec::new(), 0, Sha256::new());
        let mut content = std::pin::pin!(content);
        while let Some(chunk) = content.next().await.transpose()? {
            size_bytes += chunk.len() as u64;
            if size_bytes > u64::from(max_mib) * MIB {
                return err!(TooLarge, "file-too-large", max_mib);
            }
            if size_bytes > room_left {
                return Err(over_quota.into());
            }
            head.extend(chunk.iter().take(SNIFF_BYTES - head.len()));
            hash.update(&chunk);
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        Ok(Received {
            scratch,
            head,
            size_bytes,
            sha256: hex::encode(hash.finalize()),
        })
    }

    pub async fn keep_upload(
        &self,
        caller: &Caller,
        received: Received,
        options: UploadOptions,
    ) -> Result<StoredFile, Error> {
        let owner = caller.act_for(options.user.as_deref())?;
        check_label("conversation", options.conversation.as_deref())?;
        let name = names::display_name(&options.name);
        if name.len() > MAX_NAME_BYTES {
            return err!(Invalid, "file-long-name", max = MAX_NAME_BYTES);
        }
        let sniffed = sniff_upload(&name, &received.head);
        check_type(
            &self.settings.uploads,
            &name,
            sniffed.contradicts_name.then_some(&sniffed.media_type),
        )?;
        let record = self
            .publish_upload(
                caller,
                received,
                name,
                sniffed.media_type,
                owner,
                options.conversation,
            )
            .await?;
        self.metrics.uploaded_bytes.inc_by(record.size_bytes);
        Ok(record)
    }

    pub(crate) async fn publish_upload(
        &self,
        caller: &Caller,
        content: Received,
        name: String,
        media_type: String,
        owner: Owner,
        conversation: Option<String>,
    ) -> Result<StoredFile, Error> {
        let created_at = Timestamp::now();
        let record = StoredFile {
            id: FileId::generate(),
            kind: FileKind::Upload,
            name,
            media_type,
            size_bytes: content.size_bytes,
            sha256: content.sha256,
            original: None,
            owner,
            conversation,
            run_id: None,
            path: None,
            handling: Handling::Download,
            review_reason: None,
            review_reason_ref: None,
            summary: None,
            has_thumbnail: false,
            created_at,
            expires_at: Some(created_at.plus(self.settings.retention.upload_hours.0)),
        };
        let _staged = self
            .stage(&NewFile {
                record: &record,
                content: content.scratch.path(),
                original: None,
                thumbnail: None,
                asked_at: caller.asked_at,
            })
            .await?;
        self.store
            .publish_upload(
                &record.id,
                &caller.file_entry(Action::FileUploaded, &record),
            )
            .await?;
        Ok(record)
    }
}

/// `disguised` is the real type of a file whose name claims another.
fn check_type(rules: &Uploads, name: &str, disguised: Option<&String>) -> Result<(), Error> {
    let refusal = match (
        &rules.allowed_extensions,
        &rules.blocked_extensions,
        disguised,
    ) {
        (Some(allowed), _, _) if !allowed.cover(name) => msg!("file-only-extensions", allowed),
        (_, Some(blocked), _) if blocked.cover(name) => msg!("file-blocked-extensions", blocked),
        (Some(_), _, Some(real)) | (_, Some(_), Some(real)) => msg!("file-disguised", real),
        _ => return Ok(()),
    };
    err!(TypeRefused, "file-refused", name, refusal)
}
