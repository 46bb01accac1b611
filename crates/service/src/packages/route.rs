//! What the installer's sandbox may reach through the proxy.

use std::sync::Arc;
use std::time::Duration;

use fumehood_policy::Profile;
use fumehood_policy::network::{
    Host, NetworkLimits, NetworkRules, Origin, Pattern, Range, Rule, Secret, Source, Upstream,
};
use fumehood_types::MIB;
use fumehood_types::PackageManager::Pip;
use url::Url;

use super::plan::InstallPlan;
use super::sources::{Credential, login};
use crate::scope::Scope;

/// All but loopback and link-local addresses, which no wide range opens.
const PRIVATE: [&str; 2] = ["0.0.0.0/0", "::/0"];
const LOOPBACK: [&str; 2] = ["127.0.0.0/8", "::1"];
const HTTPS_PORT: u16 = 443;
/// For the pages that list a package's versions, which npm's registry makes large.
const LISTING_BYTES: u64 = 512 * MIB;

/// The asker's, but with the installer's network in place of the profile's.
pub(super) fn installers_scope(scope: &Scope, plan: &InstallPlan) -> Scope {
    let mut profile = Profile::clone(&scope.profile);
    profile.network = if plan.sources.is_offline {
        NetworkRules::default()
    } else {
        network_rules(&profile, plan)
    };
    Scope {
        profile: Arc::new(profile),
        ..scope.clone()
    }
}

fn network_rules(profile: &Profile, plan: &InstallPlan) -> NetworkRules {
    let (packages, sources) = (&profile.packages, &plan.sources);
    let is_mirror = packages.of(plan.manager).has_source();
    // With the mirror's password attached for it, a script could otherwise publish there.
    let methods: Vec<_> = ["GET", "HEAD"]
        .into_iter()
        .filter(|_| plan.runs_scripts)
        .map(str::to_owned)
        .collect();

    let mut rules = Vec::<Rule>::new();
    for origin in sources
        .addresses()
        .cloned()
        .chain(packages.download_addresses())
        .filter_map(|address| origin_of(&address))
    {
        let credential = sources
            .credentials
            .iter()
            .find(|each| origin_of(&each.address).as_ref() == Some(&origin));
        rules.push(Rule {
            name: format!("packages, for {origin}"),
            methods: methods.clone(),
            private_ranges: ranges(PRIVATE.iter().chain(&LOOPBACK)),
            secrets: credential.map(secret).into_iter().collect(),
            ports: vec![origin.port],
            domains: vec![Pattern::Exact(origin.host)],
            ..Rule::default()
        });
    }
    // Only an index's own pages say where its files are. uv alone follows them and nothing else.
    if plan.manager == Pip && !is_mirror && (!plan.runs_scripts || sources.index.is_none()) {
        rules.push(Rule {
            name: "packages, for the index's files".to_owned(),
            domains: vec![Pattern::Any],
            ports: vec![HTTPS_PORT],
            methods,
            private_ranges: ranges(PRIVATE.iter().filter(|_| !plan.runs_scripts)),
            ..Rule::default()
        });
    }

    let bytes = 2 * u64::from(packages.max_mib) * MIB + LISTING_BYTES;
    let limits = NetworkLimits {
        requests: 20_000,
        connections: 128,
        request_bytes: MIB,
        response_bytes: bytes,
        transfer_bytes: bytes,
        // The install's own limit comes first, and explains itself better.
        timeout: Duration::from_secs_f64(packages.timeout_seconds + 1.0),
    };
    let mut route = profile.network.route.clone();
    route.upstream = route
        .upstream
        .or_else(|| upstream(sources.proxy.as_ref()?, &sources.no_proxy));
    route.ca_file = match (
        route.ca_file,
        sources.ca_file.clone().filter(|file| file.is_file()),
    ) {
        (Some(profiles), Some(_)) if is_mirror => Some(profiles),
        (profiles, tools) => tools.or(profiles),
    };
    NetworkRules::from_rules(rules, limits, route)
}

fn origin_of(address: &Url) -> Option<Origin> {
    Origin::of_url(address.as_str())
}

fn ranges<'a>(texts: impl Iterator<Item = &'a &'a str>) -> Vec<Range> {
    texts.filter_map(|text| Range::parse(text).ok()).collect()
}

fn secret(credential: &Credential) -> Secret {
    Secret {
        name: "mirror-login".to_owned(),
        source: Source::Value(credential.value.clone()),
        header: "Authorization".to_owned(),
        prefix: format!("{} ", credential.scheme),
        allows_plain_http: credential.address.scheme() == "http",
    }
}

/// An entry of `NO_PROXY` stands for a host and for those beneath it.
fn upstream(proxy: &Url, no_proxy: &str) -> Option<Upstream> {
    let entries = no_proxy.split([',', ' ']).filter(|entry| !entry.is_empty());
    let bypass = entries.flat_map(|entry| match entry.trim_start_matches(['*', '.']) {
        "" => vec![Pattern::Any],
        name => Host::parse(name)
            .map(Pattern::Exact)
            .into_iter()
            .chain(Pattern::parse(&format!("*.{name}")))
            .collect(),
    });
    Some(Upstream {
        origin: origin_of(proxy)?,
        credentials: login(proxy).map(Source::Value),
        resolves_names: true,
        bypass: bypass.collect(),
    })
}
