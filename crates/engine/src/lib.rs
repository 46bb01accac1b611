//! Sandboxes on demand: template → fork server → ready pool → sandbox.
//!
//! The interface shows no host process ids and no paths of a sandbox, so another kind of
//! isolation can stand behind it.

mod capture;
mod enclosure;
mod engine;
mod error;
mod execution;
mod export;
mod fittings;
mod fork_server;
mod freezer;
mod gathered;
mod guest;
mod guest_kernel;
mod host;
mod inputs;
mod interpreter;
mod live_template;
mod meter;
mod outcome;
mod outputs;
mod pool;
mod process;
mod protocol;
mod reads;
mod repair;
mod residents;
mod rootfs;
mod runtime;
mod sandbox;
mod session;
mod streams;
mod templates;
mod tier;
mod worker;
mod workspace;

pub use enclosure::Mount;
pub use engine::{Engine, EngineSettings, SandboxSpec};
pub use error::Error;
pub use execution::{Job, MainCall, Output, Tools};
pub use export::Unfit;
pub use fittings::{Fittings, Slot};
pub use freezer::Frozen;
pub use fumehood_jail::Channel as WorkerChannel;
pub use fumehood_jail::EntryKind;
pub use fumehood_template::Depth;
pub use host::{Enforcement, Host, HostSettings};
pub use inputs::InputFile;
pub use live_template::LiveTemplate;
pub use outcome::{GuestDisplay, Outcome};
pub use outputs::{OutputFile, OutputReader, Outputs};
pub use reads::Reads;
pub use rootfs::HOMES;
pub use rustix::process::Signal;
pub use sandbox::Sandbox;
pub use session::{
    Chunk, Command, CommandEvent, CommandSpec, Context, Follower, Placement, Session, SessionSpec,
    TerminalSize, detach_input, remove_folder,
};
pub use worker::Worker;
pub use workspace::{Change, ChangeKind, Draft, Stat, Watcher, Workspace};
