//! `fumehood serve`.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use tokio::net::TcpListener;

use crate::settings::Settings;
use crate::startup::{self, Lifetime};
use crate::terminal::print;

const DEFAULT_ADDRESS: &str = "127.0.0.1:7878";

#[derive(clap::Args)]
pub struct Options {
    /// The address to listen on [default: 127.0.0.1:7878]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
}

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    let stop = startup::stop_on_signal()?;
    let host = startup::claim_host(settings)?;
    for weakness in startup::weaknesses(&host.enforcement()) {
        tracing::warn!("{weakness}. Run `fumehood doctor` for the fix");
    }
    let address = options
        .listen
        .as_deref()
        .or(settings.listen.as_deref())
        .unwrap_or(DEFAULT_ADDRESS);
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("could not listen on {address} (choose another with --listen)"))?;
    let service = startup::start_service(host, settings, Lifetime::Server, &stop).await?;
    let key = settings.admin_key.clone().unwrap_or_else(|| {
        let key = fumehood_types::random_token(40);
        print(format_args!("Administrator key: {key}"));
        key
    });
    print(format_args!(
        "Listening on http://{}",
        listener.local_addr()?
    ));
    fumehood_server::serve(listener, Arc::new(service), &key, stop).await?;
    Ok(ExitCode::SUCCESS)
}
