//! What a profile allows in sessions, and the host folders that it offers.

use std::path::PathBuf;
use std::time::Duration;

use fumehood_types::err;
use serde::Deserialize;

use crate::Error;
use crate::limits::{LONGEST_SECONDS, above_maximum, too_low, within};

const MAX_MOUNT_NAME_CHARACTERS: usize = 64;

/// `[profiles.NAME.sessions]`.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct SessionSettings {
    enabled: Option<bool>,
    workspace_access: Option<bool>,
    ports: Option<bool>,
    recovery: Option<bool>,
    idle_timeout_seconds: Option<f64>,
    lifetime_seconds: Option<f64>,
    max_lifetime_seconds: Option<f64>,
}

#[derive(Clone, Debug)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "each is a permission of its own"
)]
pub struct SessionRules {
    pub enabled: bool,
    /// Reading and writing the workspace directly, which bypasses the artifact checks.
    pub workspace_access: bool,
    pub ports: bool,
    pub recovery: bool,
    pub idle_timeout: Duration,
    pub lifetime: Duration,
    pub max_lifetime: Duration,
}

impl Default for SessionRules {
    fn default() -> Self {
        Self {
            enabled: true,
            workspace_access: false,
            ports: true,
            recovery: true,
            idle_timeout: Duration::from_mins(30),
            lifetime: Duration::from_hours(24),
            max_lifetime: Duration::from_hours(7 * 24),
        }
    }
}

impl SessionRules {
    pub(crate) fn with(self, settings: &SessionSettings) -> Result<Self, Error> {
        let seconds = |name, given: Option<f64>, inherited: Duration| {
            within(
                name,
                given.unwrap_or(inherited.as_secs_f64()),
                1.0,
                LONGEST_SECONDS,
            )
            .map(Duration::from_secs_f64)
        };
        let max_lifetime = seconds(
            "max_lifetime_seconds",
            settings.max_lifetime_seconds,
            self.max_lifetime,
        )?;
        let lifetime = seconds(
            "lifetime_seconds",
            settings.lifetime_seconds,
            self.lifetime.min(max_lifetime),
        )?;
        if lifetime > max_lifetime {
            return Err(above_maximum("lifetime_seconds"));
        }
        Ok(Self {
            enabled: settings.enabled.unwrap_or(self.enabled),
            workspace_access: settings.workspace_access.unwrap_or(self.workspace_access),
            ports: settings.ports.unwrap_or(self.ports),
            recovery: settings.recovery.unwrap_or(self.recovery),
            idle_timeout: seconds(
                "idle_timeout_seconds",
                settings.idle_timeout_seconds,
                self.idle_timeout,
            )?,
            lifetime,
            max_lifetime,
        })
    }

    /// A requested length of time, and whether it had to be lowered to the maximum.
    pub fn grant(&self, name: &'static str, seconds: f64) -> Result<(Duration, bool), Error> {
        if seconds.is_nan() || seconds < 1.0 {
            return Err(too_low(name, seconds, 1.0));
        }
        let most = self.max_lifetime.as_secs_f64();
        Ok((Duration::from_secs_f64(seconds.min(most)), seconds > most))
    }
}

/// `[profiles.NAME.mounts.FOLDER]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct HostMount {
    pub source: PathBuf,
    pub writable: bool,
}

/// For a host folder or a volume, each of which appears directly in `/workspace`.
pub fn check_mount_name(name: &str) -> Result<(), Error> {
    let is_plain = name
        .chars()
        .all(|character| character.is_alphanumeric() || matches!(character, '-' | '_'));
    let has_length =
        (1..=MAX_MOUNT_NAME_CHARACTERS).contains(&name.chars().count()) && name.len() <= 255;
    if is_plain && has_length && !matches!(name, "input" | "output") {
        Ok(())
    } else {
        let name: String = name.chars().take(100).collect();
        err!(Invalid, "setting-mount-name", name)
    }
}
