//! What the supervisor asks of the mounter, the builder and an init.

use std::collections::BTreeMap;
use std::path::PathBuf;

use fumehood_types::{Isolation, Restrictions};
use serde::{Deserialize, Serialize};

use crate::{Confinement, GvisorSpec, SyscallPolicy};

/// The read-only root that a jail's containers share.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RootSpec {
    pub binds: Vec<Bind>,
    /// Empty folders, for containers to mount on.
    pub folders: Vec<PathBuf>,
    /// Symbolic links, as path and target.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Small text files, as path and content.
    pub files: Vec<(PathBuf, String)>,
    /// Set by [`RootSpec::add_gvisor`].
    pub hosts_gvisor: bool,
}

/// A host file or folder, and where it appears.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bind {
    pub source: PathBuf,
    pub target: PathBuf,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ContainerSpec {
    /// Shared by `/workspace`, `/tmp` and `/dev/shm`.
    pub disk_bytes: u64,
    pub syscalls: SyscallPolicy,
    pub restrictions: Restrictions,
}

impl ContainerSpec {
    pub(crate) fn hosts_gvisor(self) -> bool {
        self.restrictions.isolation == Isolation::Gvisor
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub path: String,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub directory: String,
}

/// Descriptors: the builder's `channel`, and the source of each bind and device, named by its target.
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub root: RootSpec,
    pub drop_groups: bool,
}

/// What may be done with an attached folder, besides reading it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Access {
    pub writable: bool,
    pub executable: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum MounterRequest {
    /// Descriptors: `source`, the container's `mnt` namespace, and `target`.
    Attach(Access),
    /// Descriptors: the container's `mnt` namespace, and the `target` to make read-only.
    Seal,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum BuilderRequest {
    /// Descriptor: the new init's `channel`.
    CreateContainer(ContainerSpec),
    /// Descriptors: the program's `channel`, and a pipe for its `errors`.
    LaunchForkServer(Program),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum InitRequest {
    /// Replies with a descriptor for each of [`NAMESPACES`].
    OpenNamespaces,
    /// The arguments of `kill(2)`. No reply.
    Signal(i32, i32),
    /// Descriptor: `status`, a channel that gets the `process`, and later its exit status.
    Watch { pid: i32 },
    /// Replies with an unconnected TCP `socket` of the container's network.
    OpenSocket { ipv6: bool },
    /// Descriptors: the worker's `channel`, which gets the reply, and the confinement's.
    StartWorker(Confinement),
    /// Descriptors: the program's `input`, a pipe for `errors`, and each `cgroup`. No reply.
    StartGvisor(GvisorSpec, Confinement),
}

pub(crate) const NAMESPACES: [&str; 6] = ["pid", "user", "mnt", "net", "ipc", "uts"];

pub(crate) const DEVICES: [&str; 6] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
];
