//! A run as a person sees it: its output as it comes, then a short summary on stderr.

use std::io::{IsTerminal, Write};
use std::path::Path;

use fumehood_service::{Error, RunEvent};
use fumehood_types::{Handling, RunResult, Stream, word};
use indicatif::BinaryBytes;
use tokio::sync::mpsc::Receiver;

use crate::terminal::inert;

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
    let mut lines = Vec::new();
    if let Some(error) = &result.error {
        lines.extend((!error.traceback.is_empty()).then(|| error.traceback.trim_end().to_owned()));
        if error.traceback.is_empty() || result.limit.is_some() {
            lines.push(error.message.clone());
        }
    }
    if let Some(value) = &result.value {
        let shown: String = value.get().chars().take(MAX_VALUE_CHARACTERS).collect();
        let more = if shown.len() < value.get().len() {
            "… (--json gives all of it)"
        } else {
            ""
        };
        lines.push(format!("Value: {shown}{more}"));
    }
    lines.extend(
        result
            .warnings
            .iter()
            .map(|warning| format!("Warning: {}", warning.message)),
    );
    for artifact in &result.artifacts {
        lines.push(match &artifact.review_reason {
            Some(reason) if artifact.handling == Handling::Review => format!(
                "Held {} for review: {reason}. Pass --release to save it.",
                artifact.path
            ),
            _ => format!(
                "Saved {} ({})",
                folder.join(&artifact.path).display(),
                BinaryBytes(artifact.size_bytes)
            ),
        });
    }
    lines.push(format!(
        "Status: {} in {} ms, using {} ms of CPU and {} of memory.",
        word(&result.status),
        result.duration_ms,
        result.usage.cpu_ms,
        BinaryBytes(result.usage.peak_memory_bytes)
    ));
    eprintln!("{}", inert(&lines.join("\n")));
}
