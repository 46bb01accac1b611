//! Named policies.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{ArtifactRules, Error, LimitRules, LimitSettings};

pub const DEFAULT_PROFILE: &str = "standard";

/// Kept for built-in profiles, so that an operator's profile never changes meaning.
const RESERVED: [&str; 4] = ["agent", "analyst", "code-node", "strict"];

/// `[profiles.NAME]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ProfileSettings {
    limits: LimitSettings,
    artifacts: ArtifactRules,
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub limits: LimitRules,
    pub artifacts: ArtifactRules,
}

#[derive(Clone, Debug)]
pub struct Profiles(BTreeMap<String, Profile>);

impl Profiles {
    /// Every profile starts from the built-in values of `standard`.
    pub fn new(mut settings: BTreeMap<String, ProfileSettings>) -> Result<Self, Error> {
        settings.entry(DEFAULT_PROFILE.to_owned()).or_default();
        let build = |(name, settings): (String, ProfileSettings)| {
            if RESERVED.contains(&name.as_str()) {
                return Err(Error::ReservedProfile(name));
            }
            match Profile::new(&name, &settings) {
                Ok(profile) => Ok((name, profile)),
                Err(source) => Err(Error::InProfile {
                    profile: name,
                    source: Box::new(source),
                }),
            }
        };
        settings
            .into_iter()
            .map(build)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn get(&self, name: Option<&str>) -> Result<&Profile, Error> {
        let name = name.unwrap_or(DEFAULT_PROFILE);
        self.0.get(name).ok_or_else(|| Error::UnknownProfile {
            name: name.chars().take(100).collect(),
            known: self.0.keys().cloned().collect::<Vec<_>>().join(", "),
        })
    }

    pub fn standard(&self) -> &Profile {
        &self.0[DEFAULT_PROFILE]
    }
}

impl Profile {
    fn new(name: &str, settings: &ProfileSettings) -> Result<Self, Error> {
        Ok(Self {
            name: name.to_owned(),
            limits: LimitRules::STANDARD.with(&settings.limits)?,
            artifacts: settings.artifacts.clone(),
        })
    }
}
