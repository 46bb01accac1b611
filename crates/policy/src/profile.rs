//! Named policies.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::sessions::SessionSettings;
use crate::{
    ArtifactRules, Error, HostMount, LimitRules, LimitSettings, SessionRules, check_mount_name,
};

pub const DEFAULT_PROFILE: &str = "standard";

/// Like `standard`, with direct access to the workspace.
const AGENT_PROFILE: &str = "agent";

/// Kept for built-in profiles, so that an operator's profile never changes meaning.
const RESERVED: [&str; 3] = ["analyst", "code-node", "strict"];

/// `[profiles.NAME]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ProfileSettings {
    limits: LimitSettings,
    artifacts: ArtifactRules,
    sessions: SessionSettings,
    mounts: BTreeMap<String, HostMount>,
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub limits: LimitRules,
    pub artifacts: ArtifactRules,
    pub sessions: SessionRules,
    /// By their names in `/workspace`.
    pub mounts: BTreeMap<String, HostMount>,
}

#[derive(Clone, Debug)]
pub struct Profiles(BTreeMap<String, Profile>);

impl Profiles {
    /// Every profile starts from the built-in values of `standard`.
    pub fn new(mut settings: BTreeMap<String, ProfileSettings>) -> Result<Self, Error> {
        for built_in in [DEFAULT_PROFILE, AGENT_PROFILE] {
            settings.entry(built_in.to_owned()).or_default();
        }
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

    pub fn all(&self) -> impl Iterator<Item = &Profile> {
        self.0.values()
    }

    pub fn standard(&self) -> &Profile {
        &self.0[DEFAULT_PROFILE]
    }
}

impl Profile {
    fn new(name: &str, settings: &ProfileSettings) -> Result<Self, Error> {
        for (name, mount) in &settings.mounts {
            check_mount_name(name)?;
            if !mount.source.is_absolute() {
                return Err(Error::MountSource(name.clone()));
            }
        }
        Ok(Self {
            name: name.to_owned(),
            sessions: SessionRules::new(&settings.sessions, name == AGENT_PROFILE)?,
            mounts: settings.mounts.clone(),
            limits: LimitRules::STANDARD.with(&settings.limits)?,
            artifacts: settings.artifacts.clone(),
        })
    }
}
