//! `fumehood serve`.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use fumehood_analyst::Analyst;
use fumehood_server::Listeners;
use fumehood_service::{Service, SignInLinkRequest};
use fumehood_types::msg;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::settings::Settings;
use crate::startup::{self, Lifetime};
use crate::terminal::{localised, plain, print};
use crate::{logs, sign_in};

/// Within the 30 s that Kubernetes allows by default.
const DEFAULT_GRACE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Options {
    /// The address to listen on [default: 127.0.0.1:7878]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Stop when standard input closes, so as not to outlive the program that started this
    #[arg(long)]
    stop_on_stdin_close: bool,
}

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(
        !options.stop_on_stdin_close || settings.shared_storage()?.is_none(),
        msg!("cli-private-replica")
    );
    logs::start(&settings.log);
    let stop = startup::stop_on_signal()?;
    let host = startup::claim_host(settings)?;
    if options.stop_on_stdin_close {
        let stop = stop.clone();
        // A thread of its own, which exit does not wait for.
        std::thread::spawn(move || {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            stop.cancel();
        });
    }
    log_weaknesses(&host.enforcement());
    let address = options.listen.as_deref().unwrap_or(settings.listen());
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| msg!("cli-cannot-listen", address))?;
    let (replicas, for_replicas) = listen_for_replicas(settings).await?.unzip();
    let lifetime = Lifetime::Server {
        address: Some(listener.local_addr()?),
        for_replicas,
    };
    let service = startup::start_service(host, settings, lifetime, &stop).await?;
    service.lifecycle.keep_swept().await;
    let analyst = Analyst::new(
        Arc::clone(&service),
        &settings.model(),
        settings.analyst.max_repairs,
    )
    .map_err(plain)?;
    analyst.keep_resuming().await;
    // Any other output is kept as a log, which more people read than may administer.
    let is_terminal = std::io::stdout().is_terminal();
    match service.access.create_first_key().await.map_err(plain)? {
        Some(key) if is_terminal => print(msg!("cli-first-key", key)),
        Some(_) => print(msg!("cli-no-key-shown")),
        None => {}
    }
    let address = listener.local_addr()?.to_string();
    // A program that starts a private server has no browser.
    let prints_link = settings.console.print_link.unwrap_or(is_terminal);
    let invitation = if prints_link && !options.stop_on_stdin_close {
        invitation(&service, settings, &address).await
    } else {
        String::new()
    };
    // One write, so that whoever waits for the first line finds the second too.
    print(format!("Listening on http://{address}{invitation}"));

    // Requests are still answered while runs drain, so that their results can be fetched.
    let drained = CancellationToken::new();
    let serving = fumehood_server::serve(
        Listeners {
            clients: listener,
            replicas,
        },
        Arc::clone(&service),
        analyst,
        settings.compat.clone(),
        settings.public_url.as_deref(),
        drained.clone(),
    );
    let draining = async {
        stop.cancelled().await;
        let grace = settings
            .shutdown_grace_seconds
            .map_or(DEFAULT_GRACE, |span| span.0);
        tracing::info!(
            grace_seconds = grace.as_secs_f64(),
            "stopping; signal again to interrupt the runs under way"
        );
        let again = startup::stop_on_signal().unwrap_or_default();
        service
            .lifecycle
            .drain(async { _ = tokio::time::timeout(grace, again.cancelled()).await })
            .await;
        drained.cancel();
        Ok(())
    };
    let served = tokio::select! {
        served = async { tokio::try_join!(serving, draining) } => served.map_err(Into::into),
        () = service.cluster.lease_lost() => Err(anyhow!(
            msg!("cli-lease-lost")
        )),
    };
    service.lifecycle.close().await;
    served.map(|_| ExitCode::SUCCESS)
}

/// With the address at which the others reach it. `None` on a single machine.
async fn listen_for_replicas(
    settings: &Settings,
) -> anyhow::Result<Option<(TcpListener, SocketAddr)>> {
    if settings.shared_storage()?.is_none() {
        return Ok(None);
    }
    let wanted = &settings.replica;
    let listener = TcpListener::bind(&wanted.listen)
        .await
        .with_context(|| msg!("cli-replica-listen", wanted.listen))?;
    let mut address = listener.local_addr()?;
    address.set_ip(wanted.address.unwrap_or(address.ip()));
    ensure!(
        !address.ip().is_unspecified(),
        msg!("cli-replica-address", address)
    );
    Ok(Some((listener, address)))
}

/// Goes to standard output like the first key, and never to the log.
async fn invitation(service: &Service, settings: &Settings, address: &str) -> String {
    let request = SignInLinkRequest::default();
    match service
        .access
        .sign_ins()
        .operators_link(None, request)
        .await
    {
        Ok(link) => {
            let url = sign_in::url(settings, address, &link.secret);
            format!("\n{}", localised(msg!("cli-invitation", url)))
        }
        Err(error) => {
            tracing::info!("no sign-in link is printed: {error}");
            String::new()
        }
    }
}

fn log_weaknesses(enforcement: &fumehood_engine::Enforcement) {
    for weakness in startup::weaknesses(enforcement) {
        tracing::warn!("{weakness}. Run `fumehood doctor` for the fix");
    }
    if !enforcement.workspace_quotas {
        tracing::info!(
            "session workspaces are limited by polling, because data_dir has no project quotas"
        );
    }
}
