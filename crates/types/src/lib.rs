//! Ids, limits, results and records. No I/O.

pub mod analysis;
mod approval;
mod audit;
mod display;
mod file;
mod finding;
mod host;
mod id;
mod identity;
mod limits;
pub mod message;
pub mod names;
mod network;
mod package;
mod restrictions;
mod result;
mod session;
mod summary;
mod table;
mod template;
pub mod text;
mod time;
mod tool;

pub use approval::{
    Approval, ApprovalStatus, Decision, Origin, Remembered, RememberedScope, RunSubject,
    ShownMount, ShownTool, Subject,
};
pub use audit::{
    Action, AuditDetails, AuditEntry, AuditedApproval, AuditedCall, AuditedFile, AuditedTool,
};
pub use display::{Display, Forms, Image};
pub use file::{Digest, FileKind, Page, StoredFile};
pub use finding::{CodeRule, Finding};
pub use host::{CheckStatus, HostCheck, HostReport};
pub use id::{
    AnalysisId, ApprovalId, AuditId, CallId, FileId, KeyId, ProcessId, RememberedId, RunId,
    SessionId, VolumeId, random_token,
};
pub use identity::{DEFAULT_TENANT, Key, Owner, Role};
pub use limits::{KIB, LimitName, Limits, MIB};
pub use message::{Locale, Message, MessageRef, ToMessage, in_words};
pub use network::{FilterAction, FilterRule, NetworkFilter, NetworkOutcome, NetworkRequest};
pub use package::{InstalledPackage, PackageManager, PackageRequest};
pub use restrictions::{Isolation, Restrictions, Writable};
pub use result::{
    Artifact, CodeError, Handling, Input, Language, RunResult, Status, Stream, Truncated, Usage,
    Variables, Warning, WarningCode,
};
pub use session::{
    Adapter, ContextInfo, SessionInfo, SessionState, SessionUsage, Startup, Variable, Volume,
    VolumeMount,
};
pub use summary::{ArchiveEntry, JsonType, Sheet, Summary};
pub use table::{
    AsideReason, Column, ColumnType, DateOrder, DecimalMark, InspectOptions, Inspection, SetAside,
    SheetInfo, TableFault, TableRefusal, TableWarning,
};
pub use template::{TemplateInfo, TemplatePackages};
pub use time::Timestamp;
pub use tool::{Risk, ToolCall, ToolDefinition, ToolFailure, ToolFailureKind};

pub const DEFAULT_TEMPLATE: &str = "default";
/// Marks what Fumehood sends for a sandbox, so that no such request can lead back to it.
pub const VIA_HEADER: &str = "fumehood-via";

/// The word that stands for a field-less variant in JSON.
pub fn word(variant: &impl serde::Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}

/// The reverse of [`word`], or any other value that JSON holds as a string.
pub fn from_word<T: serde::de::DeserializeOwned>(word: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(word.into())
}
