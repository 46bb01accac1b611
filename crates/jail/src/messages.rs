//! What the supervisor asks of the mounter, the builder and an init.

use std::collections::BTreeMap;
use std::path::PathBuf;

use fumehood_types::{Isolation, Restrictions};
use serde::{Deserialize, Serialize};

use crate::{Confinement, GvisorSpec, SyscallPolicy};

/// The read-only root that a jail's cells share.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RootSpec {
    pub binds: Vec<Bind>,
    /// Empty folders, for cells to mount on.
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
pub struct CellSpec {
    /// Shared by `/workspace`, `/tmp` and `/dev/shm`.
    pub disk_bytes: u64,
    pub syscalls: SyscallPolicy,
    pub restrictions: Restrictions,
}

impl CellSpec {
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

/// Descriptors: the builder's channel, then a source for each bind and each device.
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
    /// Descriptors: the source, the cell's mount namespace, the target.
    Attach(Access),
    /// Descriptors: the cell's mount namespace, and the mount to make read-only.
    Seal,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum BuilderRequest {
    /// Descriptor: the new init's channel.
    CreateCell(CellSpec),
    /// Descriptors: the program's channel, and a pipe for its error output.
    LaunchForkServer(Program),
}

#[derive(Serialize, Deserialize)]
pub(crate) enum InitRequest {
    /// Replies with a descriptor for each of [`NAMESPACES`].
    OpenNamespaces,
    /// The arguments of `kill(2)`. No reply.
    Signal { target: i32, signal: i32 },
    /// Descriptor: a channel that gets the process's descriptor, and later its exit status.
    Watch { pid: i32 },
    /// Replies with an unconnected TCP socket of the cell's network.
    OpenSocket { ipv6: bool },
    /// Descriptors: the worker's channel, which gets the reply, then the confinement's.
    StartWorker {
        confinement: Confinement,
        has_landlock: bool,
    },
    /// Descriptors: the program's input, a pipe for errors, then the cgroups. No reply.
    StartGvisor {
        spec: GvisorSpec,
        confinement: Confinement,
    },
}

/// In the order in which they are entered: the parent enters `pid`, and `user` grants the rest.
pub(crate) const NAMESPACES: [&str; 6] = ["pid", "user", "mnt", "net", "ipc", "uts"];

pub(crate) const DEVICES: [&str; 6] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
];
