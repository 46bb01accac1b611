//! Settings that uv and npm read for themselves on the host, but cannot in a sandbox.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::Deserialize;

use crate::index::Source;
use crate::runner::Runner;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct UvFile {
    index: Vec<UvIndex>,
    index_url: Option<String>,
    extra_index_url: Vec<String>,
    pip: Option<Box<UvFile>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UvIndex {
    url: String,
    default: bool,
    explicit: bool,
}

/// The indexes of the first `uv.toml` that there is, under the names of uv's variables.
pub(crate) fn of_uv() -> BTreeMap<String, String> {
    let folder = env::var_os("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".config")));
    let paths = [
        env::var_os("UV_CONFIG_FILE").map(PathBuf::from),
        folder.map(|folder| folder.join("uv/uv.toml")),
        Some("/etc/uv/uv.toml".into()),
    ];
    let text = paths
        .into_iter()
        .flatten()
        .find_map(|path| fs::read_to_string(path).ok());
    let file: UvFile = text
        .and_then(|text| toml::from_str(&text).ok())
        .unwrap_or_default();
    let pip = file.pip.unwrap_or_default();
    let (defaults, others): (Vec<_>, Vec<_>) = file
        .index
        .into_iter()
        .filter(|index| !index.explicit)
        .partition(|index| index.default);
    let default = pip
        .index_url
        .or(defaults.into_iter().next().map(|index| index.url))
        .or(file.index_url);
    let extra: Vec<_> = others
        .into_iter()
        .map(|index| index.url)
        .chain(pip.extra_index_url)
        .chain(file.extra_index_url)
        .collect();
    let settings = [
        ("UV_DEFAULT_INDEX", default.unwrap_or_default()),
        ("UV_EXTRA_INDEX_URL", extra.join(" ")),
    ];
    settings
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

pub(crate) fn find_links(source: &Source) -> Vec<String> {
    let Source::Index(pip_settings) = source else {
        return Vec::new();
    };
    let variables = ["UV_FIND_LINKS", "PIP_FIND_LINKS"]
        .into_iter()
        .find_map(|name| env::var(name).ok());
    let links = variables
        .or_else(|| pip_settings.get("find-links").cloned())
        .unwrap_or_default();
    links
        .split([' ', ','])
        .filter(|link| !link.is_empty())
        .map(str::to_owned)
        .collect()
}

/// npm lists all but its secrets, which are read from the files that it names.
pub(crate) fn of_npm(npm: &Path, runner: Runner) -> BTreeMap<String, String> {
    let mut command = Command::new(npm);
    command
        .args(["config", "list", "--json", "--no-update-notifier"])
        .current_dir("/");
    let output = runner.with_short_timeout().run(&mut command).ok();
    let listed: BTreeMap<String, serde_json::Value> = output
        .and_then(|output| serde_json::from_str(&output.stdout).ok())
        .unwrap_or_default();
    let files = ["globalconfig", "userconfig"]
        .into_iter()
        .filter_map(|name| fs::read_to_string(listed.get(name)?.as_str()?).ok());
    let mut settings: BTreeMap<_, _> = files.flat_map(|text| parse_npmrc(&text)).collect();
    let shown = listed
        .iter()
        .filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
    settings.extend(shown.filter(|(_, value)| !value.contains("***")));
    settings
}

fn parse_npmrc(text: &str) -> Vec<(String, String)> {
    let pairs = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with(['#', ';']))
        .filter_map(|line| line.split_once('='));
    pairs
        .map(|(name, value)| {
            (
                name.trim().to_owned(),
                expand(value.trim().trim_matches(['"', '\''])),
            )
        })
        .collect()
}

/// Fills in `${VARIABLE}`.
fn expand(value: &str) -> String {
    let mut pieces = value.split("${");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let (name, rest) = piece.split_once('}').unwrap_or(("", piece));
        text + &env::var(name).unwrap_or_default() + rest
    })
}
