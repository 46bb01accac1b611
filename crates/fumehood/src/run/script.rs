//! Reads a script the way editors save one.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use encoding_rs::{Encoding, UTF_8};
use fumehood_service::MAX_CODE_BYTES;
use fumehood_types::{Language, msg};

use crate::settings::Settings;

/// Copies a script as UTF-8. A comment that names no encoding is only a comment.
const TRANSCODE: &str = "
import io, sys, tokenize
script = sys.stdin.buffer.read()
try:
    encoding, _ = tokenize.detect_encoding(io.BytesIO(bytes(b for b in script if b < 128)).readline)
except SyntaxError:
    encoding = 'utf-8'
sys.stdout.buffer.write(script.decode(encoding).encode())";

pub async fn read(path: PathBuf, settings: &Settings) -> anyhow::Result<String> {
    let python = settings.python.clone().unwrap_or_else(|| "python3".into());
    let (sender, receiver) = tokio::sync::oneshot::channel();
    // A thread of its own, which exit does not wait for: a read from a terminal cannot be cancelled.
    std::thread::spawn(move || {
        let script = read_bytes(&path).and_then(|bytes| decode(&bytes, &python));
        sender.send(script.with_context(|| msg!("cli-script-unreadable", path)))
    });
    receiver.await?
}

pub fn language_of(path: &Path) -> Option<Language> {
    match path.extension()?.to_str()? {
        "js" | "mjs" | "cjs" => Some(Language::Javascript),
        "ts" | "mts" | "cts" => Some(Language::Typescript),
        "sh" | "bash" => Some(Language::Bash),
        _ => None,
    }
}

fn read_bytes(path: &Path) -> anyhow::Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    source
        .take(MAX_CODE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_CODE_BYTES, msg!("cli-script-too-large"));
    Ok(bytes)
}

/// By its byte order mark, else by its coding line, else as UTF-8. The review and the run both get
/// this text, so neither heeds the coding line again.
fn decode(bytes: &[u8], python: &Path) -> anyhow::Result<String> {
    if may_name_other_encoding(bytes) {
        return transcode(bytes, python);
    }
    let (text, encoding, has_errors) = UTF_8.decode(bytes);
    ensure!(
        !has_errors,
        msg!("cli-script-encoding", name = encoding.name())
    );
    Ok(text.into_owned())
}

/// Spares all other scripts the start of a Python.
fn may_name_other_encoding(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let mut comments = text.lines().take(2).filter(|line| line.contains('#'));
    Encoding::for_bom(bytes).is_none()
        && comments.any(|line| line.contains("coding") && !line.contains("coding: utf-8"))
}

fn transcode(bytes: &[u8], python: &Path) -> anyhow::Result<String> {
    let mut child = Command::new(python)
        .args(["-I", "-S", "-c", TRANSCODE])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context(msg!("cli-script-needs-python"))?;
    child.stdin.take().expect("it is piped").write_all(bytes)?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), msg!("cli-script-miscoded"));
    Ok(String::from_utf8(output.stdout)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_or_a_coding_line_settles_the_encoding() {
        let decode = |bytes: &[u8]| decode(bytes, Path::new("python3"));
        assert_eq!(decode(b"\xef\xbb\xbf'\xe9\x94\x80'").unwrap(), "'销'");
        assert_eq!(decode(b"\xff\xfe'\0\x00\x95'\0").unwrap(), "'销'");
        assert_eq!(
            decode(b"# -*- coding: cp936 -*-\n'\xcf\xfa'").unwrap(),
            "# -*- coding: cp936 -*-\n'销'"
        );
        assert!(
            decode(b"'\xcf\xfa'")
                .unwrap_err()
                .to_string()
                .contains("UTF-8")
        );
    }
}
