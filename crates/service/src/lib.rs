//! The use cases. Every front door goes through here, so none can skip a rule.
//!
//! Each part owns its state, and uses only those below it:
//!
//! ```text
//! lifecycle · health
//! analyses · runs · conversations
//! sessions
//! execution
//! packages · network
//! admission
//! tools · checks
//! files · approvals
//! catalog · access · audit · cluster
//! ```
//!
//! A use case that reaches far returns a boxed future. Otherwise each caller would check and
//! compile all that it reaches again.

mod access;
mod admission;
mod allowance;
mod analyses;
pub mod approvals;
mod audit;
mod bounds;
mod caller;
mod catalog;
mod checks;
mod cluster;
mod conversations;
mod digest;
mod disk;
mod error;
mod execution;
mod files;
mod folders;
mod health;
pub mod http;
mod lifecycle;
mod metrics;
mod network;
mod packages;
mod peer;
mod queue;
mod redaction;
mod runs;
mod scope;
mod service;
mod sessions;
pub mod settings;
mod shutdown;
#[cfg(test)]
mod tests;
mod tools;

pub use access::{Identity, SignInLinkRequest, SignIns, keys};
pub use allowance::Share;
pub use analyses::AnalysisWork;
pub use approvals::DecisionRequest;
pub use bounds::{MAX_CODE_BYTES, check_label, check_list};
pub use caller::Caller;
pub use catalog::Offer;
pub use checks::{CheckRequest, CheckResult, clean_name, serve_checks};
pub use cluster::copy_installation;
pub use conversations::Conversation;
pub use digest::sha256;
pub use error::Error;
pub use files::{Download, Link, Received, UploadOptions};
pub use fumehood_engine::{
    Change, ChangeKind, CommandEvent, Follower, LiveTemplate, Outcome, Signal, Watcher,
};
pub use fumehood_policy::ProfileReport;
pub use fumehood_store::{
    ApprovalFilter, AuditFilter, BlobKind, Erased, FileFilter, MAX_PAGE_SIZE, Paging, RunFilter,
    RunSummary, SessionFilter,
};
pub use health::{Doctor, Readiness};
pub use metrics::Metrics;
pub use network::OwnAddresses;
pub use peer::Peer;
pub use runs::{CallRequest, RunEvent, RunHandle, RunRequest, ServedFunction};
pub use service::{Parts, Service};
pub use sessions::{
    ActiveSession, AtEnd, Consumption, ContextRequest, InSession, Pass, Process, ProcessInfo,
    ProcessRequest, Pty, SessionRequest, WorkspaceAccess, WorkspaceEntry, check_attributes,
};
pub use settings::ServiceSettings;
pub use tools::{HostToolInfo, ToolChoice, ToolRegistration, ToolSettings};
