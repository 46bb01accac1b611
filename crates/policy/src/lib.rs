//! Pure decisions about what a run may do. No I/O.

mod approvals;
mod artifacts;
mod code;
mod contract;
mod describe;
mod extensions;
mod files;
mod limits;
mod lists;
pub mod network;
mod packages;
mod profile;
mod profiles;
mod sessions;
mod tools;

pub use approvals::{ApprovalRules, RunApproval};
pub use artifacts::{ArtifactRules, Selection};
pub use code::{CodeRules, LanguageRules, NameRules};
pub use contract::{Contract, OutputContract, artifact_path};
pub use describe::{Kept, ProfileReport};
pub use extensions::Extensions;
pub use files::{Collected, FileRules};
pub use limits::{LimitRequest, LimitRules, LimitSettings};
pub use lists::{ListChange, Words, in_words};
pub use network::NetworkRules;
pub use packages::{ManagerRules, PackageMode, PackageRules, Permission, Requirement};
pub use profile::{Profile, ProfileSettings};
pub use profiles::{DEFAULT_PROFILE, Profiles};
pub use sessions::{HostMount, SessionRules, check_mount_name};
pub use tools::ToolRules;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{name} is {value}, but must be from {lowest} to {highest}")]
    OutOfRange {
        name: &'static str,
        value: f64,
        lowest: f64,
        highest: f64,
    },
    #[error("{name} is {value}, but must be at least {lowest}")]
    TooLow {
        name: &'static str,
        value: f64,
        lowest: f64,
    },
    #[error("{name} is above max_{name}. Raise that too")]
    AboveMaximum { name: &'static str },
    #[error("there is no profile named {name:?}. Use one of: {known}")]
    UnknownProfile { name: String, known: String },
    /// A mistake in the operator's settings.
    #[error("{0}")]
    Setting(String),
    /// A request for what the profile does not allow.
    #[error("{0}")]
    Refused(String),
    #[error("output_contract is not usable: {0}")]
    Contract(String),
    #[error(
        "{0:?} cannot name a folder in the workspace. Use up to 64 letters, digits, `-` and `_`, other than input and output"
    )]
    MountName(String),
    #[error("the source of the mount {0:?} must be an absolute path")]
    MountSource(String),
    #[error("in profile {profile:?}: {source}")]
    InProfile { profile: String, source: Box<Error> },
}
