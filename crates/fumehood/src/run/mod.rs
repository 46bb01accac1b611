//! `fumehood run`.

mod report;
mod script;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use fumehood_service::{RunRequest, Service};
use fumehood_types::{Language, RunResult, Status};
use futures_util::TryStreamExt;
use tokio_util::io::ReaderStream;

use crate::settings::Settings;
use crate::startup::{self, Lifetime};
use crate::terminal::{plain, print};

const DEFAULT_OUT: &str = "fumehood-out";

#[derive(clap::Args)]
pub struct Options {
    /// The script, or - for standard input
    file: PathBuf,
    /// The script's language: python
    #[arg(long, value_parser = parse_language)]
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
    /// Where to save the run's files [default: fumehood-out/RUN, or nowhere with --json]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the result as JSON, instead of streaming the output
    #[arg(long)]
    json: bool,
}

fn parse_language(name: &str) -> Result<Language, serde_json::Error> {
    serde_json::from_value(name.into())
}

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    let stop = startup::stop_on_signal()?;
    let host = startup::claim_host(settings)?;
    // Mistakes in the arguments come first, ahead of a template build.
    let code = stop
        .run_until_cancelled(script::read(options.file.clone()))
        .await
        .context("interrupted")??;
    let inputs = options
        .input
        .iter()
        .map(|path| open_input(path))
        .collect::<anyhow::Result<Vec<_>>>()?;
    settings.profiles()?.get(options.profile.as_deref())?;
    if let Some(folder) = &options.out {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("could not create {}", folder.display()))?;
    }
    for weakness in startup::weaknesses(&host.enforcement()) {
        eprintln!("warning: {weakness}. Run `fumehood doctor` for the fix");
    }

    let service = startup::start_service(host, settings, Lifetime::OneRun, &stop).await?;
    let input_files = stop
        .run_until_cancelled(upload_all(&service, inputs))
        .await
        .context("interrupted")??;
    let request = RunRequest {
        code,
        language: options.language,
        input_files: Some(input_files),
        expected_outputs: Some(options.expect),
        timeout_seconds: options.timeout,
        memory_mib: options.memory,
        profile: options.profile,
        ..RunRequest::default()
    };
    let (listener, output) = tokio::sync::mpsc::unbounded_channel();
    let printer = tokio::task::spawn_blocking(|| report::stream(output));
    let result = service
        .run(request, (!options.json).then_some(&listener), &stop)
        .await;
    drop(listener);
    printer.await?;
    let result = result.map_err(plain)?;

    let out = options
        .out
        .or_else(|| (!options.json).then(|| Path::new(DEFAULT_OUT).join(result.id.as_str())));
    if let Some(folder) = &out {
        save_artifacts(&service, &result, folder).await?;
    }
    match out {
        Some(folder) if !options.json => report::summarize(&result, &folder),
        _ => print(serde_json::to_string_pretty(&result)?),
    }
    Ok(ExitCode::from(u8::from(result.status != Status::Success)))
}

fn open_input(path: &Path) -> anyhow::Result<(String, std::fs::File)> {
    ensure!(
        !path.is_dir(),
        "the input {} is a folder. Name each file with its own --input",
        path.display()
    );
    let file = std::fs::File::open(path)
        .with_context(|| format!("could not read the input {}", path.display()))?;
    Ok((path.to_string_lossy().into_owned(), file))
}

async fn upload_all(
    service: &Service,
    inputs: Vec<(String, std::fs::File)>,
) -> anyhow::Result<Vec<String>> {
    let mut ids = Vec::new();
    for (name, file) in inputs {
        let content =
            ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 18).err_into();
        let stored = service
            .upload(&name, content)
            .await
            .map_err(plain)
            .with_context(|| format!("could not take the input {name}"))?;
        ids.push(stored.id.to_string());
    }
    Ok(ids)
}

async fn save_artifacts(
    service: &Service,
    result: &RunResult,
    folder: &Path,
) -> anyhow::Result<()> {
    for artifact in &result.artifacts {
        let path = folder.join(&artifact.path);
        let (_, mut content) = service
            .download(artifact.id.as_str())
            .await
            .map_err(plain)?;
        let save = async {
            tokio::fs::create_dir_all(path.parent().unwrap_or(folder)).await?;
            tokio::io::copy(&mut content, &mut tokio::fs::File::create(&path).await?).await
        };
        save.await
            .with_context(|| format!("could not save {}", path.display()))?;
    }
    Ok(())
}
