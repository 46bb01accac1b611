//! `fumehood storage`.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use fumehood_store::{Copied, Store};
use fumehood_types::msg;

use crate::settings::Settings;
use crate::startup::claim_host;
use crate::terminal::{plain, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Copy the data folder into the PostgreSQL database and the bucket that the settings name
    Copy {
        /// Print the counts as JSON
        #[arg(long)]
        json: bool,
    },
}

pub async fn command(command: Command, settings: &Settings) -> anyhow::Result<ExitCode> {
    let Command::Copy { json } = command;
    let shared = settings
        .shared_storage()?
        .context(msg!("cli-no-copy-target"))?;
    let data_dir = settings.data_dir()?;
    ensure!(
        Store::exists_in(&data_dir),
        msg!("cli-no-installation", data_dir)
    );
    let host = claim_host(settings)?;
    let target = Store::open_shared(&shared).await.map_err(plain)?;
    // The setting is the replicas' key, which need not be the folder's.
    let key = (!Store::has_key_in(&data_dir)).then_some(shared.encryption_key.as_str());
    let source = Store::open(&data_dir, settings.storage.fsync, key)
        .await
        .map_err(plain)?;
    let copied = fumehood_service::copy_installation(&host, &source, &target).await;
    source.close().await;
    target.close().await;
    let copied @ Copied {
        records,
        files,
        folders,
    } = copied.map_err(plain)?;
    if json {
        print(format_args!("{:#}", serde_json::to_value(copied)?));
    } else {
        print(msg!("cli-copied", records, files, folders));
    }
    Ok(ExitCode::SUCCESS)
}
