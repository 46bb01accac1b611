//! A run as a person sees it: its output as it comes, then a short summary on stderr.

use std::io::{IsTerminal, Write};
use std::path::Path;

use fumehood_service::{Error, RunEvent};
use fumehood_types::{Handling, RunResult, Stream, ToMessage, msg, word};
use indicatif::BinaryBytes;
use tokio::sync::mpsc::Receiver;

use crate::terminal::{inert, note};

const MAX_VALUE_CHARACTERS: usize = 2000;

pub fn stream(mut events: Receiver<Result<RunEvent, Error>>) {
    let mut is_mid_line = false;
    while let Some(event) = events.blocking_recv() {
        let Ok(RunEvent::Output { stream, text, .. }) = event else {
            continue;
        };
        is_mid_line = !text.ends_with('\n');
        match stream {
            Stream::Stdout => relay(std::io::stdout(), &text),
            Stream::Stderr => relay(std::io::stderr(), &text),
        }
    }
    if is_mid_line {
        eprintln!();
    }
}

fn relay(mut target: impl Write + IsTerminal, text: &str) {
    let shown = if target.is_terminal() {
        &inert(text)
    } else {
        text
    };
    let _ = target
        .write_all(shown.as_bytes())
        .and_then(|()| target.flush());
}

pub fn summarize(result: &RunResult, folder: &Path) {
    if let Some(error) = &result.error {
        if !error.traceback.is_empty() {
            note(error.traceback.trim_end());
        }
        if error.traceback.is_empty() || result.limit.is_some() {
            note(error.to_message());
        }
    }
    if let Some(value) = &result.value {
        let shown: String = value.get().chars().take(MAX_VALUE_CHARACTERS).collect();
        note(if shown.len() < value.get().len() {
            msg!("cli-value-cut", shown)
        } else {
            msg!("cli-value", shown)
        });
    }
    for warning in &result.warnings {
        note(msg!("cli-run-warning", warning));
    }
    for artifact in &result.artifacts {
        note(match artifact.review_reason() {
            Some(reason) if artifact.handling == Handling::Review => {
                msg!("cli-held-file", artifact.path, reason)
            }
            _ => msg!(
                "cli-saved",
                path = folder.join(&artifact.path),
                size = BinaryBytes(artifact.size_bytes)
            ),
        });
    }
    note(msg!(
        "cli-status",
        status = word(&result.status),
        result.duration_ms,
        result.usage.cpu_ms,
        memory = BinaryBytes(result.usage.peak_memory_bytes)
    ));
}
