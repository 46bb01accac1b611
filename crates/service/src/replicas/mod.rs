//! Being one of several instances that share a database and a bucket.

mod folders;
mod import;
mod membership;
mod routing;

pub(crate) use self::folders::{Copies, Folder, WorkingCopy};
pub use self::import::copy_installation;
pub(crate) use self::membership::Membership;
pub use self::routing::Peer;
