//! Where a secret is kept, and the header that carries it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use fumehood_types::{Message, ToMessage, msg};
use serde::Deserialize;

/// These frame a request or route it, so the proxy alone sets them.
const RESERVED_HEADERS: [&str; 5] = [
    "connection",
    "content-length",
    "host",
    "transfer-encoding",
    "upgrade",
];

/// `secrets.NAME`, in a rule or in the mapped service.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct SecretSettings {
    variable: Option<String>,
    file: Option<PathBuf>,
    header: Option<String>,
    prefix: Option<String>,
    allow_plain_http: bool,
}

#[derive(Clone)]
pub enum Source {
    /// In the server's environment.
    Variable(String),
    File(PathBuf),
    /// For rules that Fumehood makes itself. No setting holds a value.
    Value(String),
}

impl Source {
    pub(super) fn choose(
        variable: Option<&String>,
        file: Option<&PathBuf>,
    ) -> Result<Option<Self>, Message> {
        match (variable, file) {
            (None, None) => Ok(None),
            (Some(_), Some(_)) => Err(msg!("setting-two-sources")),
            (Some(name), None) if is_variable_name(name) => Ok(Some(Self::Variable(name.clone()))),
            (Some(_), None) => Err(msg!("setting-variable-name")),
            (None, Some(path)) if path.is_absolute() => Ok(Some(Self::File(path.clone()))),
            (None, Some(_)) => Err(msg!("setting-secret-file")),
        }
    }
}

fn is_variable_name(name: &str) -> bool {
    !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl ToMessage for Source {
    fn to_message(&self) -> Message {
        match self {
            Self::Variable(name) => msg!("network-source-variable", name),
            Self::File(path) => msg!("network-source-file", path),
            Self::Value(_) => msg!("network-source-memory"),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_message(), formatter)
    }
}

#[derive(Clone, Debug)]
pub struct Secret {
    pub name: String,
    pub source: Source,
    pub header: String,
    /// Goes before the value, as `Bearer ` does.
    pub prefix: String,
    pub allows_plain_http: bool,
}

impl Secret {
    pub(super) fn all(settings: &BTreeMap<String, SecretSettings>) -> Result<Vec<Self>, Message> {
        let mut secrets: Vec<Self> = Vec::new();
        for (name, settings) in settings {
            let secret = Self::new(name, settings)
                .map_err(|why| msg!("common-about", name, reason = why))?;
            let shares_header = |other: &&Self| other.header.eq_ignore_ascii_case(&secret.header);
            if let Some(other) = secrets.iter().find(shares_header) {
                return Err(msg!("setting-same-header", name, other = other.name));
            }
            secrets.push(secret);
        }
        Ok(secrets)
    }

    fn new(name: &str, settings: &SecretSettings) -> Result<Self, Message> {
        let source = Source::choose(settings.variable.as_ref(), settings.file.as_ref())?
            .ok_or(msg!("setting-no-source"))?;
        let header = settings.header.as_deref().unwrap_or("Authorization");
        if !is_token(header) || RESERVED_HEADERS.contains(&header.to_ascii_lowercase().as_str()) {
            return Err(msg!("setting-secret-header"));
        }
        let usual_prefix = if header.eq_ignore_ascii_case("authorization") {
            "Bearer "
        } else {
            ""
        };
        let prefix = settings.prefix.as_deref().unwrap_or(usual_prefix);
        if !prefix.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
            return Err(msg!("setting-secret-prefix"));
        }
        Ok(Self {
            name: name.to_owned(),
            source,
            header: header.to_owned(),
            prefix: prefix.to_owned(),
            allows_plain_http: settings.allow_plain_http,
        })
    }
}

/// Fit to name a header, a method or a rule.
pub(super) fn is_token(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}
