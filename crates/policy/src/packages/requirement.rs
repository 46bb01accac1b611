//! A package's name and the versions that will do. Nothing else can be asked for: no address,
//! path or option survives parsing.

use std::fmt;

use fumehood_types::PackageManager::{self, Npm, Pip};
use fumehood_types::{Message, msg};

const MAX_BYTES: usize = 256;
/// pip and npm take a name that ends like this for a file.
const ARCHIVE_ENDINGS: [&str; 7] = [".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub manager: PackageManager,
    /// Normalised.
    pub name: String,
    pub extras: Vec<String>,
    /// In the manager's own notation. Empty for any version.
    pub versions: String,
}

impl Requirement {
    pub fn parse(manager: PackageManager, text: &str) -> Result<Self, Message> {
        let trimmed = text.trim();
        let parsed = match manager {
            _ if trimmed.len() > MAX_BYTES => None,
            _ if ARCHIVE_ENDINGS
                .iter()
                .any(|ending| trimmed.ends_with(ending)) =>
            {
                None
            }
            Pip => parse_pip(trimmed),
            Npm => parse_npm(trimmed),
        };
        parsed.ok_or_else(|| {
            let shown: String = text.chars().take(100).collect();
            let forms = match manager {
                Pip => msg!("packages-pip-forms"),
                Npm => msg!("packages-npm-forms"),
            };
            msg!("packages-not-a-name", shown, forms)
        })
    }

    /// One version of one package, as an installer reports it.
    pub fn exactly(manager: PackageManager, name: &str, version: &str) -> Option<Self> {
        let sign = if manager == Pip { "==" } else { "@" };
        let parsed = Self::parse(manager, &format!("{name}{sign}{version}")).ok()?;
        (parsed.extras.is_empty() && parsed.exact_version().is_some()).then_some(parsed)
    }

    /// An entry of a profile's list, whose name may end in `*`.
    pub(super) fn parse_entry(manager: PackageManager, text: &str) -> Result<Self, Message> {
        let whole = text
            .strip_suffix('*')
            .and_then(|prefix| Self::parse(manager, &format!("{prefix}x")).ok());
        match whole.filter(|whole| whole.versions.is_empty() && whole.name.ends_with('x')) {
            Some(mut entry) => {
                entry.name.replace_range(entry.name.len() - 1.., "*");
                Ok(entry)
            }
            None => Self::parse(manager, text),
        }
    }

    pub(super) fn covers(&self, name: &str) -> bool {
        self.name
            .strip_suffix('*')
            .map_or(self.name == name, |prefix| name.starts_with(prefix))
    }

    pub fn exact_version(&self) -> Option<&str> {
        match self.manager {
            Pip => self
                .versions
                .strip_prefix("==")
                .filter(|version| version.parse::<pep440_rs::Version>().is_ok()),
            Npm => Some(self.versions.as_str())
                .filter(|version| js_semver::Version::parse(version).is_ok()),
        }
    }

    /// An npm tag, such as `next`, accepts nothing: only the registry knows what it stands for.
    pub fn accepts(&self, version: &str) -> bool {
        let verdict = match self.manager {
            _ if self.versions.is_empty() => Some(true),
            Pip => (self.versions.parse::<pep440_rs::VersionSpecifiers>().ok())
                .zip(version.parse().ok())
                .map(|(range, version)| range.contains(&version)),
            Npm => (js_semver::Range::parse(&self.versions).ok())
                .zip(js_semver::Version::parse(version).ok())
                .map(|(range, version)| range.satisfies(&version)),
        };
        verdict.unwrap_or(false)
    }

    /// This, held to what `entry` allows. `None` if that is nothing, or only an installer can tell.
    pub(super) fn within(&self, entry: &Self) -> Option<Self> {
        let lies_in = |inner: &Self, outer: &Self| {
            outer.versions.is_empty()
                || inner.versions == outer.versions
                || inner
                    .exact_version()
                    .is_some_and(|version| outer.accepts(version))
        };
        let narrower = [(self, entry), (entry, self)]
            .into_iter()
            .find(|(inner, outer)| lies_in(inner, outer))?
            .0;
        Some(Self {
            versions: narrower.versions.clone(),
            ..self.clone()
        })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.name)?;
        if !self.extras.is_empty() {
            write!(out, "[{}]", self.extras.join(","))?;
        }
        if self.manager == Npm && !self.versions.is_empty() {
            out.write_str("@")?;
        }
        out.write_str(&self.versions)
    }
}

fn parse_pip(text: &str) -> Option<Requirement> {
    let (name, rest) = text.split_at(
        text.find([' ', '[', '<', '>', '=', '!', '~'])
            .unwrap_or(text.len()),
    );
    let (extras, versions) = match rest.trim_start().strip_prefix('[') {
        Some(rest) => rest.split_once(']')?,
        None => ("", rest),
    };
    let extras = extras
        .split_terminator(',')
        .map(|extra| normalise(extra.trim()));
    let versions = versions.replace(' ', "");
    if !is_made_of(&versions, "<>=!~.,*+_-") {
        return None;
    }
    let versions = versions.parse::<pep440_rs::VersionSpecifiers>().ok()?;
    Some(Requirement {
        manager: Pip,
        name: normalise(name)?,
        extras: extras.collect::<Option<_>>()?,
        versions: versions.to_string().replace(' ', ""),
    })
}

/// As PEP 503 has it.
fn normalise(name: &str) -> Option<String> {
    let is_letter = |character: char| character.is_ascii_alphanumeric();
    let parts: Vec<_> = name
        .split(['-', '_', '.'])
        .filter(|part| !part.is_empty())
        .collect();
    (is_made_of(name, "-_.") && name.starts_with(is_letter) && name.ends_with(is_letter))
        .then(|| parts.join("-").to_ascii_lowercase())
}

/// The registry tells capitals apart, so the name is kept as written.
fn parse_npm(text: &str) -> Option<Requirement> {
    let end = text
        .match_indices('@')
        .map(|(index, _)| index)
        .find(|index| *index > 0);
    let (name, versions) = end.map_or((text, ""), |end| (&text[..end], text[end + 1..].trim()));
    let is_part = |part: &str| {
        is_made_of(part, "-_.") && part.starts_with(|first: char| first.is_ascii_alphanumeric())
    };
    let is_name = match name.strip_prefix('@') {
        Some(scoped) => scoped
            .split_once('/')
            .is_some_and(|(scope, name)| is_part(scope) && is_part(name)),
        None => is_part(name) && name != "node_modules",
    };
    let is_tag =
        is_part(versions) && versions.starts_with(|first: char| first.is_ascii_alphabetic());
    let is_range = is_made_of(versions, "<>=^~.*|+- ")
        && !versions.starts_with(['.', '-'])
        && js_semver::Range::parse(versions).is_ok();
    let versions = match versions {
        "" | "*" | "latest" => "",
        other if is_tag || is_range => other,
        _ => return None,
    };
    is_name.then(|| Requirement {
        manager: Npm,
        name: name.to_owned(),
        extras: Vec::new(),
        versions: versions.to_owned(),
    })
}

fn is_made_of(text: &str, signs: &str) -> bool {
    text.chars()
        .all(|character| character.is_ascii_alphanumeric() || signs.contains(character))
}
