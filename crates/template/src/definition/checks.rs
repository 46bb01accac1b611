//! What a definition may say. Its words become arguments and lines of other programs' files.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use fumehood_types::{Message, Startup, ToMessage, msg};

use super::{DebianSection, Definition, Mirror, split_npm_package};
use crate::recipe::Recipe;

const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_CHARACTERS: usize = 1000;
const MAX_PACKAGES: usize = 1000;
const MAX_MODULES: usize = 100;
const MAX_WORD_BYTES: usize = 300;
const MAX_ENV_BYTES: usize = 32 * 1024;
const MAX_SCRIPT_BYTES: usize = 64 * 1024;
/// With these, Python would not find the guest program or its own library.
const RESERVED_VARIABLES: [&str; 3] = ["PYTHONEXECUTABLE", "PYTHONHOME", "PYTHONSAFEPATH"];

type Checked = Result<(), Message>;

pub(super) fn check(definition: &Definition) -> Checked {
    let Definition {
        name,
        python,
        npm,
        debian,
        ..
    } = definition;
    check_name(name)?;
    require(
        Recipe::named(name).is_none(),
        msg!("template-built-in-name", name),
    )?;
    check_settings(
        definition.description.as_deref(),
        &definition.preload,
        &definition.env,
        definition.startup.as_ref(),
    )?;
    let like = msg!("template-like-requirement");
    check_list("python.packages", &python.packages, like, is_requirement)?;
    let like = msg!("template-like-npm");
    check_list("npm.packages", &npm.packages, like, is_npm_package)?;
    check_mirror("python", python.mirror.as_ref(), &["http", "https", "file"])?;
    check_mirror("npm", npm.mirror.as_ref(), &["http", "https"])?;
    check_debian(debian)
}

pub(crate) fn check_name(name: &str) -> Checked {
    require(
        is_word(name, "._-") && name.len() <= MAX_NAME_BYTES && name == name.to_lowercase(),
        msg!("template-bad-name", name, max = MAX_NAME_BYTES),
    )
}

/// The parts that a built template keeps, and that an imported one brings.
pub(crate) fn check_settings(
    description: Option<&str>,
    preload: &[String],
    env: &BTreeMap<String, String>,
    startup: Option<&Startup>,
) -> Checked {
    require(
        description.unwrap_or_default().chars().count() <= MAX_DESCRIPTION_CHARACTERS,
        msg!("template-description", max = MAX_DESCRIPTION_CHARACTERS),
    )?;
    require(
        preload.len() <= MAX_MODULES,
        msg!("template-preload", max = MAX_MODULES),
    )?;
    let is_module = |name: &str| name.split('.').all(is_identifier);
    check_list("preload", preload, msg!("template-like-module"), is_module)?;
    for (name, value) in env {
        require(
            is_identifier(name) && !value.contains('\0'),
            msg!("template-env-entry", name),
        )?;
        require(
            !RESERVED_VARIABLES.contains(&name.as_str()),
            msg!("template-env-reserved", name),
        )?;
    }
    let sizes = env.iter().map(|(name, value)| name.len() + value.len() + 2);
    require(
        sizes.sum::<usize>() <= MAX_ENV_BYTES,
        msg!("template-env-size"),
    )?;
    let Some(startup) = startup else {
        return Ok(());
    };
    require(
        startup.code.len() <= MAX_SCRIPT_BYTES,
        msg!("template-startup-size"),
    )?;
    let is_duration = |seconds: f64| seconds.is_finite() && seconds > 0.0;
    require(
        startup.timeout_seconds.is_none_or(is_duration),
        msg!("template-startup-timeout"),
    )
}

fn check_debian(debian: &DebianSection) -> Checked {
    let like = msg!("template-like-debian");
    check_list("debian.packages", &debian.packages, like, is_debian_package)?;
    check_mirror("debian", debian.mirror.as_ref(), &["http", "https", "file"])?;
    let is_part = |part: &str| part == "./" || is_word(part, "._-/");
    check_list(
        "debian.suite",
        debian.suite.as_slice(),
        msg!("template-like-suite"),
        is_part,
    )?;
    let components = debian.components.as_deref().unwrap_or_default();
    check_list("debian.components", components, "a component", is_part)?;
    let describes_mirror = debian.suite.is_some()
        || debian.components.is_some()
        || debian.keyring.is_some()
        || debian.trusted;
    require(
        !describes_mirror || matches!(debian.mirror, Some(Mirror::Address(_))),
        msg!("template-needs-mirror"),
    )?;
    require(
        debian.links.is_empty() || !debian.packages.is_empty(),
        msg!("template-links-alone"),
    )?;
    let is_plain = |path: &Path| path.components().all(|part| part != Component::ParentDir);
    debian.links.iter().try_for_each(|(link, target)| {
        require(
            link.starts_with("/usr") && is_plain(link) && target.is_absolute(),
            msg!("template-bad-link", link),
        )
    })
}

fn check_mirror(section: &str, mirror: Option<&Mirror>, schemes: &[&str]) -> Checked {
    let Some(Mirror::Address(address)) = mirror else {
        return Ok(());
    };
    let scheme = address.split(':').next().unwrap_or_default();
    require(
        schemes.contains(&scheme) && address.bytes().all(|byte| byte.is_ascii_graphic()),
        msg!("template-bad-mirror", section, schemes),
    )
}

fn check_list(
    key: &str,
    list: &[String],
    like: impl ToMessage,
    is_valid: impl Fn(&str) -> bool,
) -> Checked {
    require(
        list.len() <= MAX_PACKAGES,
        msg!("template-list-length", key, max = MAX_PACKAGES),
    )?;
    list.iter().try_for_each(|entry| {
        require(
            entry.len() <= MAX_WORD_BYTES && is_valid(entry),
            msg!("template-list-entry", key, entry, like),
        )
    })
}

fn is_requirement(text: &str) -> bool {
    let is_file = |ending| text.to_lowercase().ends_with(ending);
    is_word(text, "._-[],<>=!~*+;'\"() ")
        && !text.contains(" -")
        && ![".whl", ".zip", ".tar.gz"].into_iter().any(is_file)
}

pub(crate) fn is_npm_name(name: &str) -> bool {
    match name.strip_prefix('@').and_then(|name| name.split_once('/')) {
        Some((scope, name)) => is_word(scope, "._-") && is_word(name, "._-"),
        None => is_word(name, "._-"),
    }
}

fn is_npm_package(text: &str) -> bool {
    let (name, range) = split_npm_package(text);
    let is_range = |range: &str| {
        let is_file = [".tgz", ".tar"].iter().any(|part| range.contains(part));
        !range.is_empty() && !range.starts_with('.') && !is_file && holds_only(range, ".-+^~<>=|* ")
    };
    is_npm_name(name) && range.is_none_or(is_range)
}

fn is_debian_package(text: &str) -> bool {
    let (name, version) = text.split_once('=').unwrap_or((text, "0"));
    // To apt, a last `-` means "remove".
    is_word(name, ".+-") && is_word(version, ".+-~:") && !text.ends_with('-')
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && holds_only(text, "_")
}

fn is_word(text: &str, punctuation: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric()) && holds_only(text, punctuation)
}

fn holds_only(text: &str, punctuation: &str) -> bool {
    text.chars()
        .all(|character| character.is_ascii_alphanumeric() || punctuation.contains(character))
}

fn require(holds: bool, otherwise: Message) -> Checked {
    holds.then_some(()).ok_or(otherwise)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_packages_are_accepted() {
        for text in ["a", "A_b[x,y]>=1.0,<2", "a==1.* ; python_version < '3.12'"] {
            assert!(is_requirement(text), "{text}");
        }
        for text in ["a", "a@1", "@s/a", "@s/a.b@>=1 <2 || ^3", "a@latest"] {
            assert!(is_npm_package(text), "{text}");
        }
        for text in ["g++", "libc6=2:2.36-9+deb12u1~1"] {
            assert!(is_debian_package(text), "{text}");
        }
    }

    #[test]
    fn options_paths_and_addresses_are_no_packages() {
        let everywhere = ["", "-r x", "--a", "a\n-e .", "./a", "/a", "a/b", "x://a"];
        for text in everywhere {
            let accepted = is_requirement(text) || is_npm_package(text) || is_debian_package(text);
            assert!(!accepted, "{text}");
        }
        for text in ["a @ x://b", "a --hash=1", "a-1-py3-none-any.whl"] {
            assert!(!is_requirement(text), "{text}");
        }
        for text in ["a@file:b", "a@user/repo", "a@..", "a@b.tgz", "@s/..", "a@"] {
            assert!(!is_npm_package(text), "{text}");
        }
        for text in ["a-", "a*", "a=", "?installed"] {
            assert!(!is_debian_package(text), "{text}");
        }
    }
}
