//! `fumehood template build`.

use std::path::PathBuf;

use fumehood_template::{Depth, Extra, Locking, Template};
use fumehood_types::{ToMessage, msg};
use tokio_util::sync::CancellationToken;

use super::progress::with_progress;
use super::{describe, ensure};
use crate::settings::Settings;
use crate::terminal::{inert, localised, note, print};

#[derive(clap::Args)]
pub struct Options {
    /// The template's TOML file [default: build the default template]
    file: Option<PathBuf>,
    /// Fail if a lock file is missing or stale, or if the default template is left without its npm parts
    #[arg(long, conflicts_with = "upgrade")]
    locked: bool,
    /// Ignore the lock files, and write new ones with the latest versions
    #[arg(long, requires = "file")]
    upgrade: bool,
}

pub async fn command(
    options: Options,
    settings: &Settings,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let Some(file) = options.file else {
        return build_default(settings, options.locked, stop).await;
    };
    let locking = match (options.locked, options.upgrade) {
        (true, _) => Locking::Require,
        (_, true) => Locking::Upgrade,
        _ => Locking::Update,
    };
    let built = with_progress(settings, stop, move |templates, progress, cancel| {
        templates.build(&file, locking, progress, cancel)
    })
    .await?;
    built.without_typescript.iter().for_each(warn_of_typescript);
    let state = if built.was_up_to_date {
        msg!("cli-up-to-date")
    } else {
        msg!("cli-ready")
    };
    report(&built.template, state);
    Ok(())
}

async fn build_default(
    settings: &Settings,
    must_be_whole: bool,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let template = ensure(settings, Depth::Full, stop).await?;
    for extra in Extra::ALL {
        let built = template.clone();
        if let Err(error) = with_progress(settings, stop, move |templates, progress, cancel| {
            templates.remove_other_versions();
            templates.add_extra(&built, extra, progress, cancel)
        })
        .await
        {
            anyhow::ensure!(!stop.is_cancelled() && !must_be_whole, error);
            match extra {
                Extra::TypeScript => warn_of_typescript(&error),
                Extra::NpmPackages => note(msg!("cli-no-npm", error)),
            }
        }
    }
    report(&template, msg!("cli-ready"));
    Ok(())
}

fn warn_of_typescript(error: &impl std::fmt::Display) {
    let error = localised(error);
    note(msg!("cli-no-typescript", error));
}

pub fn report(template: &Template, state: impl ToMessage) {
    let (template, dir) = (describe(template), template.dir.display());
    let line = localised(msg!("cli-template-state", template, state, dir));
    print(inert(&line));
}
