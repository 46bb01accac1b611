//! Reads a script the way editors save one.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use fumehood_service::MAX_CODE_BYTES;
use fumehood_types::Language;

pub async fn read(path: PathBuf) -> anyhow::Result<String> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    // A thread of its own, which exit does not wait for: a read from a terminal cannot be cancelled.
    std::thread::spawn(move || {
        let script = read_bytes(&path).and_then(|bytes| decode(&bytes));
        sender.send(script.with_context(|| format!("could not read the script {}", path.display())))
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
    ensure!(
        bytes.len() <= MAX_CODE_BYTES,
        "it is larger than the limit of 5 MiB. Pass data with --input instead"
    );
    Ok(bytes)
}

/// By its byte order mark, else by its coding line, else as UTF-8.
fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let (encoding, mark_length) =
        Encoding::for_bom(bytes).unwrap_or_else(|| (declared_encoding(bytes).unwrap_or(UTF_8), 0));
    match encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_length..]) {
        Some(text) => Ok(text.into_owned()),
        None => bail!(
            "it is not valid {}. Save it as UTF-8, or name its encoding in the first line, as in `# coding: gbk`",
            encoding.name()
        ),
    }
}

/// PEP 263: a comment in the first two lines.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    bytes.split(|byte| *byte == b'\n').take(2).find_map(|line| {
        let line = String::from_utf8_lossy(line);
        let after = line
            .trim_start()
            .strip_prefix('#')?
            .split_once("coding")?
            .1
            .strip_prefix([':', '='])?;
        let name = after
            .trim_start()
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_')
            .next()?;
        // Python's names for these differ from the web's.
        let label = match name.to_ascii_lowercase().replace('_', "-").as_str() {
            "latin-1" => "latin1".to_owned(),
            "cp936" => "gbk".to_owned(),
            "cp950" => "big5".to_owned(),
            "cp932" => "shift-jis".to_owned(),
            "cp949" => "euc-kr".to_owned(),
            other => other.to_owned(),
        };
        Encoding::for_label(label.as_bytes())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_or_a_coding_line_settles_the_encoding() {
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
