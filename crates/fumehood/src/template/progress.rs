//! Runs slow work on templates off the async threads, and shows how far it is.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use fumehood_template::{Error, Progress, Templates};
use fumehood_types::{DEFAULT_TEMPLATE, msg};
use indicatif::{ProgressBar, ProgressFinish};
use tokio_util::sync::CancellationToken;

use crate::settings::Settings;
use crate::terminal::{localised, note, plain};

/// Goes on until the work ends or `stop` cancels it.
pub async fn with_progress<T: Send + 'static>(
    settings: &Settings,
    stop: &CancellationToken,
    work: impl FnOnce(&Templates, &dyn Fn(Progress), &AtomicBool) -> Result<T, Error> + Send + 'static,
) -> anyhow::Result<T> {
    let templates = settings.templates()?;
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

pub fn announce_wait() {
    note(msg!("cli-build-wait"));
}

fn show(spinner: &OnceLock<ProgressBar>, progress: &Progress) {
    let spinner = spinner.get_or_init(|| {
        match progress.template.as_str() {
            DEFAULT_TEMPLATE => note(msg!("cli-building-default")),
            name => note(msg!("cli-building", name)),
        }
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        if let Ok(style) = indicatif::ProgressStyle::with_template("{spinner} {msg} ({elapsed})") {
            spinner.set_style(style);
        }
        spinner.enable_steady_tick(Duration::from_millis(100));
        spinner
    });
    let line = format!(
        "[{}/{}] {}",
        progress.step,
        progress.steps,
        localised(&progress.message)
    );
    if spinner.is_hidden() {
        eprintln!("{line}");
    } else {
        spinner.set_message(line);
    }
}
