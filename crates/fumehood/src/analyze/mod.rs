//! `fumehood analyze`.

mod options;
mod output;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use fumehood_analyst::{Analyst, NO_MODEL};
use fumehood_service::{Caller, Error, Service};
use fumehood_types::analysis::{Analysis, AnalysisStatus};
use fumehood_types::msg;
use tokio_util::sync::CancellationToken;

pub use self::options::Options;
use crate::consent;
use crate::files::{self, LocalInput};
use crate::settings::Settings;
use crate::startup::{self, Lifetime};
use crate::terminal::plain;

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(
        settings.model().check().map_err(anyhow::Error::msg)?,
        NO_MODEL
    );
    let stop = startup::stop_on_signal()?;
    let host = startup::claim_host(settings)?;
    let inputs = options
        .files
        .iter()
        .map(|path| files::open_input(path))
        .collect::<anyhow::Result<Vec<_>>>()?;
    if let Some(folder) = &options.out {
        std::fs::create_dir_all(folder)
            .with_context(|| msg!("cli-cannot-create", path = folder))?;
    }
    let service = startup::start_service(host, settings, Lifetime::OneRun, &stop).await?;
    let outcome = async {
        let analysis = Box::pin(analyze(&service, settings, &options, inputs, &stop)).await?;
        output::deliver(&service, &options, &analysis).await?;
        Ok(ExitCode::from(u8::from(
            analysis.status != AnalysisStatus::Answered,
        )))
    }
    .await;
    service.lifecycle.drain(async {}).await;
    service.lifecycle.close().await;
    outcome
}

/// The uploads stay until they expire, so that a follow-up question finds them.
async fn analyze(
    service: &Arc<Service>,
    settings: &Settings,
    options: &Options,
    inputs: Vec<LocalInput>,
    stop: &CancellationToken,
) -> anyhow::Result<Analysis> {
    let caller = Caller::command_line();
    let analyst = Analyst::new(
        Arc::clone(service),
        &settings.model(),
        settings.analyst.max_repairs,
    )
    .map_err(plain)?;
    let ids = stop
        .run_until_cancelled(files::upload_all(
            service,
            inputs,
            options.conversation.as_deref(),
        ))
        .await
        .context(msg!("cli-interrupted"))??;
    let started = Box::pin(analyst.start(&caller, options.request(ids)))
        .await
        .map_err(plain)?;
    match stop
        .run_until_cancelled(Box::pin(follow(service, started.id.as_str(), options)))
        .await
    {
        Some(Ok(analysis)) => Ok(analysis),
        unfinished => {
            let cancelled = service
                .analyses
                .cancel(&caller, None, started.id.as_str())
                .await;
            unfinished.unwrap_or(cancelled).map_err(plain)
        }
    }
}

async fn follow(service: &Service, id: &str, options: &Options) -> Result<Analysis, Error> {
    let caller = Caller::command_line();
    let mut seen = 0;
    let beyond = |count: usize| {
        service.analyses.wait_for(&caller, None, id, move |now| {
            now.outcome.progress.len() > count
        })
    };
    loop {
        let analysis = beyond(seen).await?;
        if !options.json {
            analysis.outcome.progress[seen..]
                .iter()
                .for_each(output::show_progress);
        }
        seen = analysis.outcome.progress.len();
        if analysis.status.is_finished() {
            return Ok(analysis);
        }
        if let Some(approval) = &analysis.approval_id {
            consent::attend(service, approval, options.yes, beyond(seen)).await?;
        }
    }
}
