//! Which files go in and come out, and what else the kernel refuses.

use fumehood_types::{Isolation, Restrictions, Writable};
use serde::Deserialize;

/// `[profiles.NAME.files]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct FileSettings {
    inputs: Option<bool>,
    outputs: Option<Collected>,
    writable: Option<Writable>,
}

/// `[profiles.NAME.kernel]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct KernelSettings {
    new_processes: Option<bool>,
    native_code: Option<bool>,
}

/// Where a run's artifacts come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Collected {
    Workspace,
    Output,
    None,
}

#[derive(Clone, Copy, Debug)]
pub struct FileRules {
    pub inputs: bool,
    pub outputs: Collected,
}

impl Default for FileRules {
    fn default() -> Self {
        Self {
            inputs: true,
            outputs: Collected::Workspace,
        }
    }
}

impl FileRules {
    pub(crate) fn with(self, settings: &FileSettings) -> Self {
        Self {
            inputs: settings.inputs.unwrap_or(self.inputs),
            outputs: settings.outputs.unwrap_or(self.outputs),
        }
    }
}

pub(crate) fn restrict(
    inherited: Restrictions,
    isolation: Option<Isolation>,
    files: &FileSettings,
    kernel: &KernelSettings,
) -> Restrictions {
    Restrictions {
        no_new_processes: kernel
            .new_processes
            .map_or(inherited.no_new_processes, |allowed| !allowed),
        no_own_native_code: kernel
            .native_code
            .map_or(inherited.no_own_native_code, |allowed| !allowed),
        writable: files.writable.unwrap_or(inherited.writable),
        isolation: isolation.unwrap_or(inherited.isolation),
    }
}
