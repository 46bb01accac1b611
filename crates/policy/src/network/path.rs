//! Paths in one spelling, so that a prefix means to the server what it means to a rule.

use std::fmt::{self, Write};

use fumehood_types::{Message, msg};
use percent_encoding::percent_decode;

/// More than any stack of servers decodes.
const MAX_DECODINGS: usize = 4;

/// Decodes needless escapes, and removes `.`, `..` and repeated slashes.
///
/// `None` if some server could still find a `..` in the result.
pub(super) fn normalise(path: &str) -> Option<String> {
    let respelled = respell(path.strip_prefix('/')?)?;
    let mut segments = Vec::new();
    let mut is_folder = false;
    for segment in respelled.split('/') {
        is_folder = matches!(segment, "" | "." | "..");
        if segment == ".." {
            segments.pop();
        } else if !is_folder {
            segments.push(segment);
        }
    }
    if is_folder {
        segments.push("");
    }
    let normal = format!("/{}", segments.join("/"));
    (!may_climb(&normal)).then_some(normal)
}

/// Unreserved characters are never escaped, those that a URL cannot hold always are, and the
/// others stay as they came.
fn respell(path: &str) -> Option<String> {
    let mut respelled = String::with_capacity(path.len());
    let mut bytes = path.bytes();
    while let Some(first) = bytes.next() {
        let (byte, also_plain) = if first == b'%' {
            let mut digit = || char::from(bytes.next()?).to_digit(16);
            (u8::try_from(digit()? * 16 + digit()?).ok()?, &b""[..])
        } else {
            (first, &b"/!$&'()*+,;=:@"[..])
        };
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) || also_plain.contains(&byte) {
            respelled.push(byte.into());
        } else {
            write!(respelled, "%{byte:02X}").ok()?;
        }
    }
    Some(respelled)
}

/// Reads the path as loosely as any server does: decoding it repeatedly, taking `\` for `/`,
/// and ignoring what follows `;`. Bytes that are not UTF-8 may be overlong forms of those.
fn may_climb(path: &str) -> bool {
    let mut text = path.to_owned();
    for _ in 0..=MAX_DECODINGS {
        let Ok(decoded) = percent_decode(text.as_bytes()).decode_utf8() else {
            return true;
        };
        if decoded == text {
            return text.split(['/', '\\']).any(is_parent);
        }
        text = decoded.into_owned();
    }
    true
}

fn is_parent(segment: &str) -> bool {
    let name = segment.split([';', '?', '#', '\0']).next().unwrap_or("");
    let mut visible = name.chars().filter(|character| *character > ' ');
    visible.clone().count() >= 2 && visible.all(|character| character == '.')
}

/// The start of a path. It covers whole segments: `/v1` covers `/v1/x`, but not `/v10`.
#[derive(Clone, Debug)]
pub struct Prefix(String);

impl Prefix {
    pub fn parse(text: &str) -> Result<Self, Message> {
        let normal = normalise(text).filter(|_| !text.contains(['*', '?', '#']));
        normal
            .map(Self)
            .ok_or_else(|| msg!("setting-path-prefix", text))
    }

    /// What follows this prefix in a normalised path.
    pub(super) fn strip<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(&self.0)
            .filter(|rest| self.0.ends_with('/') || rest.is_empty() || rest.starts_with('/'))
    }

    /// Moves a normalised path from beneath this prefix to beneath another.
    pub(super) fn exchange(&self, other: &Self, path: &str) -> Option<String> {
        self.strip(path)?;
        match path.strip_prefix(self.0.trim_end_matches('/'))? {
            "" => Some(other.0.clone()),
            rest => Some(format!("{}{rest}", other.0.trim_end_matches('/'))),
        }
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
