//! Tells a model what became of its call, in few characters.

use std::fmt::Write;

use fumehood_service::Outcome;
use fumehood_types::{
    Artifact, CodeError, Display, Handling, KIB, MIB, RunId, RunResult, Status, Summary, Truncated,
    Variables, Warning, WarningCode, word,
};

use crate::budget::{Part, fit, shorten};
use crate::conversation::REPLACED;
use fumehood_service::Error;

/// Claims on the budget. A model can act on an error and a loss without seeing any output.
const VITAL: usize = 8;
const USEFUL: usize = 3;
const BULKY: usize = 2;
const MAX_COLUMNS_CHARACTERS: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub is_error: bool,
    pub run_id: Option<RunId>,
    /// Checked images, for a protocol that can show them.
    pub images: Vec<super::Picture>,
}

impl Reply {
    pub(crate) fn plain(text: &str, max_characters: usize) -> Self {
        Self {
            text: shorten(text, max_characters),
            ..Self::default()
        }
    }

    /// For a call that started nothing.
    pub fn refusal(error: &Error, max_characters: usize) -> Self {
        let text = format!("status: rejected\nerror: {error}");
        Self {
            is_error: true,
            ..Self::plain(&text, max_characters)
        }
    }

    pub(crate) fn of_run(
        result: &RunResult,
        is_replaced: bool,
        hint: &str,
        max_characters: usize,
    ) -> Self {
        let (losses, warnings): (Vec<_>, Vec<_>) = result.warnings.iter().partition(|warning| {
            matches!(
                warning.code,
                WarningCode::VariablesReset
                    | WarningCode::VariablesRolledBack
                    | WarningCode::FilesClosed
            )
        });
        let value = result.value.as_ref().map(|value| compact(value.get()));
        // A table reads better, and is shorter, as it is displayed than as JSON.
        let is_displayed = result.displays.iter().any(|shown| shown.forms.is_value);
        let value = value.filter(|value| value != "null" && !is_displayed);
        let installed = result.packages.iter();
        let installed: Vec<_> = installed
            .map(|it| format!("{} {}", it.name, it.version))
            .collect();
        let traceback = result.error.as_ref().map(|error| error.traceback.as_str());
        let output = [
            Part::new(BULKY, block("stdout", &result.stdout)),
            Part::new(BULKY, block("stderr", &result.stderr)),
            Part::new(
                BULKY,
                list("displayed", result.displays.iter().filter_map(shown)),
            ),
            Part::new(USEFUL, block("value", &value.unwrap_or_default())),
            Part::new(USEFUL, list("files", result.artifacts.iter().map(file))),
            Part::new(BULKY, block("installed", &installed.join(", "))),
        ];
        let mut parts = vec![
            Part::new(VITAL, status(result.status, result.error.as_ref())),
            Part::new(VITAL, variables(result, is_replaced, &losses)),
            Part::new(USEFUL, block("hint", hint)),
            Part::new(BULKY, traceback.unwrap_or_default().trim_end()),
        ];
        let is_silent = output.iter().all(Part::is_empty);
        parts.extend(output);
        if is_silent && result.status == Status::Success {
            parts.push(Part::new(USEFUL, "(no output)"));
        }
        // A stream that was shortened says so itself.
        let shortened = result.truncated.iter().filter_map(|part| match part {
            Truncated::Value => Some("- The value was too large to return whole.".to_owned()),
            Truncated::Displays => Some("- Some displays were left out.".to_owned()),
            Truncated::Stdout | Truncated::Stderr => None,
        });
        let warnings = warnings.into_iter().map(warning).chain(shortened);
        parts.push(Part::new(BULKY, list("warnings", warnings)));
        Self {
            text: fit(&parts, max_characters),
            is_error: result.status != Status::Success,
            run_id: Some(result.id.clone()),
            images: Vec::new(),
        }
    }

    pub(crate) fn of_command(
        outcome: &Outcome,
        is_replaced: bool,
        warnings: &[Warning],
        max_characters: usize,
    ) -> Self {
        let exit_code = outcome.exit_code.map(|code| code.to_string());
        // The exit code says all that an ordinary failure's error would.
        let error = outcome
            .error
            .as_ref()
            .filter(|_| outcome.status != Status::Error);
        let warnings = warnings.iter().map(warning);
        let parts = [
            Part::new(VITAL, status(outcome.status, error)),
            Part::new(VITAL, block("exit code", &exit_code.unwrap_or_default())),
            Part::new(
                VITAL,
                block("hint", if is_replaced { REPLACED } else { "" }),
            ),
            Part::new(USEFUL, block("stdout", &outcome.stdout)),
            Part::new(USEFUL, block("stderr", &outcome.stderr)),
            Part::new(BULKY, list("warnings", warnings)),
        ];
        Self {
            text: fit(&parts, max_characters),
            is_error: outcome.status != Status::Success,
            ..Self::default()
        }
    }
}

fn status(status: Status, error: Option<&CodeError>) -> String {
    let mut text = format!("status: {}", word(&status));
    if let Some(error) = error {
        let line = error.line.map(|line| format!(" (line {line})"));
        let (name, line) = (&error.name, line.unwrap_or_default());
        let _ = write!(text, "\nerror: {name}{line}: {}", error.message.trim_end());
    }
    text
}

/// After a failure, that they were kept is news too.
fn variables(result: &RunResult, is_replaced: bool, losses: &[&Warning]) -> String {
    let state = match result.variables {
        _ if is_replaced => &format!("lost. {REPLACED}"),
        Some(Variables::Reset) => "lost.",
        Some(Variables::RolledBack) => "rolled back.",
        Some(Variables::Kept) if result.status != Status::Success => "kept.",
        _ => return String::new(),
    };
    let reasons = losses.iter().map(|loss| loss.message.as_str());
    let sentences: Vec<_> = std::iter::once(state).chain(reasons).collect();
    block("variables", &sentences.join(" "))
}

/// Without the spaces and `\u` escapes that a tool's JSON may have. Numbers keep every digit.
fn compact(json: &str) -> String {
    let (mut text, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(start) = rest.find('"') {
        text.extend(rest[..start].split_whitespace());
        rest = &rest[start..];
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let Some(Ok(string)) = strings.next() else {
            return text + rest;
        };
        text.push_str(&serde_json::Value::from(string).to_string());
        rest = &rest[strings.byte_offset()..];
    }
    text.extend(rest.split_whitespace());
    text
}

fn block(label: &str, text: &str) -> String {
    match text.trim_end() {
        "" => String::new(),
        text if text.contains('\n') => format!("{label}:\n{text}"),
        text => format!("{label}: {text}"),
    }
}

fn list(label: &str, lines: impl Iterator<Item = String>) -> String {
    let lines: Vec<_> = lines.collect();
    if lines.is_empty() {
        return String::new();
    }
    format!("{label}:\n{}", lines.join("\n"))
}

fn warning(warning: &Warning) -> String {
    format!("- {}", warning.message)
}

/// An image is among the files, so only a chart's title adds anything.
fn shown(display: &Display) -> Option<String> {
    let forms = &display.forms;
    let Some(image) = &display.image else {
        return Some(forms.markdown.as_ref().unwrap_or(&forms.text).clone());
    };
    let title = forms.chart.as_ref()?["title"].as_str()?;
    (!title.is_empty()).then(|| format!("the chart \"{title}\", as {}", image.path))
}

fn file(artifact: &Artifact) -> String {
    let mut facts = vec![
        format!("id {}", artifact.id),
        artifact.media_type.clone(),
        size((artifact.original.as_ref()).map_or(artifact.size_bytes, |it| it.size_bytes)),
    ];
    if let Some(Summary::Table { rows, columns, .. }) = &artifact.summary {
        let columns = shorten(&columns.join(", "), MAX_COLUMNS_CHARACTERS);
        facts.push(format!("{rows} rows of {columns}"));
    }
    if artifact.handling == Handling::Review {
        let reason = artifact.review_reason.as_deref().unwrap_or_default();
        facts.push(format!("held until a person releases it: {reason}"));
    }
    format!("- {} ({})", artifact.path, facts.join("; "))
}

pub(crate) fn size(bytes: u64) -> String {
    match bytes {
        ..10_000 => format!("{bytes} bytes"),
        10_000..10_000_000 => format!("{} KiB", bytes.div_ceil(KIB)),
        _ => format!("{} MiB", bytes.div_ceil(MIB)),
    }
}
