//! Where an install gets its files: from the profile's mirror, or as this host's own tools do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use fumehood_policy::ManagerRules;
use fumehood_template::Installer;
use fumehood_types::PackageManager::{self, Pip};
use percent_encoding::percent_decode_str;
use url::Url;

/// The name under which a wheel folder is reported, since its path is the operator's business.
const FOLDER_LABEL: &str = "wheel folder";

#[derive(Debug, Default)]
pub(super) struct Sources {
    /// Without one, the tool uses its own default.
    pub index: Option<Url>,
    pub extra_indexes: Vec<Url>,
    /// npm's registries for single scopes.
    pub scopes: BTreeMap<String, Url>,
    pub folders: Vec<PathBuf>,
    /// Web pages that link to wheels.
    pub pages: Vec<Url>,
    pub is_offline: bool,
    /// Hosts whose certificates the operator has chosen not to check.
    pub insecure_hosts: Vec<String>,
    /// The addresses above hold none, because they go into the sandbox.
    pub credentials: Vec<Credential>,
    pub proxy: Option<Url>,
    pub no_proxy: String,
    pub ca_file: Option<PathBuf>,
}

#[derive(Debug)]
pub(super) struct Credential {
    pub address: Url,
    /// `Basic` or `Bearer`.
    pub scheme: &'static str,
    pub value: String,
}

impl Sources {
    pub fn choose(manager: PackageManager, rules: &ManagerRules, host: &Installer) -> Self {
        let mut sources = if manager == Pip {
            Self::of_pip(host)
        } else {
            Self::of_npm(host)
        };
        if rules.has_source() {
            sources = Self {
                index: rules.mirror.clone(),
                folders: rules.folder.iter().cloned().collect(),
                is_offline: rules.mirror.is_none(),
                insecure_hosts: sources.insecure_hosts,
                proxy: sources.proxy,
                no_proxy: sources.no_proxy,
                ca_file: sources.ca_file,
                ..Self::default()
            };
        }
        let variable =
            |names: [&str; 2]| names.into_iter().find_map(|name| std::env::var(name).ok());
        sources.proxy = sources
            .proxy
            .or_else(|| proxy_address(&variable(["https_proxy", "HTTPS_PROXY"])?));
        sources.no_proxy = format!(
            "{},{}",
            sources.no_proxy,
            variable(["no_proxy", "NO_PROXY"]).unwrap_or_default()
        );
        let addresses = (sources.index.iter_mut())
            .chain(&mut sources.extra_indexes)
            .chain(sources.scopes.values_mut())
            .chain(&mut sources.pages);
        sources
            .credentials
            .extend(addresses.filter_map(take_credential));
        sources
    }

    fn of_pip(host: &Installer) -> Self {
        if let Some(folder) = &host.wheel_dir {
            return Self {
                folders: vec![folder.clone()],
                is_offline: true,
                ..Self::default()
            };
        }
        let words = |name: &str| {
            host.uv_variables
                .get(name)
                .into_iter()
                .flat_map(|value| value.split_whitespace())
        };
        let links = || host.find_links.iter().map(String::as_str);
        let holds_files = |folder: &PathBuf| {
            folder.is_absolute()
                && folder
                    .read_dir()
                    .is_ok_and(|mut entries| entries.next().is_some())
        };
        Self {
            index: words("UV_DEFAULT_INDEX").find_map(web_address),
            extra_indexes: words("UV_EXTRA_INDEX_URL")
                .filter_map(web_address)
                .collect(),
            folders: links()
                .map(|link| link.trim_start_matches("file://").into())
                .filter(holds_files)
                .collect(),
            pages: links().filter_map(web_address).collect(),
            insecure_hosts: words("UV_INSECURE_HOST").map(str::to_owned).collect(),
            proxy: words("ALL_PROXY").find_map(proxy_address),
            ca_file: host.uv_variables.get("SSL_CERT_FILE").map(PathBuf::from),
            ..Self::default()
        }
    }

    fn of_npm(host: &Installer) -> Self {
        let settings = &host.npm_settings;
        let mut sources = Self {
            index: settings.get("registry").and_then(|text| web_address(text)),
            scopes: (settings.iter())
                .filter_map(|(name, text)| {
                    Some((
                        name.strip_suffix(":registry")?.to_owned(),
                        web_address(text)?,
                    ))
                })
                .collect(),
            proxy: ["https-proxy", "proxy"]
                .iter()
                .find_map(|name| proxy_address(settings.get(*name)?)),
            no_proxy: settings.get("noproxy").cloned().unwrap_or_default(),
            ca_file: settings.get("cafile").map(PathBuf::from),
            ..Self::default()
        };
        // npm files these under `//HOST/PATH/:_authToken`.
        let credential = |address: &Url| {
            let place = format!(
                "{}/",
                &address[url::Position::BeforeHost..url::Position::AfterPath]
            );
            settings.iter().rev().find_map(|(name, value)| {
                let (prefix, kind) = name.strip_prefix("//")?.rsplit_once(':')?;
                let scheme = [("_authToken", "Bearer"), ("_auth", "Basic")]
                    .into_iter()
                    .find(|(name, _)| *name == kind)?
                    .1;
                let applies = place.starts_with(&format!("{}/", prefix.trim_end_matches('/')));
                applies.then(|| Credential {
                    address: address.clone(),
                    scheme,
                    value: value.clone(),
                })
            })
        };
        sources.credentials = sources.addresses().filter_map(credential).collect();
        sources
    }

    pub fn addresses(&self) -> impl Iterator<Item = &Url> {
        self.index
            .iter()
            .chain(&self.extra_indexes)
            .chain(self.scopes.values())
            .chain(&self.pages)
    }

    /// For results and the audit log.
    pub fn label(&self, package: &str) -> String {
        let origin = |address: &Url| address.origin().ascii_serialization();
        if let Some(address) = package
            .split_once('/')
            .and_then(|(scope, _)| self.scopes.get(scope))
        {
            return origin(address);
        }
        let index = self
            .index
            .as_ref()
            .map(origin)
            .or((!self.is_offline).then(|| "default index".to_owned()));
        let others = self.extra_indexes.iter().chain(&self.pages).map(origin);
        let folder = (!self.folders.is_empty()).then(|| FOLDER_LABEL.to_owned());
        index
            .into_iter()
            .chain(others)
            .chain(folder)
            .collect::<Vec<_>>()
            .join(" or ")
    }
}

fn web_address(text: &str) -> Option<Url> {
    Url::parse(text)
        .ok()
        .filter(|address| matches!(address.scheme(), "http" | "https"))
}

fn proxy_address(text: &str) -> Option<Url> {
    if text.contains("://") {
        web_address(text)
    } else {
        web_address(&format!("http://{text}"))
    }
}

/// The user and password in an address, as `USER:PASSWORD`.
pub(super) fn login(address: &Url) -> Option<String> {
    let login = format!(
        "{}:{}",
        address.username(),
        address.password().unwrap_or_default()
    );
    (login != ":").then(|| percent_decode_str(&login).decode_utf8_lossy().into_owned())
}

/// A password without a user is a bearer token.
fn take_credential(address: &mut Url) -> Option<Credential> {
    let login = login(address)?;
    address
        .set_username("")
        .and(address.set_password(None))
        .ok()?;
    let (scheme, value) = match login.strip_prefix(':') {
        Some(token) => ("Bearer", token.to_owned()),
        None => ("Basic", BASE64_STANDARD.encode(login)),
    };
    Some(Credential {
        address: address.clone(),
        scheme,
        value,
    })
}
