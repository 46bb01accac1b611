//! Sandboxes on demand: template → fork server → ready pool → sandbox.
//!
//! Isolation is behind the traits of `backend`. No module uses one that uses it.

mod backend;
mod capture;
mod engine;
mod error;
mod execution;
mod export;
mod fixed_limits;
mod folders;
mod freezer;
mod interpreter;
mod layout;
mod live_template;
mod meter;
mod outcome;
mod outputs;
mod pool;
mod protocol;
mod reads;
mod repair;
mod sandbox;
mod session;
mod settings;
mod state;
mod templates;
mod tier;

pub use backend::{
    Descriptors, Enforcement, EntryKind, Host, HostSettings, TerminalSize, Worker, WorkerChannel,
};
pub use capture::Output;
pub use engine::{Engine, SandboxSpec};
pub use error::Error;
pub use execution::{RunSpec, Tools};
pub use export::Unfit;
pub use folders::remove_folder;
pub use fumehood_template::Depth;
pub use layout::Slot;
pub use live_template::LiveTemplate;
pub use outcome::Outcome;
pub use outputs::{OutputFile, OutputReader, Outputs};
pub use protocol::{GuestDisplay, MainCall};
pub use reads::Reads;
pub use rustix::process::Signal;
pub use sandbox::Sandbox;
pub use session::workspace::{Change, ChangeKind, Draft, Stat, Watcher, Workspace};
pub use session::{
    Chunk, Command, CommandEvent, CommandSpec, Context, Follower, Placement, Session, SessionSpec,
    detach_input,
};
pub use settings::EngineSettings;
pub use state::{Frozen, InputFile, Mount, SandboxHandle};
