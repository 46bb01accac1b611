//! `fumehood template`.

mod build;
mod list;
mod progress;

use std::path::PathBuf;
use std::process::ExitCode;

use fumehood_template::{Depth, ImportOptions, Template, Templates};
use fumehood_types::{Message, msg};
use tokio_util::sync::CancellationToken;

use self::progress::{announce_wait, with_progress};
use crate::settings::Settings;
use crate::startup::stop_on_signal;
use crate::terminal::note;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build a template, unless it is up to date
    Build(build::Options),
    /// List the built templates
    List {
        /// Print a JSON array, with every package's version
        #[arg(long)]
        json: bool,
    },
    /// Remove a template. Sessions that use it go on
    Remove { name: String },
    /// Write a template to a file, for `import` on another machine
    Export {
        name: String,
        /// A tar archive, compressed if its name ends in .gz or .tgz
        file: PathBuf,
    },
    /// Add a template from a file that `export` wrote
    Import {
        file: PathBuf,
        /// The name to give it [default: the one that it had]
        #[arg(long)]
        name: Option<String>,
        /// Replace a template of the same name
        #[arg(long)]
        replace: bool,
        /// Refuse a file that unpacks to more than this
        #[arg(long, value_name = "MIB", default_value_t = 16_384)]
        max_size_mib: u32,
    },
}

pub async fn command(command: Command, settings: &Settings) -> anyhow::Result<ExitCode> {
    let stop = &stop_on_signal()?;
    match command {
        Command::Build(options) => build::command(options, settings, stop).await?,
        Command::List { json } => list::command(settings, json)?,
        Command::Remove { name } => {
            let removed = msg!("cli-template-removed", name);
            let is_in_use = with_progress(settings, stop, move |templates, _, cancel| {
                templates.remove(&name, announce_wait, cancel)
            });
            if is_in_use.await? {
                note(msg!("cli-template-in-use", removed));
            } else {
                note(removed);
            }
        }
        Command::Export { name, file } => {
            let exported = msg!("cli-template-exported", name, file);
            with_progress(settings, stop, move |templates, _, cancel| {
                templates.export(&name, &file, cancel)
            })
            .await?;
            note(exported);
        }
        Command::Import {
            file,
            name,
            replace,
            max_size_mib,
        } => {
            let options = ImportOptions {
                name,
                replace,
                max_bytes: u64::from(max_size_mib) << 20,
            };
            let imported = with_progress(settings, stop, move |templates, _, cancel| {
                templates.import(&file, &options, announce_wait, cancel)
            });
            build::report(&imported.await?, msg!("cli-ready"));
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn describe(template: &Template) -> Message {
    let count = template.packages.len()
        + template.all_npm_packages().len()
        + template.debian_packages.len();
    let python = &template.python_version;
    msg!("doctor-template", template.name, python, count)
}

/// The default template, built first if need be.
pub async fn ensure(
    settings: &Settings,
    depth: Depth,
    stop: &CancellationToken,
) -> anyhow::Result<Template> {
    with_progress(settings, stop, move |templates, progress, cancel| {
        Templates {
            depth,
            ..templates.clone()
        }
        .ensure_default(progress, cancel)
    })
    .await
}
