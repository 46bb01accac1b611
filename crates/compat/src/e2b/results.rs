//! The lines of an execution's reply.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_types::{Display, RunResult, Stream, Timestamp, Truncated, WarningCode};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::charts;

/// Only ASCII: one client breaks a character that two chunks share, and another splits at U+2028.
pub(super) fn line(message: &impl Serialize) -> String {
    let text = serde_json::to_string(message).unwrap_or_default();
    if text.is_ascii() {
        return text + "\n";
    }
    let mut escaped = String::with_capacity(2 * text.len());
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            _ => _ = write!(escaped, "\\u{unit:04x}"),
        }
    }
    escaped + "\n"
}

/// No line for no text.
pub(super) fn output(stream: Stream, text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let nanos = Timestamp::now().micros().saturating_mul(1000);
    line(&json!({"type": stream, "text": text, "timestamp": nanos}))
}

pub(super) fn error(name: &str, value: &str, traceback: &str) -> String {
    let traceback = match traceback {
        "" => format!("{name}: {value}"),
        given => given.to_owned(),
    };
    line(&json!({"type": "error", "name": name, "value": value, "traceback": traceback}))
}

/// The protocol has no warnings, so those about what the client has lost go to stderr.
pub(super) fn closing(result: &RunResult) -> String {
    let losses = result.warnings.iter().filter(|warning| {
        matches!(
            warning.code,
            WarningCode::VariablesRolledBack
                | WarningCode::VariablesReset
                | WarningCode::ThreadsLost
                | WarningCode::FilesClosed
        )
    });
    let cut = result.truncated.contains(&Truncated::Displays);
    let mut lines: String = losses
        .map(|warning| warning.message.as_str())
        .chain(cut.then_some("Some results were left out, to fit the output limit."))
        .map(|note| output(Stream::Stderr, &format!("[Fumehood: {note}]\n")))
        .collect();
    if let Some(failure) = &result.error {
        lines += &error(&failure.name, &failure.message, &failure.traceback);
    }
    lines + "{\"type\":\"end_of_execution\"}\n"
}

#[derive(Default, Serialize)]
struct ResultLine<'a> {
    #[serde(flatten)]
    forms: Map<String, Value>,
    /// The run's value as it came, so that its integers stay exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    json: Option<&'a RawValue>,
}

pub(super) fn display(
    result: &RunResult,
    Display { forms, image }: &Display,
    image_bytes: Option<Vec<u8>>,
    is_python: bool,
) -> String {
    let text = if is_python {
        unquoted(&forms.text)
    } else {
        &forms.text
    };
    let picture =
        image
            .as_ref()
            .zip(image_bytes)
            .map(|(image, bytes)| match image.media_type.as_str() {
                "image/svg+xml" => ("svg", json!(String::from_utf8_lossy(&bytes))),
                "image/jpeg" => ("jpeg", json!(BASE64_STANDARD.encode(bytes))),
                _ => ("png", json!(BASE64_STANDARD.encode(bytes))),
            });
    let rich = [
        ("html", json!(forms.html)),
        ("markdown", json!(forms.markdown)),
        ("latex", json!(forms.latex)),
        ("json", json!(forms.json)),
        ("data", json!(forms.table.as_ref().and_then(columns))),
        (
            "chart",
            json!(forms.chart.as_ref().and_then(charts::convert)),
        ),
    ];
    let rich = rich.into_iter().chain(picture);
    let mut shown = ResultLine::default();
    let given = rich.filter(|(_, form)| !form.is_null());
    shown
        .forms
        .extend(given.map(|(name, form)| (name.to_owned(), form)));
    let is_plain_value = forms.is_value && shown.forms.is_empty();
    if is_plain_value && !result.truncated.contains(&Truncated::Value) {
        let value = result.value.as_deref();
        shown.json = value.filter(|value| value.get().starts_with(['[', '{']));
    }
    shown.forms.insert("type".to_owned(), "result".into());
    shown
        .forms
        .insert("is_main_result".to_owned(), forms.is_value.into());
    if !text.is_empty() || forms.is_value {
        shown.forms.insert("text".to_owned(), text.into());
    }
    line(&shown)
}

/// E2B drops the quotes around a string's `repr`.
fn unquoted(text: &str) -> &str {
    let within = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote);
    within('\'').or_else(|| within('"')).unwrap_or(text)
}

/// A table as a list for each column. Clients take that for all of it, so a part is left out.
fn columns(table: &Value) -> Option<Map<String, Value>> {
    let names = table["columns"].as_array()?;
    let rows = table["rows"].as_array()?;
    let is_whole = table["total_rows"] == rows.len() && table["total_columns"] == names.len();
    // The code could send anything, and rows too short would be filled out at our expense.
    let is_full = |row: &Value| row.as_array().is_some_and(|row| row.len() == names.len());
    if !is_whole || !rows.iter().all(is_full) {
        return None;
    }
    let column = |at: usize| rows.iter().map(|row| row[at].clone()).collect::<Value>();
    names
        .iter()
        .enumerate()
        .map(|(at, name)| Some((name.as_str()?.to_owned(), column(at))))
        .collect()
}
