//! Hosts in one spelling, and the patterns that rules give for them.

use std::fmt;
use std::net::IpAddr;

use fumehood_types::{Message, ToMessage, msg};

const MAX_NAME_BYTES: usize = 253;
const MAX_LABEL_BYTES: usize = 63;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Host {
    /// In lower-case ASCII, without a final dot.
    Name(String),
    Address(IpAddr),
}

impl Host {
    /// Reads a host as a browser does, so `0x7f.1` and `2130706433` are addresses and not names.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(address) = text.parse::<IpAddr>() {
            return Some(Self::Address(address.to_canonical()));
        }
        match url::Host::parse(text).ok()? {
            url::Host::Ipv4(address) => Some(Self::Address(address.into())),
            url::Host::Ipv6(address) => Some(Self::Address(address.to_canonical())),
            url::Host::Domain(name) => {
                let name = name.strip_suffix('.').unwrap_or(&name);
                (name.len() <= MAX_NAME_BYTES && name.split('.').all(is_label))
                    .then(|| Self::Name(name.to_owned()))
            }
        }
    }

    /// Without the brackets that a URL puts around an IPv6 address.
    pub fn bare(&self) -> String {
        match self {
            Self::Name(name) => name.clone(),
            Self::Address(address) => address.to_string(),
        }
    }
}

fn is_label(label: &str) -> bool {
    (1..=MAX_LABEL_BYTES).contains(&label.len())
        && label
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]"),
            Self::Address(address) => address.fmt(formatter),
            Self::Name(name) => name.fmt(formatter),
        }
    }
}

/// Where a request goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub is_tls: bool,
    pub host: Host,
    pub port: u16,
}

impl Origin {
    pub fn of_url(text: &str) -> Option<Self> {
        let url = url::Url::parse(text).ok()?;
        matches!(url.scheme(), "http" | "https").then_some(Self {
            is_tls: url.scheme() == "https",
            host: url.host_str().and_then(Host::parse)?,
            port: url.port_or_known_default()?,
        })
    }

    /// With the path. The error never repeats the URL, which may hold a password.
    pub(super) fn from_setting(text: &str) -> Result<(Self, String), Message> {
        const EXPECTED: Message = msg!("setting-url");
        let url = url::Url::parse(text).map_err(|_| EXPECTED)?;
        let origin = Self::of_url(text).ok_or(EXPECTED)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(msg!("setting-url-credentials"));
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(msg!("setting-url-query"));
        }
        Ok((origin, url.path().to_owned()))
    }

    pub fn default_port(is_tls: bool) -> u16 {
        if is_tls { 443 } else { 80 }
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_tls { "https" } else { "http" }
    }

    /// As in a `Host` header.
    pub fn authority(&self) -> String {
        if self.port == Self::default_port(self.is_tls) {
            self.host.to_string()
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}://{}", self.scheme(), self.authority())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    Any,
    /// Names at any depth beneath this one, which is kept with a leading dot.
    Beneath(String),
    Exact(Host),
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, Message> {
        let pattern = match text.strip_prefix("*.").map(Host::parse) {
            None if text == "*" => Some(Self::Any),
            None => Host::parse(text).map(Self::Exact),
            Some(Some(Host::Name(name))) => Some(Self::Beneath(format!(".{name}"))),
            Some(_) => None,
        };
        pattern.ok_or_else(|| msg!("setting-domain", text))
    }

    pub fn matches(&self, host: &Host) -> bool {
        match self {
            Self::Any => true,
            Self::Beneath(suffix) => matches!(host, Host::Name(name) if name.ends_with(suffix)),
            Self::Exact(exact) => exact == host,
        }
    }
}

impl ToMessage for Pattern {
    fn to_message(&self) -> Message {
        match self {
            Self::Any => msg!("profile-any-host"),
            Self::Beneath(suffix) => format!("*{suffix}").into(),
            Self::Exact(host) => host.to_string().into(),
        }
    }
}
