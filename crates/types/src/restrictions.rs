//! What the kernel refuses a sandbox, beyond what it refuses every one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restrictions {
    /// Threads are still allowed, since libraries need them.
    pub no_new_processes: bool,
    /// Only machine code from the template and the system can be executed.
    pub no_own_native_code: bool,
    pub writable: Writable,
    pub isolation: Isolation,
}

/// Whose kernel answers the code's system calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    /// The host's.
    #[default]
    Namespaces,
    /// One of the sandbox's own, which runs in the same namespaces.
    Gvisor,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Writable {
    /// `/workspace`, `/tmp` and `/dev/shm`.
    #[default]
    Workspace,
    /// `/workspace/output`, `/tmp` and `/dev/shm`.
    Output,
    /// Only `/tmp`, which also appears as `/workspace/output`.
    Tmp,
}

impl Restrictions {
    pub fn narrow_system_calls(self) -> bool {
        self.no_new_processes || self.no_own_native_code
    }
}
