//! An analysis as a person gets it: the answer on stdout, and a report with its files on disk.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Context;
use fumehood_analyst::html_report;
use fumehood_service::{Caller, Service};
use fumehood_types::analysis::{Analysis, Progress, Stage};
use fumehood_types::{Artifact, Handling, MIB};

use super::Options;
use crate::files;
use crate::run::DEFAULT_OUT;
use crate::terminal::{inert, plain, print};

/// Larger files are beside the report, and only named in it.
const MAX_EMBEDDED_BYTES: u64 = 5 * MIB;
/// The run's files get a folder of their own, so that none can replace the report.
const FILES: &str = "files";

pub fn show_progress(progress: &Progress) {
    eprintln!(
        "{}",
        match progress.stage {
            Stage::Inspecting => "Reading the tables…",
            Stage::Planning => "Planning…",
            Stage::AwaitingApproval => "This needs approval:",
            Stage::Writing => "Writing the code…",
            Stage::Running => "Running it…",
            Stage::Repairing => "Repairing it…",
            Stage::Explaining => "Explaining the results…",
        }
    );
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
            .with_context(|| format!("could not save the report in {}", folder.display()))?;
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
    let mut lines: Vec<_> = outcome
        .error
        .iter()
        .map(|error| error.message.clone())
        .collect();
    lines.extend(
        outcome
            .warnings
            .iter()
            .map(|warning| format!("Warning: {}", warning.message)),
    );
    let held = outcome
        .downloads
        .iter()
        .filter(|file| file.handling == Handling::Review);
    lines.extend(held.map(|file| {
        format!(
            "Held {} for review. See `fumehood approval list`.",
            file.path
        )
    }));
    lines.push(format!("Report: {}", folder.join("report.html").display()));
    lines.push(format!(
        "Tokens: {} in, {} out. Follow up with --conversation {}",
        outcome.tokens.input, outcome.tokens.output, analysis.conversation
    ));
    eprintln!("{}", inert(&lines.join("\n")));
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
        .transcript(&Caller::command_line(), None, analysis.id.as_str())
        .await
        .map_err(plain)?;
    std::fs::write(
        folder.join("transcript.json"),
        serde_json::to_string_pretty(&transcript)?,
    )?;
    Ok(std::fs::write(
        folder.join("report.html"),
        html_report(analysis, contents)?,
    )?)
}
