//! Linux isolation. Synchronous, and the only crate with `unsafe`.
//!
//! ```text
//! supervisor                  holds a `Jail` and its `Container`s
//! └─ mounter                  sees the host's files, to attach them later; runs nothing
//!    └─ builder               PID 1 of the outer jail, in the minimal root
//!       ├─ fork server        forks interpreters into containers
//!       └─ init               PID 1 of one container
//!          └─ runsc           only in a jail for gVisor, which has no fork server
//! ```
//!
//! A container is the kernel's half of a sandbox: its namespaces and its init. Each process ends
//! when its channel to the supervisor closes, so nothing outlives the supervisor.

mod cgroup;
mod channel;
mod claim;
mod confinement;
mod container;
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

pub use cgroup::{Cgroup, CgroupVersion, Cgroups};
pub use channel::{Channel, Descriptors, Named};
pub use claim::{ClaimedDir, new_instance_name};
pub use confinement::Confinement;
pub use container::{Container, Target};
pub use error::{Context, Error};
pub use files::{ContainerFiles, Entry, EntryKind};
pub use gvisor::GvisorSpec;
pub use identity::{GUEST_ID, Identity};
pub use inside::{WorkerMain, enter_if_helper};
pub use jail::Jail;
pub use landlock::landlock_version;
pub use messages::{Access, Bind, ContainerSpec, Program, RootSpec};
pub use procfs::{ProcessInfo, ProcessUsage};
pub use quota::{can_limit_folders, limit_folder};
pub use seccomp::{SyscallPolicy, allow_list, container_filter, restriction_filter};
pub use verify::Origin;
