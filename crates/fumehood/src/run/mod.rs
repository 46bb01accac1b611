//! `fumehood run`.

mod report;
pub mod script;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use fumehood_service::{BlobKind, Caller, RunRequest, Service};
use fumehood_types::{Language, PackageRequest, RunResult, Status, from_word, msg};
use tokio_util::sync::CancellationToken;

use crate::settings::Settings;
use crate::startup::{self, Lifetime};
use crate::terminal::{note, plain, print};
use crate::{consent, files};

pub const DEFAULT_OUT: &str = "fumehood-out";

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Options {
    /// The script, or - for standard input
    file: PathBuf,
    /// python, javascript, typescript or bash [default: by the file's extension, else python]
    #[arg(long, value_parser = from_word::<Language>)]
    language: Option<Language>,
    /// A file for the code to read; may be repeated
    #[arg(long, value_name = "PATH")]
    input: Vec<PathBuf>,
    /// Warn if the run does not produce this file; may be repeated
    #[arg(long, value_name = "NAME")]
    expect: Vec<String>,
    /// The limit on wall-clock time
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    timeout: Option<f64>,
    /// The limit on memory
    #[arg(long, value_name = "MIB")]
    memory: Option<u64>,
    /// The policy to run under [default: standard]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The environment to run in [default: the profile's]
    #[arg(long, value_name = "NAME")]
    template: Option<String>,
    /// A Python package to install first, if the profile allows it; may be repeated
    #[arg(long, value_name = "REQUIREMENT")]
    pip: Vec<String>,
    /// An npm package to install first, if the profile allows it; may be repeated
    #[arg(long, value_name = "PACKAGE")]
    npm: Vec<String>,
    /// Open the profile's mapped service to the code
    #[arg(long)]
    allow_network: bool,
    /// Approve whatever the profile asks about
    #[arg(long)]
    yes: bool,
    /// Where to save the run's files [default: fumehood-out/RUN, or nowhere with --json]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Save files as the code wrote them: CSV formulas unescaped, and SVG unsanitised
    #[arg(long)]
    original: bool,
    /// Release, and so also save, files that would be held for review
    #[arg(long)]
    release: bool,
    /// Print the result as JSON, instead of streaming the output
    #[arg(long)]
    json: bool,
}

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    let stop = startup::stop_on_signal()?;
    let host = startup::claim_host(settings)?;
    // Mistakes in the arguments come first, ahead of a template build.
    let code = stop
        .run_until_cancelled(script::read(options.file.clone(), settings))
        .await
        .context(msg!("cli-interrupted"))??;
    let inputs = options
        .input
        .iter()
        .map(|path| files::open_input(path))
        .collect::<anyhow::Result<Vec<_>>>()?;
    settings.profiles()?.get(options.profile.as_deref())?;
    if let Some(folder) = &options.out {
        std::fs::create_dir_all(folder)
            .with_context(|| msg!("cli-cannot-create", path = folder))?;
    }
    for weakness in startup::weaknesses(&host.enforcement()) {
        note(msg!("cli-weakness", weakness));
    }

    let service = startup::start_service(host, settings, Lifetime::OneRun, &stop).await?;
    let outcome = async {
        let ids = stop
            .run_until_cancelled(files::upload_all(&service, inputs, None))
            .await
            .context(msg!("cli-interrupted"))??;
        let result = Box::pin(Box::pin(execute(
            &service,
            &options,
            code,
            ids.clone(),
            &stop,
        )))
        .await;
        files::delete_all(&service, &ids).await;
        deliver(&service, &options, result?).await
    }
    .await;
    service.lifecycle.drain(async {}).await;
    service.lifecycle.close().await;
    outcome
}

async fn execute(
    service: &Arc<Service>,
    options: &Options,
    code: String,
    input_files: Vec<String>,
    stop: &CancellationToken,
) -> anyhow::Result<RunResult> {
    let request = RunRequest {
        code,
        language: options
            .language
            .or_else(|| script::language_of(&options.file)),
        input_files: Some(input_files),
        expected_outputs: Some(options.expect.clone()),
        timeout_seconds: options.timeout,
        memory_mib: options.memory,
        profile: options.profile.clone(),
        template: options.template.clone(),
        allow_network: options.allow_network.then_some(true),
        packages: Some(PackageRequest {
            pip: options.pip.clone(),
            npm: options.npm.clone(),
            reason: None,
        })
        .filter(|wanted| *wanted != PackageRequest::default()),
        ..RunRequest::default()
    };
    let run = Box::pin(
        service
            .runs
            .submit(&Caller::command_line(), None, request, None),
    )
    .await
    .map_err(plain)?;
    let printer = (!options.json)
        .then(|| run.events(0))
        .map(|events| tokio::task::spawn_blocking(|| report::stream(events)));
    let attended = stop
        .run_until_cancelled(Box::pin(consent::until_finished(
            service,
            &run,
            options.yes,
        )))
        .await;
    if !matches!(attended, Some(Ok(_))) {
        run.cancel()?;
    }
    let result = run.finished().await.map_err(plain);
    if let Some(printer) = printer {
        printer.await?;
    }
    attended.transpose().map_err(plain)?;
    result.map(Arc::unwrap_or_clone)
}

async fn deliver(
    service: &Service,
    options: &Options,
    mut result: RunResult,
) -> anyhow::Result<ExitCode> {
    if options.release {
        files::release_held(service, &mut result).await?;
    }
    let out = options
        .out
        .clone()
        .or_else(|| (!options.json).then(|| Path::new(DEFAULT_OUT).join(result.id.as_str())));
    if let Some(folder) = &out {
        let kind = if options.original {
            BlobKind::Original
        } else {
            BlobKind::Content
        };
        files::save_artifacts(service, &result.artifacts, kind, folder).await?;
    }
    match out {
        Some(folder) if !options.json => report::summarize(&result, &folder),
        _ => print(serde_json::to_string_pretty(&result)?),
    }
    Ok(ExitCode::from(u8::from(result.status != Status::Success)))
}
