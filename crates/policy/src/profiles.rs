//! The built-in profiles and the operator's, each built from its layers.

use std::collections::BTreeMap;
use std::sync::Arc;

use config::{Config, File, FileFormat};
use fumehood_types::{Message, err, msg};

use crate::{Error, Profile, ProfileSettings};

pub const DEFAULT_PROFILE: &str = "standard";
const MAX_NAME_BYTES: usize = 100;

macro_rules! built_in {
    ($name:literal, $description:expr) => {
        (
            $name,
            include_str!(concat!("../../../profiles/", $name, ".toml")),
            $description,
        )
    };
}

static BUILT_IN: [(&str, &str, Message); 6] = [
    built_in!("standard", msg!("profile-standard")),
    built_in!("analyst", msg!("profile-analyst")),
    built_in!("strict", msg!("profile-strict")),
    built_in!("code-node", msg!("profile-code-node")),
    built_in!("code-node-open", msg!("profile-code-node-open")),
    built_in!("agent", msg!("profile-agent")),
];

#[derive(Clone, Debug)]
pub struct Profiles(BTreeMap<String, Arc<Profile>>);

impl Profiles {
    pub fn new(settings: &BTreeMap<String, ProfileSettings>) -> Result<Self, Error> {
        let names = BUILT_IN
            .iter()
            .map(|(name, ..)| *name)
            .chain(settings.keys().map(String::as_str));
        let built = names.map(|name| match build(name, settings, &mut Vec::new()) {
            Ok(profile) => Ok((name.to_owned(), Arc::new(profile))),
            Err(error) => err!(Invalid, "setting-in-profile", name, error),
        });
        built.collect::<Result<_, _>>().map(Self)
    }

    pub fn get(&self, name: Option<&str>) -> Result<&Arc<Profile>, Error> {
        let name = name.unwrap_or(DEFAULT_PROFILE);
        self.0.get(name).ok_or_else(|| {
            let name: String = name.chars().take(MAX_NAME_BYTES).collect();
            let known: Message = self.0.keys().collect();
            Error::Invalid(msg!("run-unknown-profile", name, known))
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Profile>> {
        self.0.values()
    }

    pub fn use_gvisor(&self) -> bool {
        self.all().any(|profile| profile.uses_gvisor())
    }

    pub fn standard(&self) -> &Profile {
        &self.0[DEFAULT_PROFILE]
    }
}

/// Only `extends` passes an operator's changes on, so that loosening `standard` loosens no other
/// profile unasked. `heirs` are the profiles that led here.
fn build<'a>(
    name: &'a str,
    settings: &'a BTreeMap<String, ProfileSettings>,
    heirs: &mut Vec<&'a str>,
) -> Result<Profile, Error> {
    if heirs.contains(&name) {
        return err!(Invalid, "setting-circle", heirs = heirs.join(" → "), name);
    }
    heirs.push(name);
    let own = settings.get(name);
    let built_in = BUILT_IN.iter().find(|(known, ..)| *known == name);
    let inherited = match (built_in, own.and_then(|own| own.extends.as_deref())) {
        (Some(_), Some(_)) => {
            return err!(Invalid, "setting-built-in-extends");
        }
        (Some((_, text, description)), None) => Profile {
            description: description.clone(),
            ..Profile::base().with(name, &parse(text)?)?
        },
        (None, Some(parent)) => build(parent, settings, heirs)?,
        (None, None) if own.is_some() => Profile::base(),
        (None, None) => {
            return err!(Invalid, "setting-unknown-parent", name);
        }
    };
    match own {
        Some(own) => inherited.with(name, own),
        None => Ok(inherited),
    }
}

fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, Error> {
    let parsed = Config::builder()
        .add_source(File::from_str(text, FileFormat::Toml))
        .build();
    parsed
        .and_then(Config::try_deserialize)
        .map_err(|error| Error::Invalid(error.to_string().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profiles(text: &str) -> Result<Profiles, Error> {
        Profiles::new(&parse(text).unwrap())
    }

    #[test]
    fn changes_pass_only_to_profiles_that_extend() {
        let profiles = profiles(
            "standard.limits.processes = 7\nheir.extends = 'standard'\nloner.description = 'x'\nsmall = { extends = 'analyst', limits.max_timeout_seconds = 9 }",
        )
        .unwrap();
        let limits = |name| profiles.get(Some(name)).unwrap().limits.defaults;
        assert_eq!(
            ["heir", "loner", "agent"].map(|name| limits(name).processes),
            [7, 128, 128]
        );
        assert_eq!(
            (
                limits("small").timeout().as_secs(),
                limits("small").artifact_total_mib
            ),
            (9, limits("analyst").artifact_total_mib)
        );
    }

    #[test]
    fn a_profile_that_cannot_hold_is_refused_with_the_reason() {
        for (text, reason) in [
            ("a.extends = 'b'\nb.extends = 'a'", "a → b → a"),
            ("a.extends = 'nothing'", "not a profile"),
            ("strict.extends = 'agent'", "built-in"),
            ("strict.languages = ['bash']", "only Python"),
            ("code-node.languages = ['bash']", "needs new processes"),
            ("analyst.sessions.enabled = true", "writable workspace"),
            ("a.languages = ['cobol']", "cobol"),
        ] {
            let error = profiles(text).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }

    #[test]
    fn no_key_of_a_built_in_profile_is_misspelt() {
        for (name, text, _) in &BUILT_IN {
            let layer = Config::builder()
                .add_source(File::from_str(text, FileFormat::Toml))
                .build()
                .unwrap();
            let _: ProfileSettings =
                serde_ignored::deserialize(layer, |key| panic!("{name}: {key}")).unwrap();
        }
    }
}
