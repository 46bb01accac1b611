//! The file to which the SDKs append variables for later commands.

use std::collections::BTreeMap;

use fumehood_service::{Error, InSession};
use futures_util::TryStreamExt;

/// The SDKs find the file through this variable, and fail clearly without it.
const VARIABLE: &str = "EXECD_ENVS";
const PATH: &str = "/tmp/.execd-envs";
const MAX_BYTES: u64 = 64 * 1024;

pub(super) async fn variables(session: &InSession) -> Result<BTreeMap<String, String>, Error> {
    let files = match session.clone().files().await {
        Err(Error::Forbidden(_)) => return Ok(BTreeMap::new()),
        files => files?,
    };
    let mut variables = BTreeMap::new();
    // The code may have put anything there, which must not stop the command that would mend it.
    if let Ok(file) = files
        .read_part(PATH, |size| size.saturating_sub(MAX_BYTES)..size)
        .await
    {
        let chunks: Vec<_> = file.content.try_collect().await?;
        variables = parse(&String::from_utf8_lossy(&chunks.concat()));
    }
    variables.insert(VARIABLE.into(), PATH.into());
    Ok(variables)
}

/// Reads `NAME=plain`, `NAME='over several lines'` and `NAME="with escapes"`. The last one counts.
fn parse(mut text: &str) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    while !text.is_empty() {
        let (line, mut rest) = text.split_once('\n').unwrap_or((text, ""));
        if let Some((name, given)) = line.split_once('=') {
            let quoted = text[name.len() + 1..].strip_prefix('\'');
            let value = if let Some((value, after)) = quoted.and_then(|text| text.split_once('\''))
            {
                rest = after;
                value.to_owned()
            } else {
                let escaped = given
                    .strip_prefix('"')
                    .and_then(|text| text.strip_suffix('"'));
                escaped.map_or_else(|| given.to_owned(), unescape)
            };
            let is_name = name
                .chars()
                .all(|each| each.is_ascii_alphanumeric() || each == '_');
            if is_name && !name.is_empty() && !value.contains('\0') {
                variables.insert(name.to_owned(), value);
            }
        }
        text = rest;
    }
    variables
}

fn unescape(text: &str) -> String {
    let escapes = [("\\n", "\n"), ("\\r", "\r"), ("\\t", "\t"), ("\\\"", "\"")];
    let pieces = text.split("\\\\").map(|piece| {
        let replace = |piece: String, (from, to): &(&str, &str)| piece.replace(from, to);
        escapes.iter().fold(piece.to_owned(), replace)
    });
    pieces.collect::<Vec<_>>().join("\\")
}
