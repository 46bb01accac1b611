//! Ids, limits and results. No I/O.

mod id;
mod limits;
pub mod names;
mod result;

pub use id::{FileId, RunId, random_token};
pub use limits::{KIB, LimitName, Limits, MIB};
pub use result::{
    Artifact, CodeError, Display, Handling, Image, Input, Language, RunResult, Status, Stream,
    Truncated, Usage, Warning, WarningCode,
};
