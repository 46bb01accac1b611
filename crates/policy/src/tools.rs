//! Which host tools a profile reaches, and the bounds on calling them.

use std::time::Duration;

use fumehood_types::{Message, ToolDefinition, msg};
use serde::Deserialize;

use crate::limits::within;
use crate::{Error, Words, in_words};

/// `[profiles.NAME.tools]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct ToolSettings {
    allowed: Option<Words>,
    max_calls: Option<u32>,
    max_argument_kib: Option<u32>,
    max_result_kib: Option<u32>,
    timeout_seconds: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct ToolRules {
    /// Names, each of which may end in `*`.
    allowed: Vec<String>,
    pub max_calls: u32,
    pub max_argument_kib: u32,
    pub max_result_kib: u32,
    timeout_seconds: f64,
}

impl Default for ToolRules {
    fn default() -> Self {
        Self {
            allowed: vec!["*".to_owned()],
            max_calls: 1000,
            max_argument_kib: 1024,
            max_result_kib: 8192,
            timeout_seconds: 30.0,
        }
    }
}

impl ToolRules {
    pub(crate) fn with(self, settings: &ToolSettings) -> Result<Self, Error> {
        let size = |name, given: Option<u32>, inherited, most| {
            within(name, given.unwrap_or(inherited), 1, most)
        };
        Ok(Self {
            allowed: settings
                .allowed
                .clone()
                .map_or(self.allowed, |words| words.0),
            max_calls: size("max_calls", settings.max_calls, self.max_calls, 1_000_000)?,
            max_argument_kib: size(
                "max_argument_kib",
                settings.max_argument_kib,
                self.max_argument_kib,
                8192,
            )?,
            max_result_kib: size(
                "max_result_kib",
                settings.max_result_kib,
                self.max_result_kib,
                65_536,
            )?,
            timeout_seconds: within(
                "timeout_seconds",
                settings.timeout_seconds.unwrap_or(self.timeout_seconds),
                0.001,
                3600.0,
            )?,
        })
    }

    pub fn allows(&self, name: &str) -> bool {
        self.allowed.iter().any(|pattern| {
            pattern
                .strip_suffix('*')
                .map_or(pattern == name, |start| name.starts_with(start))
        })
    }

    pub fn timeout_for(&self, tool: &ToolDefinition) -> Duration {
        Duration::from_secs_f64(
            tool.timeout_seconds
                .unwrap_or(f64::MAX)
                .clamp(0.001, self.timeout_seconds),
        )
    }

    pub(crate) fn describe(&self) -> Vec<Message> {
        let which = match self.allowed.as_slice() {
            [] => return vec![msg!("profile-no-tools")],
            [all] if all == "*" => msg!("profile-any-tool"),
            names => msg!("profile-only-tools", names = in_words(names)),
        };
        vec![msg!(
            "profile-tools",
            which,
            calls = self.max_calls,
            argument_kib = self.max_argument_kib,
            result_kib = self.max_result_kib,
            seconds = self.timeout_seconds
        )]
    }
}
