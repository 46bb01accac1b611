//! Linux isolation. Synchronous, and the only crate with `unsafe`.
//!
//! ```text
//! supervisor                  holds a `Jail` and its `Cell`s
//! └─ mounter                  sees the host's files, to attach them later; runs nothing
//!    └─ builder               PID 1 of the outer jail, in the minimal root
//!       ├─ fork server        forks interpreters into cells
//!       └─ init               PID 1 of one cell
//!          └─ runsc           only in a jail for gVisor, which has no fork server
//! ```
//!
//! A cell is the kernel's half of a sandbox: its namespaces and its init. Each process ends when
//! its channel to the supervisor closes, so nothing outlives the supervisor.

mod cell;
mod cgroup;
mod channel;
mod claim;
mod confinement;
mod error;
mod files;
mod gvisor;
mod identity;
mod inside;
mod jail;
mod landlock;
mod messages;
mod procfs;
mod quota;
mod seccomp;
mod sys;
mod terminal;
mod verify;

pub use cell::{Cell, Target};
pub use cgroup::{Cgroup, CgroupVersion, Cgroups};
pub use channel::Channel;
pub use claim::{ClaimedDir, new_instance_name};
pub use confinement::{Confinement, ConfinementFiles};
pub use error::{Context, Error};
pub use files::{CellFiles, Entry, EntryKind};
pub use gvisor::GvisorSpec;
pub use identity::{GUEST_ID, Identity};
pub use inside::{WorkerMain, enter_if_helper};
pub use jail::Jail;
pub use landlock::landlock_version;
pub use messages::{Access, Bind, CellSpec, Program, RootSpec};
pub use procfs::{ProcessInfo, ProcessUsage};
pub use quota::{can_limit_folders, limit_folder};
pub use seccomp::{SyscallPolicy, allow_list, cell_filter, restriction_filter};
pub use verify::Origin;
