//! `fumehood template`, and the progress display of a build.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use fumehood_template::{Progress, Template, Templates};
use indicatif::{ProgressBar, ProgressFinish};
use tokio_util::sync::CancellationToken;

use crate::settings::Settings;
use crate::startup::stop_on_signal;
use crate::terminal::{plain, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build the default template, unless it is built already
    Build,
}

pub async fn command(command: &Command, settings: &Settings) -> anyhow::Result<ExitCode> {
    let Command::Build = command;
    let stop = stop_on_signal()?;
    let template = ensure(settings, &stop).await?;
    let built = template.clone();
    if let Err(error) = with_progress(settings, &stop, move |templates, progress, cancel| {
        templates.add_typescript(&built, progress, cancel)
    })
    .await
    {
        anyhow::ensure!(!stop.is_cancelled(), error);
        eprintln!("warning: TypeScript will not run: {error:#}");
    }
    print(format_args!(
        "{} is ready in {}",
        describe(&template),
        template.dir.display()
    ));
    Ok(ExitCode::SUCCESS)
}

pub fn describe(template: &Template) -> String {
    format!(
        "The {} template (Python {}, {} packages)",
        template.name,
        template.python_version,
        template.packages.len()
    )
}

/// The default template, built first if need be.
pub async fn ensure(settings: &Settings, stop: &CancellationToken) -> anyhow::Result<Template> {
    with_progress(settings, stop, Templates::ensure_default).await
}

/// Runs a step of a build off the async threads, until it ends or `stop` cancels it.
async fn with_progress<T: Send + 'static>(
    settings: &Settings,
    stop: &CancellationToken,
    work: impl FnOnce(&Templates, &dyn Fn(Progress), &AtomicBool) -> Result<T, fumehood_template::Error>
    + Send
    + 'static,
) -> anyhow::Result<T> {
    let templates = Templates {
        cache_dir: settings.cache_dir()?,
        python: settings.python.clone(),
        wheel_dir: settings.wheel_dir.clone(),
    };
    let cancelled = Arc::new(AtomicBool::new(false));
    let seen_by_build = Arc::clone(&cancelled);
    let mut build = tokio::task::spawn_blocking(move || {
        let spinner = OnceLock::new();
        work(
            &templates,
            &|progress| show(&spinner, &progress),
            &seen_by_build,
        )
    });
    let outcome = tokio::select! {
        outcome = &mut build => outcome,
        () = stop.cancelled() => {
            cancelled.store(true, Ordering::Relaxed);
            build.await
        }
    };
    outcome?.map_err(plain)
}

fn show(spinner: &OnceLock<ProgressBar>, progress: &Progress) {
    let spinner = spinner.get_or_init(|| {
        eprintln!("Building the default template. This happens once.");
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if let Ok(style) = indicatif::ProgressStyle::with_template("{spinner} {msg} ({elapsed})") {
            spinner.set_style(style);
        }
        spinner.enable_steady_tick(Duration::from_millis(100));
        spinner
    });
    let line = format!(
        "[{}/{}] {}",
        progress.step, progress.steps, progress.message
    );
    if spinner.is_hidden() {
        eprintln!("{line}");
    } else {
        spinner.set_message(line);
    }
}
