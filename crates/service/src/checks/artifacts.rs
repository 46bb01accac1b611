//! From the files that a run left behind to checked, stored artifacts.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use fumehood_content::NoteKind;
use fumehood_engine::{OutputFile, OutputReader, Outputs};
use fumehood_policy::{Collected as Collecting, Contract, Selection};
use fumehood_store::NewFile;
use fumehood_types::{
    FileId, FileKind, Limits, Message, StoredFile, Timestamp, ToMessage, Warning, WarningCode, msg,
    names,
};

use super::candidate::Candidate;
use super::{Checker, Checks};
use crate::Error;
use crate::disk::ScratchFile;
use crate::files::Staged;
use crate::scope::Scope;

/// Beyond this many, files that were left out are only counted.
const MAX_REPORTED: usize = 1000;

#[derive(Default)]
pub(crate) struct Collected {
    /// Each with the path that the code knows it by.
    pub files: Vec<(PathBuf, StoredFile)>,
    pub warnings: Vec<Warning>,
    /// How the output contract was broken.
    pub violations: Vec<Warning>,
    /// To be held until the result is recorded.
    staged: Vec<Staged>,
}

impl Checks {
    pub(crate) async fn collect_artifacts(
        &self,
        mut outputs: Outputs,
        scope: &Scope,
        contract: &Contract,
        limits: &Limits,
    ) -> Result<Collected, Error> {
        keep_allowed(&mut outputs, scope.profile.files.outputs);
        // What the contract requires has the first claim on the limits.
        outputs
            .files
            .sort_by_key(|output| !contract.requires(&output.path));
        let mut collector = Collector {
            checks: self,
            reader: &outputs.reader,
            scope,
            contract,
            selection: Selection::new(&scope.profile.artifacts, contract, limits),
            checker: Checker::new(&self.engine),
            collected: Collected::default(),
        };
        let mut left_out = outputs.left_out;
        for output in outputs.files {
            let before = collector.selection.clone();
            let reason = match collector.take(&output).await {
                Ok(()) => continue,
                Err(Refusal::Rule(reason)) => reason,
                Err(Refusal::Failure(error @ (Error::OverQuota(_) | Error::DiskFull))) => {
                    error.to_message()
                }
                Err(Refusal::Failure(error)) => return Err(error),
            };
            collector.selection = before;
            left_out.push(Warning::left_out(&output.path, &reason));
        }
        Ok(collector.finish(left_out))
    }
}

fn keep_allowed(outputs: &mut Outputs, allowed: Collecting) {
    match allowed {
        Collecting::Workspace => {}
        Collecting::Output => {
            let elsewhere = outputs
                .files
                .extract_if(.., |file| !file.workspace_path.starts_with("output"));
            outputs.left_out.extend(
                elsewhere.map(|file| Warning::left_out(&file.path, msg!("file-outside-output"))),
            );
        }
        Collecting::None => {
            outputs.files.clear();
            outputs.left_out.clear();
        }
    }
}

enum Refusal {
    Rule(Message),
    Failure(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failure(error)
    }
}

struct Collector<'a> {
    checks: &'a Checks,
    reader: &'a OutputReader,
    scope: &'a Scope,
    contract: &'a Contract,
    selection: Selection<'a>,
    checker: Checker,
    collected: Collected,
}

impl Collector<'_> {
    async fn take(&mut self, output: &OutputFile) -> Result<(), Refusal> {
        let (checks, path) = (self.checks, output.path.as_str());
        let before = self.selection.clone();
        self.selection
            .admit(path, output.size)
            .map_err(Refusal::Rule)?;
        let source = self
            .reader
            .open(output)
            .map_err(|error| Refusal::Rule(msg!("file-unreadable", error)))?;
        let (scratch, preview_bytes) = (
            checks.host.scratch().to_owned(),
            self.scope.profile.artifacts.preview_bytes(),
        );
        let candidate = Candidate::prepare(
            &mut self.checker,
            path,
            source.take(output.size),
            scratch,
            preview_bytes,
        )
        .await?;
        // Escaping can make a file longer, and the limits hold for both forms.
        self.selection = before;
        self.selection
            .admit(path, candidate.size_bytes.max(output.size))
            .map_err(Refusal::Rule)?;

        if let Some(schema) = self.contract.schemas.get(path) {
            let content = File::open(candidate.content.path()).map_err(Error::from)?;
            if let Some(violation) = self.checker.violation(schema, Some(content)).await? {
                let message = msg!("file-schema-violation", path, violation);
                self.collected.violations.push(Warning::about(
                    path,
                    WarningCode::ContractViolated,
                    message,
                ));
                return Err(Refusal::Rule(msg!("file-off-schema")));
            }
        }
        let record = self.record(path, &candidate);
        let thumbnail = candidate.thumbnail.as_ref().map(ScratchFile::path);
        self.collected.staged.push(
            checks
                .files
                .stage(&NewFile {
                    record: &record,
                    content: candidate.content.path(),
                    original: candidate.original.as_ref().map(|(file, _)| file.path()),
                    thumbnail,
                    asked_at: self.scope.caller.asked_at,
                })
                .await?,
        );
        self.collected
            .files
            .push((output.workspace_path.clone(), record));
        for note in candidate.report.notes {
            let code = match note.kind {
                NoteKind::FormulasEscaped => WarningCode::FormulasEscaped,
                NoteKind::FormulasFound => WarningCode::FormulasFound,
                NoteKind::SvgSanitized => WarningCode::SvgSanitized,
            };
            self.collected.warnings.push(Warning::about(
                path,
                code,
                msg!("common-about", name = path, reason = note.message),
            ));
        }
        Ok(())
    }

    fn record(&self, path: &str, candidate: &Candidate) -> StoredFile {
        let (report, created_at) = (&candidate.report, Timestamp::now());
        let (review_reason, review_reason_ref) =
            Message::optional_fields(report.review_reason.clone());
        StoredFile {
            id: FileId::generate(),
            kind: FileKind::Artifact,
            name: names::display_name(path),
            media_type: report.media_type.clone(),
            size_bytes: candidate.size_bytes,
            sha256: candidate.sha256.clone(),
            original: candidate
                .original
                .as_ref()
                .map(|(_, digest)| digest.clone()),
            owner: self.scope.owner.clone(),
            conversation: self.scope.conversation.clone(),
            run_id: self.scope.run_id(),
            path: Some(path.to_owned()),
            handling: report.handling,
            review_reason,
            review_reason_ref,
            summary: report.summary.clone(),
            has_thumbnail: report.has_thumbnail,
            created_at,
            expires_at: Some(created_at.plus(self.checks.settings.retention.artifact_hours.0)),
        }
    }

    fn finish(self, mut left_out: Vec<Warning>) -> Collected {
        let mut collected = self.collected;
        for path in &self.contract.required {
            let is_about = |warning: &&Warning| warning.path.as_ref() == Some(path);
            let is_returned = collected
                .files
                .iter()
                .any(|(_, file)| file.path.as_ref() == Some(path));
            if !is_returned
                && !collected
                    .violations
                    .iter()
                    .any(|warning| is_about(&warning))
            {
                let message = left_out
                    .iter()
                    .find(is_about)
                    .map_or_else(|| msg!("file-not-produced", path), ToMessage::to_message);
                collected.violations.push(Warning::about(
                    path,
                    WarningCode::ContractViolated,
                    message,
                ));
            }
        }
        if left_out.len() > MAX_REPORTED {
            let more = left_out.split_off(MAX_REPORTED).len();
            left_out.push(Warning::new(
                WarningCode::FileLeftOut,
                msg!("file-more-left-out", more),
            ));
        }
        collected.warnings.extend(left_out);
        collected
    }
}
