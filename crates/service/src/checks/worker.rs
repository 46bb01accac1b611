//! Both ends of the conversation with the jailed worker that parses untrusted files and code.

use std::fs::File;
use std::io::{Seek, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use fumehood_content::Report;
use fumehood_engine::{Descriptors, Engine, Worker, WorkerChannel};
use fumehood_review::{MAX_FINDINGS, ReviewJob};
use fumehood_types::{Finding, Handling, Message, msg};
use rustix::fs::{MemfdFlags, memfd_create};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::table_job::carry_out;
use crate::Error;

const TIME_FOR_ONE_CHECK: Duration = Duration::from_secs(20);
const TIME_FOR_ALL_CHECKS: Duration = Duration::from_mins(1);
const GAVE_UP: Message = msg!("file-check-gave-up");

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Files: `content`, `replacement` and `thumbnail`.
    Artifact { name: String, preview_bytes: u64 },
    /// Files: the `content` to validate, or none to check only the schema. That is sent as text,
    /// so that its depth does not add to the message's.
    Schema(String),
    /// Files: `job`, a [`ReviewJob`] as JSON, which is too large for a message.
    Review,
    /// Files: `job`, `content`, and `clean` if a clean copy is wanted. The reply is only whether
    /// the outcome has replaced the job.
    Table,
}

/// The worker's side. Each reply is a `Result` with a reason as its error.
pub fn serve_checks(channel: &WorkerChannel) {
    while let Ok((request, files)) = channel.receive()
        && answer(channel, request, files).is_some()
    {}
}

/// `None` if a file is missing, or the supervisor has gone.
fn answer(channel: &WorkerChannel, request: Request, mut files: Descriptors) -> Option<()> {
    let mut file = |name| files.take(name).ok().map(File::from);
    let sent = match request {
        Request::Artifact {
            name,
            preview_bytes,
        } => {
            let report = fumehood_content::check_artifact(
                &name,
                &mut file("content")?,
                preview_bytes,
                fumehood_tables::usual_delimiter,
                &mut file("replacement")?,
                &mut file("thumbnail")?,
            );
            let report = report.map_err(|error| msg!("file-check-failed", error));
            channel.send(&report, &[])
        }
        Request::Schema(schema) => {
            channel.send(&check_against(&schema, file("content").as_mut()), &[])
        }
        Request::Review => channel.send(&review(&file("job")?), &[]),
        Request::Table => {
            let done = carry_out(&file("job")?, &file("content")?, file("clean").as_ref());
            channel.send(&done.is_ok(), &[])
        }
    };
    sent.ok()
}

fn check_against(schema: &str, content: Option<&mut File>) -> Result<(), Message> {
    let schema = serde_json::from_str(schema).map_err(|error| error.to_string())?;
    match content {
        Some(content) => {
            content.rewind().map_err(|error| error.to_string())?;
            fumehood_content::validate_json(&schema, content)
        }
        None => fumehood_content::check_schema(&schema),
    }
}

fn review(job: &File) -> Result<Vec<Finding>, Message> {
    let job = std::io::read_to_string(job).map_err(|error| error.to_string())?;
    let job: ReviewJob = serde_json::from_str(&job).map_err(|error| error.to_string())?;
    Ok(job.findings())
}

/// The supervisor's side, for one run. It replaces a worker that a file has killed.
pub(crate) struct Checker {
    engine: Arc<Engine>,
    worker: Option<Worker>,
    deadline: Instant,
}

impl Checker {
    pub fn new(engine: &Arc<Engine>) -> Self {
        Self {
            engine: Arc::clone(engine),
            worker: None,
            deadline: Instant::now() + TIME_FOR_ALL_CHECKS,
        }
    }

    /// Gives later checks their time afresh.
    pub fn renew(&mut self) {
        self.deadline = Instant::now() + TIME_FOR_ALL_CHECKS;
    }

    /// A file that cannot be checked is held.
    pub async fn check(
        &mut self,
        name: &str,
        preview_bytes: u64,
        [content, replacement, thumbnail]: [File; 3],
    ) -> Result<Report, Error> {
        let mut files = Descriptors::default();
        files.add("content", content);
        files.add("replacement", replacement);
        files.add("thumbnail", thumbnail);
        let request = Request::Artifact {
            name: name.to_owned(),
            preview_bytes,
        };
        let reply = self.ask::<Report>(request, files).await?;
        let reply = reply.and_then(|report| {
            if is_well_formed(&report) {
                Ok(report)
            } else {
                Err(GAVE_UP)
            }
        });
        Ok(reply.unwrap_or_else(|reason| Report {
            media_type: "application/octet-stream".to_owned(),
            handling: Handling::Review,
            review_reason: Some(reason),
            summary: None,
            replaced: false,
            has_thumbnail: false,
            notes: Vec::new(),
        }))
    }

    /// What is wrong with the content or, without any, with the schema itself.
    pub async fn violation(
        &mut self,
        schema: &Value,
        content: Option<File>,
    ) -> Result<Option<Message>, Error> {
        let mut files = Descriptors::default();
        if let Some(content) = content {
            files.add("content", content);
        }
        let request = Request::Schema(schema.to_string());
        Ok(self.ask::<()>(request, files).await?.err())
    }

    /// Code that cannot be reviewed has a finding.
    pub async fn review(&mut self, job: ReviewJob) -> Result<Vec<Finding>, Error> {
        let write = move || {
            let mut file = File::from(memfd_create("review", MemfdFlags::CLOEXEC)?);
            file.write_all(&serde_json::to_vec(&job)?)?;
            file.rewind().map(|()| file)
        };
        let mut files = Descriptors::default();
        files.add("job", crate::disk::blocking(write).await?);
        let reply = self.ask::<Vec<Finding>>(Request::Review, files).await?;
        let findings = reply.ok().filter(|findings| findings.len() <= MAX_FINDINGS);
        Ok(findings.unwrap_or_else(fumehood_review::unreadable))
    }

    async fn ask<T: DeserializeOwned + Send + 'static>(
        &mut self,
        request: Request,
        files: Descriptors,
    ) -> Result<Result<T, Message>, Error> {
        let timeout = self
            .deadline
            .saturating_duration_since(Instant::now())
            .min(TIME_FOR_ONE_CHECK);
        if timeout.is_zero() {
            return Ok(Err(GAVE_UP));
        }
        let worker = match self.worker.take() {
            Some(worker) => worker,
            None => self.engine.worker().await?,
        };
        let reply = worker.call(request, files, timeout).await;
        self.worker = reply.is_some().then_some(worker);
        Ok(reply.unwrap_or_else(|| Err(GAVE_UP)))
    }
}

/// The type goes into a header, and the worker may have been subverted.
fn is_well_formed(report: &Report) -> bool {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"/+-.;= ".contains(&byte);
    report.media_type.len() < 128
        && report.media_type.bytes().all(is_token)
        && report.review_reason.is_some() == (report.handling == Handling::Review)
}
