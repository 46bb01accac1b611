//! One named policy, and how a layer of settings changes it.

use std::collections::BTreeMap;

use fumehood_types::{
    DEFAULT_TEMPLATE, Isolation, Language, Message, Restrictions, Writable, err, msg, word,
};
use serde::Deserialize;

use crate::approvals::ApprovalSettings;
use crate::artifacts::ArtifactSettings;
use crate::code::CodeSettings;
use crate::files::{FileSettings, KernelSettings, restrict};
use crate::network::NetworkSettings;
use crate::packages::PackageSettings;
use crate::sessions::SessionSettings;
use crate::tools::ToolSettings;
use crate::{
    ApprovalRules, ArtifactRules, CodeRules, Error, FileRules, HostMount, LimitRules,
    LimitSettings, NetworkRules, PackageRules, SessionRules, ToolRules, Words, check_mount_name,
    in_words,
};

/// `[profiles.NAME]`. What is left out is inherited.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ProfileSettings {
    pub(crate) extends: Option<String>,
    description: Option<String>,
    isolation: Option<Isolation>,
    languages: Option<Words>,
    templates: Option<Words>,
    env: BTreeMap<String, String>,
    limits: LimitSettings,
    files: FileSettings,
    kernel: KernelSettings,
    mounts: BTreeMap<String, HostMount>,
    sessions: SessionSettings,
    artifacts: ArtifactSettings,
    code: CodeSettings,
    network: NetworkSettings,
    packages: PackageSettings,
    tools: ToolSettings,
    approvals: ApprovalSettings,
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub description: Message,
    pub languages: Vec<Language>,
    /// The first is the default, and `*` stands for any other.
    pub(crate) templates: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub limits: LimitRules,
    pub files: FileRules,
    pub restrictions: Restrictions,
    /// By their names in `/workspace`.
    pub mounts: BTreeMap<String, HostMount>,
    pub sessions: SessionRules,
    pub artifacts: ArtifactRules,
    pub code: CodeRules,
    pub network: NetworkRules,
    pub packages: PackageRules,
    pub tools: ToolRules,
    pub approvals: ApprovalRules,
}

impl Profile {
    /// What every profile starts from.
    pub(crate) fn base() -> Self {
        Self {
            name: String::new(),
            description: "".into(),
            languages: vec![
                Language::Python,
                Language::Javascript,
                Language::Typescript,
                Language::Bash,
            ],
            templates: vec![DEFAULT_TEMPLATE.to_owned(), "*".to_owned()],
            env: BTreeMap::new(),
            limits: LimitRules::STANDARD,
            files: FileRules::default(),
            restrictions: Restrictions::default(),
            mounts: BTreeMap::new(),
            sessions: SessionRules::default(),
            artifacts: ArtifactRules::default(),
            code: CodeRules::default(),
            network: NetworkRules::default(),
            packages: PackageRules::default(),
            tools: ToolRules::default(),
            approvals: ApprovalRules::default(),
        }
    }

    pub(crate) fn with(mut self, name: &str, settings: &ProfileSettings) -> Result<Self, Error> {
        self.env.extend(settings.env.clone());
        self.mounts.extend(settings.mounts.clone());
        let inherited_description = if self.name == name {
            self.description
        } else {
            "".into()
        };
        let profile = Self {
            name: name.to_owned(),
            description: settings
                .description
                .clone()
                .map_or(inherited_description, Message::Text),
            languages: settings
                .languages
                .as_ref()
                .map_or(Ok(self.languages), |words| words.parse("languages"))?,
            templates: settings
                .templates
                .clone()
                .map_or(self.templates, |words| words.0),
            env: self.env,
            limits: self.limits.with(&settings.limits)?,
            files: self.files.with(&settings.files),
            restrictions: restrict(
                self.restrictions,
                settings.isolation,
                &settings.files,
                &settings.kernel,
            ),
            mounts: self.mounts,
            sessions: self.sessions.with(&settings.sessions)?,
            artifacts: self.artifacts.with(&settings.artifacts),
            code: self.code.with(&settings.code)?,
            network: self.network.with(&settings.network)?,
            packages: self.packages.with(&settings.packages)?,
            tools: self.tools.with(&settings.tools)?,
            approvals: self.approvals.with(&settings.approvals)?,
        };
        profile.check().map(|()| profile)
    }

    /// Refuses a profile that promises what could not be enforced.
    fn check(&self) -> Result<(), Error> {
        for (name, mount) in &self.mounts {
            check_mount_name(name)?;
            if !mount.source.is_absolute() {
                return err!(Invalid, "setting-mount-source", name);
            }
        }
        let is_bad_variable = |(name, value): (&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        let restricts_writing = self.restrictions.writable != Writable::Workspace;
        let mistakes = [
            (self.languages.is_empty(), msg!("setting-no-languages")),
            (
                self.templates.first().is_none_or(|first| first == "*"),
                msg!("setting-default-template"),
            ),
            (self.env.iter().any(is_bad_variable), msg!("setting-env")),
            (
                self.restrictions.no_own_native_code && self.languages != [Language::Python],
                msg!("setting-native-code"),
            ),
            (
                self.restrictions.no_own_native_code && self.uses_gvisor(),
                msg!("setting-gvisor-native-code"),
            ),
            (
                self.restrictions.no_new_processes && self.languages.contains(&Language::Bash),
                msg!("setting-bash-processes"),
            ),
            (
                restricts_writing && self.sessions.enabled,
                msg!("setting-session-writes"),
            ),
            (
                restricts_writing && self.mounts.values().any(|mount| mount.writable),
                msg!("setting-mount-writes"),
            ),
        ];
        mistakes
            .into_iter()
            .find(|(is_made, _)| *is_made)
            .map_or(Ok(()), |(_, message)| Err(Error::Invalid(message)))
    }

    pub fn check_language(&self, language: Language) -> Result<(), Error> {
        if self.languages.contains(&language) {
            return Ok(());
        }
        let profile = &self.name;
        let language = word(&language);
        let allowed = in_words(self.languages.iter().map(word));
        err!(Refused, "run-language-refused", profile, language, allowed)
    }

    /// The template for a request that names this one, or none.
    pub fn choose_template<'a>(&'a self, wanted: Option<&'a str>) -> Result<&'a str, Error> {
        match wanted {
            None => Ok(&self.templates[0]),
            Some(name)
                if self
                    .templates
                    .iter()
                    .any(|allowed| allowed == name || allowed == "*") =>
            {
                Ok(name)
            }
            Some(_) => {
                let profile = &self.name;
                let allowed = in_words(&self.templates);
                err!(Refused, "run-template-refused", profile, allowed)
            }
        }
    }

    pub fn check_inputs(&self, count: usize) -> Result<(), Error> {
        if count > 0 && !self.files.inputs {
            let profile = &self.name;
            return err!(Refused, "run-inputs-refused", profile);
        }
        Ok(())
    }

    pub fn uses_gvisor(&self) -> bool {
        self.restrictions.isolation == Isolation::Gvisor
    }

    /// A standby is a new process.
    pub fn allows_recovery(&self) -> bool {
        self.sessions.recovery && !self.restrictions.no_new_processes
    }
}
