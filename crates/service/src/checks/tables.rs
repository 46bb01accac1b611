//! Inspecting tables, and keeping their clean copies.

use std::fs::File;
use std::time::Duration;

use fumehood_engine::Descriptors;
use fumehood_types::{
    FileId, InspectOptions, Inspection, MIB, StoredFile, TableFault, TableRefusal, msg, names,
};
use tokio::io::AsyncWriteExt;
use tokio_util::io::StreamReader;

use super::candidate::digest_of;
use super::table_job::{self, TableJob};
use super::worker::Request;
use super::{Checks, LONGEST_WAIT};
use crate::disk::{ScratchFile, blocking};
use crate::files::refuse_if_held;
use crate::{Caller, Download, Error, Received};

/// A file gets this, and a second for each MiB.
const LEAST_SECONDS: u64 = 60;
const MOST_SECONDS: u64 = 600;

impl Checks {
    /// Describes an upload or an artifact. The clean copy has its owner and conversation.
    pub async fn inspect_table(
        &self,
        caller: &Caller,
        user: Option<&str>,
        file_id: &str,
        options: &InspectOptions,
        wants_clean_copy: bool,
    ) -> Result<Inspection, Error> {
        let file = self.files.get(caller, user, file_id).await?;
        refuse_if_held(&file)?;
        let _here = self
            .cluster
            .fetch_files(std::slice::from_ref(&file))
            .await?;
        let content = match File::open(self.cluster.content_path(&file)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                return Err(fumehood_store::Error::MissingBlob.into());
            }
            opened => opened?,
        };
        let created = wants_clean_copy.then(|| ScratchFile::create(self.host.scratch()));
        let (scratch, clean) = created.transpose()?.unzip();
        let mut inspection = self
            .inspect_open_file(caller, &file.name, content, options, clean)
            .await?;
        if let Some(scratch) = scratch {
            let name = clean_name(&inspection);
            inspection.clean_file = Some(self.keep_clean_copy(caller, file, name, scratch).await?);
        }
        Ok(inspection)
    }

    /// Also gives the clean copy. It works on a copy, since a sandbox could change the file between
    /// two passes.
    pub async fn inspect_download(
        &self,
        caller: &Caller,
        download: Download,
        options: &InspectOptions,
    ) -> Result<(Inspection, tokio::fs::File), Error> {
        let (original, copy) = ScratchFile::create(self.host.scratch())?;
        let mut copy = tokio::fs::File::from_std(copy);
        tokio::io::copy_buf(&mut StreamReader::new(download.content), &mut copy).await?;
        copy.flush().await?;
        let (cleaned, clean) = ScratchFile::create(self.host.scratch())?;
        let content = File::open(original.path())?;
        let inspecting =
            self.inspect_open_file(caller, &download.name, content, options, Some(clean));
        Ok((
            inspecting.await?,
            tokio::fs::File::open(cleaned.path()).await?,
        ))
    }

    /// For a file that is not stored. The worker gets these two descriptors and nothing else.
    pub async fn inspect_open_file(
        &self,
        caller: &Caller,
        name: &str,
        content: File,
        options: &InspectOptions,
        clean: Option<File>,
    ) -> Result<Inspection, Error> {
        fumehood_tables::check_options(options).map_err(Error::Invalid)?;
        let _counted = self.allowances.inspections.take(&caller.tenant)?;
        let _turn = tokio::time::timeout(LONGEST_WAIT, self.turns.tables.acquire())
            .await
            .map_err(|_| Error::Busy(msg!("table-busy")))?;
        let seconds = (LEAST_SECONDS + content.metadata()?.len() / MIB).min(MOST_SECONDS);
        let job = TableJob {
            name: name.to_owned(),
            options: options.clone(),
        };
        let mailbox = job.post()?;
        let mut files = Descriptors::default();
        files.add("job", mailbox.try_clone()?);
        files.add("content", content);
        if let Some(clean) = clean {
            files.add("clean", clean);
        }
        let worker = self.engine.worker().await?;
        let call = worker.call(Request::Table, files, Duration::from_secs(seconds));
        let is_done = self
            .shutdown
            .interrupting
            .run_until_cancelled(call)
            .await
            .ok_or(Error::ShuttingDown)?;
        drop(worker);

        let collect = move || {
            is_done
                .filter(|is_done| *is_done)
                .and_then(|_| table_job::collect(mailbox))
        };
        let outcome = tokio::task::spawn_blocking(collect)
            .await
            .map_err(std::io::Error::other)?;
        let outcome = outcome.unwrap_or_else(|| {
            let message = msg!("table-over-limits", seconds);
            Err(TableRefusal::new(TableFault::TooLarge, message))
        });
        match outcome {
            Ok(found) => Ok(Inspection {
                file: job.name,
                clean_file: None,
                ..found
            }),
            Err(TableRefusal { fault, message }) => Err(Error::Table(TableRefusal::new(
                fault,
                msg!("common-about", name, reason = message),
            ))),
        }
    }

    async fn keep_clean_copy(
        &self,
        caller: &Caller,
        original: StoredFile,
        name: String,
        content: ScratchFile,
    ) -> Result<FileId, Error> {
        let path = content.path().to_owned();
        let (size_bytes, sha256) = blocking(move || digest_of(&path)).await?;
        let published = self.files.publish_upload(
            caller,
            Received {
                scratch: content,
                head: Vec::new(),
                size_bytes,
                sha256,
            },
            name,
            "application/vnd.apache.parquet".to_owned(),
            original.owner,
            original.conversation,
        );
        Ok(published.await?.id)
    }
}

/// `sales.clean.parquet`, or `sales.Q3.clean.parquet` for one of several sheets.
pub fn clean_name(inspection: &Inspection) -> String {
    let file = inspection.file.as_str();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let is_one_of_several = inspection
        .sheets
        .iter()
        .filter(|sheet| !sheet.is_empty)
        .count()
        > 1;
    let sheet = match &inspection.sheet {
        Some(sheet) if is_one_of_several => {
            format!(
                ".{}",
                sheet[..sheet.floor_char_boundary(100)].replace(['/', '\\'], "_")
            )
        }
        _ => String::new(),
    };
    let stem = &stem[..stem.floor_char_boundary(130)];
    names::display_name(&format!("{stem}{sheet}.clean.parquet"))
}
