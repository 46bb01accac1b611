//! A request for a session, and the bounds on each of its parts.

use std::collections::BTreeMap;

use fumehood_policy::network::Filter;
use fumehood_policy::{LimitRequest, Profile};
use fumehood_store::Recipe;
use fumehood_types::{
    Adapter, Language, NetworkFilter, Owner, PackageRequest, SessionId, SessionInfo, SessionState,
    Startup, Timestamp, VolumeMount, Warning, WarningCode, err, msg,
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::adapted::check_adapter;
use super::contexts::default_contexts;
use crate::bounds::check_env;
use crate::{Error, check_label, check_list};

const MAX_LABELS: usize = 32;
const MAX_SCRIPT_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionRequest {
    pub profile: Option<String>,
    pub template: Option<String>,
    /// For all its contexts and processes together.
    #[schema(minimum = 16)]
    pub memory_mib: Option<u64>,
    /// Variables for every run and process. They are stored until the session ends.
    pub env: Option<BTreeMap<String, String>>,
    pub input_files: Option<Vec<String>>,
    /// At most 32, to list sessions by.
    pub labels: Option<BTreeMap<String, String>>,
    #[schema(minimum = 1)]
    pub idle_timeout_seconds: Option<f64>,
    #[schema(minimum = 1)]
    pub lifetime_seconds: Option<f64>,
    /// `false` makes runs quicker, and loses the variables in a crash.
    pub recovery: Option<bool>,
    /// Replaces the template's.
    pub startup: Option<Startup>,
    /// Installed before the start-up script runs.
    pub packages: Option<PackageRequest>,
    /// `false` turns the profile's network off, and `true` also opens its mapped service.
    pub allow_network: Option<bool>,
    /// At most 8.
    pub volumes: Option<Vec<VolumeMount>>,
    pub user: Option<String>,
    pub conversation: Option<String>,
    /// Only an adapter sets this.
    #[serde(skip)]
    pub network_filter: Option<NetworkFilter>,
    /// Only an adapter sets this. Its `key_id` is filled in.
    #[serde(skip)]
    pub adapter: Option<Adapter>,
}

impl SessionRequest {
    pub(crate) fn resolve(
        self,
        owner: Owner,
        created_by_user: bool,
        profile: &Profile,
    ) -> Result<(SessionInfo, Recipe, Vec<Warning>), Error> {
        let rules = &profile.sessions;
        if !rules.enabled {
            return err!(Forbidden, "session-not-allowed", profile.name);
        }
        self.check(profile)?;
        let (limits, mut warnings) = profile.limits.resolve(LimitRequest {
            timeout_seconds: None,
            memory_mib: self.memory_mib,
        })?;
        let mut grant = |name, seconds: Option<f64>, default| {
            let Some((granted, was_lowered)) = seconds
                .map(|seconds| rules.grant(name, seconds))
                .transpose()?
            else {
                return Ok(default);
            };
            let message = msg!("session-limit-lowered", name, max = granted.as_secs_f64());
            warnings.extend(was_lowered.then(|| Warning::new(WarningCode::LimitLowered, message)));
            Ok::<_, Error>(granted)
        };
        let created_at = Timestamp::now();
        let info = SessionInfo {
            id: SessionId::generate(),
            state: SessionState::Active,
            owner,
            conversation: self.conversation,
            labels: self.labels.unwrap_or_default(),
            profile: profile.name.clone(),
            template: profile
                .choose_template(self.template.as_deref())?
                .to_owned(),
            allow_network: self.allow_network,
            network_filter: self.network_filter,
            limits,
            recovery: profile.allows_recovery() && self.recovery != Some(false),
            contexts: default_contexts(
                self.adapter
                    .as_ref()
                    .and_then(|adapter| adapter.home.as_deref()),
            ),
            inputs: Vec::new(),
            restored_from: None,
            volumes: self.volumes.unwrap_or_default(),
            idle_timeout_seconds: grant(
                "idle_timeout_seconds",
                self.idle_timeout_seconds,
                rules.idle_timeout,
            )?
            .as_secs_f64(),
            created_by_user,
            created_at,
            expires_at: created_at.plus(grant(
                "lifetime_seconds",
                self.lifetime_seconds,
                rules.lifetime,
            )?),
            adapter: self.adapter,
        };
        Ok((
            info,
            Recipe {
                env: self.env.unwrap_or_default(),
                startup: self.startup,
            },
            warnings,
        ))
    }

    fn check(&self, profile: &Profile) -> Result<(), Error> {
        check_label("template", self.template.as_deref())?;
        self.packages
            .iter()
            .try_for_each(crate::packages::check_request)?;
        profile.check_inputs(self.input_files.as_ref().map_or(0, Vec::len))?;
        check_label("conversation", self.conversation.as_deref())?;
        check_list("input_files", self.input_files.as_deref())?;
        self.env.iter().try_for_each(check_env)?;
        self.labels.iter().try_for_each(check_labels)?;
        self.adapter.iter().try_for_each(check_adapter)?;
        self.network_filter.as_ref().map(Filter::new).transpose()?;
        if let Some(startup) = &self.startup {
            profile.check_language(startup.language.unwrap_or(Language::Bash))?;
            profile.limits.resolve(LimitRequest {
                timeout_seconds: startup.timeout_seconds,
                memory_mib: None,
            })?;
            if startup.code.len() > MAX_SCRIPT_BYTES {
                return err!(TooLarge, "session-startup-size");
            }
        }
        Ok(())
    }
}

pub(super) fn check_labels(labels: &BTreeMap<String, String>) -> Result<(), Error> {
    for (index, (name, value)) in labels.iter().enumerate() {
        check_label(msg!("session-label-name"), Some(name))?;
        check_label(
            msg!("session-label-value"),
            Some(value.as_str()).filter(|value| !value.is_empty()),
        )?;
        if name.contains('=') || index >= MAX_LABELS {
            return err!(Invalid, "session-label-limit", max = MAX_LABELS);
        }
    }
    Ok(())
}
