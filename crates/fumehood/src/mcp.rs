//! `fumehood mcp`.

use std::io::Read;
use std::process::ExitCode;
use std::sync::Arc;

use fumehood_mcp as mcp;
use fumehood_service::Caller;
use fumehood_toolkit::{Toolkit, ToolkitOptions};
use futures_util::stream;
use tokio::io::AsyncRead;
use tokio::sync::{mpsc, oneshot};
use tokio_util::io::StreamReader;

use crate::logs;
use crate::settings::Settings;
use crate::startup::{self, Lifetime};
use crate::terminal::plain;

#[derive(clap::Args)]
pub struct Options {
    /// The policy to run under
    #[arg(long, value_name = "NAME", default_value = mcp::DEFAULT_PROFILE)]
    profile: String,
    /// The environment to run in [default: default]
    #[arg(long, value_name = "NAME")]
    template: Option<String>,
    /// The most characters of text in a tool's reply [default: 20000]
    #[arg(long, value_name = "COUNT")]
    max_characters: Option<usize>,
}

pub async fn command(options: Options, settings: &Settings) -> anyhow::Result<ExitCode> {
    logs::start(&settings.log);
    let stop = startup::stop_on_signal()?;
    let profiles = settings.profiles()?;
    // One session gains nothing from a pool or from preloading.
    let lifetime = if profiles.get(Some(&options.profile))?.sessions.enabled {
        Lifetime::OneRun
    } else {
        Lifetime::Server {
            address: None,
            for_replicas: None,
        }
    };
    let host = startup::claim_host(settings)?;
    for weakness in startup::weaknesses(&host.enforcement()) {
        tracing::warn!("{weakness}. Run `fumehood doctor` for the fix");
    }
    let options = mcp::toolkit_options(ToolkitOptions {
        profile: Some(options.profile),
        template: options.template,
        max_characters: options.max_characters,
        ..ToolkitOptions::default()
    });

    // A template takes longer to build than a client waits for the handshake.
    let (ready, toolkit) = oneshot::channel();
    let toolkit = async { toolkit.await.map_err(|error| error.to_string())? };
    let serving = async {
        let input = Box::new(stdin());
        let output = Box::new(tokio::io::stdout());
        let served = mcp::serve_streams(input, output, Box::pin(toolkit), stop.child_token()).await;
        stop.cancel();
        served
    };
    let working = async {
        let mut started = None;
        let opening = async {
            let service = startup::start_service(host, settings, lifetime, &stop).await?;
            let service = started.insert(service);
            service.lifecycle.keep_own_swept();
            let toolkit = Toolkit::new(service, &Caller::command_line(), options).await;
            toolkit.map_err(plain)
        };
        let opened: anyhow::Result<_> = opening.await;
        let was_wanted = !stop.is_cancelled();
        let told = opened.as_ref().map(Arc::clone);
        let _ = ready.send(told.map_err(|error| format!("Fumehood could not start: {error:#}")));

        stop.cancelled().await;
        let closed = match opened {
            Ok(toolkit) => toolkit.close().await.map_err(plain),
            Err(error) if was_wanted => Err(error),
            Err(_) => Ok(()),
        };
        if let Some(service) = started {
            service.lifecycle.drain(async {}).await;
            service.lifecycle.close().await;
        }
        closed
    };
    let (served, closed) = tokio::join!(serving, working);
    served?;
    closed.map(|()| ExitCode::SUCCESS)
}

/// Read by a thread of its own, because the runtime would wait for a blocked read before exiting.
fn stdin() -> impl AsyncRead + Send + Unpin {
    let (sender, mut receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let chunk = match std::io::stdin().read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
                read => read.map(|count| std::io::Cursor::new(buffer[..count].to_vec())),
            };
            let has_failed = chunk.is_err();
            if sender.blocking_send(chunk).is_err() || has_failed {
                return;
            }
        }
    });
    StreamReader::new(stream::poll_fn(move |context| receiver.poll_recv(context)))
}
