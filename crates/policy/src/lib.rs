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
pub use fumehood_types::in_words;
use fumehood_types::{Message, ToMessage};
pub use limits::{LimitRequest, LimitRules, LimitSettings};
pub use lists::{ListChange, Words};
pub use network::NetworkRules;
pub use packages::{ManagerRules, PackageMode, PackageRules, Permission, Requirement};
pub use profile::{Profile, ProfileSettings};
pub use profiles::{DEFAULT_PROFILE, Profiles};
pub use sessions::{HostMount, SessionRules, check_mount_name};
pub use tools::ToolRules;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A mistake in the operator's settings, or in a request.
    #[error("{0}")]
    Invalid(Message),
    /// A request for what the profile does not allow.
    #[error("{0}")]
    Refused(Message),
}

impl ToMessage for Error {
    fn to_message(&self) -> Message {
        let (Self::Invalid(message) | Self::Refused(message)) = self;
        message.clone()
    }
}
