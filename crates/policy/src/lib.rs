//! Pure decisions about what a run may do. No I/O.

mod artifacts;
mod contract;
mod extensions;
mod limits;
mod profile;
mod sessions;

pub use artifacts::{ArtifactRules, Selection};
pub use contract::{Contract, OutputContract, artifact_path};
pub use extensions::Extensions;
pub use limits::{LimitRequest, LimitRules, LimitSettings};
pub use profile::{DEFAULT_PROFILE, Profile, ProfileSettings, Profiles};
pub use sessions::{HostMount, SessionRules, check_mount_name};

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
    #[error("the profile name {0:?} is reserved. Choose another")]
    ReservedProfile(String),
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
