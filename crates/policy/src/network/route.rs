//! How an allowed host is reached: who resolves its name, and through which proxy.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use fumehood_types::{Message, msg};
use serde::Deserialize;

use super::rule::required;
use super::{Host, NetworkSettings, Origin, Pattern, Source, invalid, parse_all};
use crate::{Error, Words};

const DNS_PORT: u16 = 53;

/// `[profiles.NAME.network.upstream]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct UpstreamSettings {
    enabled: Option<bool>,
    url: String,
    credentials_variable: Option<String>,
    credentials_file: Option<PathBuf>,
    resolves_names: bool,
    bypass: Words,
}

#[derive(Clone, Debug, Default)]
pub struct Route {
    pub hosts: BTreeMap<Host, Vec<IpAddr>>,
    /// Empty for the system's resolver.
    pub name_servers: Vec<SocketAddr>,
    /// Authorities to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    pub upstream: Option<Upstream>,
}

#[derive(Clone, Debug)]
pub struct Upstream {
    pub origin: Origin,
    /// Holds `user:password`.
    pub credentials: Option<Source>,
    /// It is given names, and not the addresses that were checked.
    pub resolves_names: bool,
    pub bypass: Vec<Pattern>,
}

impl Route {
    pub(super) fn with(mut self, settings: &NetworkSettings) -> Result<Self, Error> {
        for (name, addresses) in &settings.hosts {
            let Some(host @ Host::Name(_)) = Host::parse(name) else {
                return Err(invalid("hosts", msg!("setting-host-name", name)));
            };
            let addresses = required("hosts", Some(addresses), parse_address)?;
            self.hosts.insert(host, addresses);
        }
        if let Some(Words(servers)) = &settings.name_servers {
            self.name_servers = parse_all("name_servers", servers, parse_name_server)?;
        }
        if let Some(path) = &settings.ca_file {
            if !path.is_absolute() {
                return Err(invalid("ca_file", msg!("setting-absolute-path")));
            }
            self.ca_file = Some(path.clone());
        }
        if let Some(upstream) = &settings.upstream {
            self.upstream = Upstream::new(upstream)?;
        }
        Ok(self)
    }

    pub fn upstream_for(&self, host: &Host) -> Option<&Upstream> {
        let upstream = self.upstream.as_ref()?;
        let is_bypassed = upstream.bypass.iter().any(|domain| domain.matches(host));
        (!is_bypassed).then_some(upstream)
    }
}

impl Upstream {
    fn new(settings: &UpstreamSettings) -> Result<Option<Self>, Error> {
        if settings.enabled == Some(false) {
            return Ok(None);
        }
        let url =
            Origin::from_setting(&settings.url).map_err(|why| invalid("upstream.url", why))?;
        let credentials = Source::choose(
            settings.credentials_variable.as_ref(),
            settings.credentials_file.as_ref(),
        );
        Ok(Some(Self {
            origin: url.0,
            credentials: credentials.map_err(|why| invalid("upstream's credentials", why))?,
            resolves_names: settings.resolves_names,
            bypass: parse_all("upstream.bypass", &settings.bypass.0, Pattern::parse)?,
        }))
    }
}

fn parse_address(text: &str) -> Result<IpAddr, Message> {
    text.parse().map_err(|_| msg!("setting-address", text))
}

fn parse_name_server(text: &str) -> Result<SocketAddr, Message> {
    text.parse()
        .or_else(|_| parse_address(text).map(|address| (address, DNS_PORT).into()))
}
