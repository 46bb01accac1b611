//! The server's log, on stderr.

use std::io::IsTerminal;

use serde::Deserialize;
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// `[log]`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LogSettings {
    format: Option<Format>,
    level: Verbosity,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verbosity {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

pub fn start(settings: &LogSettings) {
    let level = match settings.level {
        Verbosity::Error => Level::ERROR,
        Verbosity::Warn => Level::WARN,
        Verbosity::Info => Level::INFO,
        Verbosity::Debug => Level::DEBUG,
    };
    let is_terminal = std::io::stderr().is_terminal();
    // A log that cannot be written, as on a full disk, must not bring the server down.
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    let layer = match settings.format.unwrap_or(if is_terminal {
        Format::Text
    } else {
        Format::Json
    }) {
        Format::Text => layer.with_ansi(is_terminal).boxed(),
        Format::Json => layer.json().flatten_event(true).boxed(),
    };
    let filter = Targets::new()
        .with_default(Level::ERROR)
        // Its messages quote URLs, which may hold a tool's credentials.
        .with_target("rmcp", LevelFilter::OFF)
        .with_target("fumehood", level);
    tracing_subscriber::registry()
        .with(layer)
        .with(filter)
        .init();
}
