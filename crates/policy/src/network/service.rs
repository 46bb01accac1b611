//! The one internal service that an operator can map into a sandbox.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use fumehood_types::msg;
use serde::Deserialize;

use super::rule::{parse_method, required};
use super::secret::SecretSettings;
use super::{Host, Origin, Pattern, Permit, Prefix, Refusal, Rule, Secret, invalid};
use crate::{Error, Words};

/// `[profiles.NAME.network.service]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ServiceSettings {
    enabled: Option<bool>,
    url: Option<String>,
    target: Option<String>,
    methods: Option<Words>,
    secrets: BTreeMap<String, SecretSettings>,
}

#[derive(Clone, Debug)]
pub struct MappedService {
    /// On the sandbox's own loopback.
    pub inside: Origin,
    inside_path: Prefix,
    pub(super) target: Origin,
    pub(super) target_path: Prefix,
    pub(super) rule: Rule,
}

impl MappedService {
    /// `None` if the settings turn it off.
    pub(super) fn new(settings: &ServiceSettings) -> Result<Option<Self>, Error> {
        if settings.enabled == Some(false) {
            return Ok(None);
        }
        let url = settings.url.as_deref().unwrap_or_default();
        let (inside, inside_path) = split("service.url", url)?;
        let is_local = match &inside.host {
            Host::Name(name) => name == "localhost",
            Host::Address(address) => *address == IpAddr::V4(Ipv4Addr::LOCALHOST),
        };
        if inside.is_tls || !is_local || inside.port == 0 {
            return Err(invalid("service.url", msg!("setting-service-url")));
        }
        let target = settings.target.as_deref().unwrap_or(url);
        let (target, target_path) = split("service.target", target)?;
        let rule = Rule {
            name: "network.service".to_owned(),
            domains: vec![Pattern::Exact(target.host.clone())],
            methods: required("service.methods", settings.methods.as_ref(), parse_method)?,
            paths: vec![inside_path.clone()],
            secrets: Secret::all(&settings.secrets)
                .map_err(|why| invalid("service.secrets", why))?,
            ..Rule::default()
        };
        if rule.needs_tls() && !target.is_tls {
            return Err(invalid("service.secrets", msg!("setting-plain-target")));
        }
        Ok(Some(Self {
            inside,
            inside_path,
            target,
            target_path,
            rule,
        }))
    }

    /// As the code writes it.
    pub fn url(&self) -> String {
        format!("{}{}", self.inside, self.inside_path)
    }

    pub fn judge(&self, method: &str, path: &str) -> Result<Permit<'_>, Refusal> {
        let permit = self.rule.judge(&self.target, method, path)?;
        let moved = self.inside_path.exchange(&self.target_path, &permit.path);
        Ok(Permit {
            path: moved.ok_or_else(|| Refusal::path(&self.rule))?,
            service: Some(self),
            ..permit
        })
    }

    /// Where a redirect within the service leads, for the code.
    pub fn as_seen_inside(&self, location: &str) -> Option<String> {
        let absolute = location.strip_prefix(&self.target.to_string());
        let local = absolute.unwrap_or(location);
        let (path, rest) = local.split_at(local.find(['?', '#']).unwrap_or(local.len()));
        let path = Some(path).filter(|path| !path.starts_with("//"))?;
        let moved = self.target_path.exchange(&self.inside_path, path)?;
        Some(format!("{}{moved}{rest}", self.inside))
    }
}

fn split(setting: &str, url: &str) -> Result<(Origin, Prefix), Error> {
    let (origin, path) = Origin::from_setting(url).map_err(|why| invalid(setting, why))?;
    let path = Prefix::parse(&path).map_err(|why| invalid(setting, why))?;
    Ok((origin, path))
}
