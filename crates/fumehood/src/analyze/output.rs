//! An analysis as a person gets it: the answer on stdout, and a report with its files on disk.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Context;
use fumehood_analyst::html_report;
use fumehood_service::{Caller, Service};
use fumehood_types::analysis::{Analysis, Progress, Stage};
use fumehood_types::{Artifact, Handling, MIB, ToMessage, msg};

use super::Options;
use crate::files;
use crate::run::DEFAULT_OUT;
use crate::terminal::{inert, note, plain, print};

/// Larger files are beside the report, and only named in it.
const MAX_EMBEDDED_BYTES: u64 = 5 * MIB;
/// The run's files get a folder of their own, so that none can replace the report.
const FILES: &str = "files";

pub fn show_progress(progress: &Progress) {
    note(match progress.stage {
        Stage::Inspecting => msg!("cli-inspecting"),
        Stage::Planning => msg!("cli-planning"),
        Stage::AwaitingApproval => msg!("cli-needs-approval"),
        Stage::Writing => msg!("cli-writing"),
        Stage::Running => msg!("cli-running"),
        Stage::Repairing => msg!("cli-repairing"),
        Stage::Explaining => msg!("cli-explaining"),
    });
}

pub async fn deliver(
    service: &Service,
    options: &Options,
    analysis: &Analysis,
) -> anyhow::Result<()> {
    let folder = options
        .out
        .clone()
        .or_else(|| (!options.json).then(|| Path::new(DEFAULT_OUT).join(analysis.id.as_str())));
    if let Some(folder) = &folder {
        save(service, analysis, folder)
            .await
            .with_context(|| msg!("cli-report-not-saved", folder))?;
    }
    let (Some(folder), false) = (folder, options.json) else {
        print(serde_json::to_string_pretty(analysis)?);
        return Ok(());
    };
    let outcome = &analysis.outcome;
    outcome
        .answer
        .iter()
        .for_each(|answer| print(inert(answer)));
    outcome
        .error
        .iter()
        .map(ToMessage::to_message)
        .for_each(note);
    for warning in &outcome.warnings {
        note(msg!("cli-run-warning", warning));
    }
    for file in &outcome.downloads {
        if file.handling == Handling::Review {
            note(msg!("cli-held", file.path));
        }
    }
    note(msg!("cli-report", path = folder.join("report.html")));
    let input = outcome.tokens.input;
    let output = outcome.tokens.output;
    note(msg!("cli-tokens", input, output, analysis.conversation));
    Ok(())
}

async fn save(service: &Service, analysis: &Analysis, folder: &Path) -> anyhow::Result<()> {
    let artifacts: Vec<Artifact> =
        [&analysis.outcome.charts[..], &analysis.outcome.downloads].concat();
    std::fs::create_dir_all(folder)?;
    files::save_artifacts(
        service,
        &artifacts,
        fumehood_service::BlobKind::Content,
        &folder.join(FILES),
    )
    .await?;
    let mut contents = HashMap::new();
    for file in artifacts
        .iter()
        .filter(|file| file.handling != Handling::Review && file.size_bytes <= MAX_EMBEDDED_BYTES)
    {
        contents.insert(
            file.id.clone(),
            std::fs::read(folder.join(FILES).join(&file.path))?,
        );
    }
    let transcript = service
        .analyses
        .transcript(&Caller::command_line(), None, analysis.id.as_str())
        .await
        .map_err(plain)?;
    std::fs::write(
        folder.join("transcript.json"),
        serde_json::to_string_pretty(&transcript)?,
    )?;
    Ok(std::fs::write(
        folder.join("report.html"),
        html_report(analysis, contents),
    )?)
}
