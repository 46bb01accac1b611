//! gVisor in a container. The container's mounts, network namespace and cgroups stay the outer
//! layer, and `runsc` puts a kernel of its own between them and the code.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, openat, readlinkat};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::messages::InitRequest;
use crate::{Bind, Cgroup, Confinement, Container, Context, Descriptors, Error, Program, RootSpec};

/// Holds what `runsc` needs. The code finds it empty.
pub(crate) const FOLDER: &str = "/opt/gvisor";
pub(crate) const RUNSC: &str = "/opt/gvisor/runsc";
pub(crate) const BUNDLE: &str = "/opt/gvisor/bundle";
/// The container's files, as gVisor serves them.
pub(crate) const ROOT: &str = "/opt/gvisor/bundle/root";

/// gVisor covers an empty `/tmp` with one of its own. The program removes this file again.
pub(crate) const PLACEHOLDER: &str = "/tmp/.starting";

pub(crate) const ARGUMENTS: [&str; 9] = [
    "--root=/opt/gvisor/bundle/state",
    // The container's own namespace, where the supervisor listens and nothing else exists.
    "--network=host",
    "--ignore-cgroups",
    "--overlay2=none",
    // Folders are attached, and files changed, from outside while it runs.
    "--file-access=shared",
    // Only folders that nothing outside changes are mounts of gVisor's own.
    "--file-access-mounts=exclusive",
    "run",
    "--bundle=/opt/gvisor/bundle",
    "sandbox",
];

/// What the program starts with, under gVisor only.
const CAPABILITIES: [&str; 2] = ["CAP_SETUID", "CAP_CHOWN"];

/// The file in which gVisor keeps all memory of the processes that it runs.
const MEMORY_FILE: &[u8] = b"/memfd:runsc-memory";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GvisorSpec {
    /// PID 1 under gVisor. It starts as the owner of the container's files, and of gVisor's `/dev`.
    pub program: Program,
    /// Read-only folders that never change, so that gVisor may cache what it reads there.
    pub unchanging: Vec<PathBuf>,
    /// A later [`crate::Jail::seal`] would not reach gVisor's view of the workspace.
    pub seals_workspace: bool,
}

impl GvisorSpec {
    /// The OCI runtime configuration.
    pub(crate) fn configuration(&self) -> Value {
        let bind = |folder: &Path, access: &str| json!({"type": "bind", "source": folder, "destination": folder, "options": ["rbind", access]});
        // gVisor would otherwise keep /dev/shm in memory of its own, outside the disk limit.
        let cached = self.unchanging.iter().map(|folder| bind(folder, "ro"));
        let mounts: Vec<_> = cached.chain([bind(Path::new("/dev/shm"), "rw")]).collect();
        let program = &self.program;
        let arguments = std::iter::once(&program.path).chain(&program.arguments);
        let variables = program.environment.iter();
        let variables = variables.map(|(name, value)| format!("{name}={value}"));
        json!({
            "ociVersion": "1.0.2",
            "hostname": "sandbox",
            // What is writable is for the container's mounts to say.
            "root": {"path": ROOT, "readonly": false},
            "mounts": mounts,
            "process": {
                "args": arguments.collect::<Vec<_>>(),
                "env": variables.collect::<Vec<_>>(),
                "cwd": program.directory,
                "user": {"uid": 0, "gid": 0},
                "capabilities": {"permitted": CAPABILITIES, "effective": CAPABILITIES},
            },
        })
    }
}

impl RootSpec {
    /// Makes this the root of a jail whose containers run gVisor, and no fork server.
    pub fn add_gvisor(&mut self, runsc: &Path) {
        self.hosts_gvisor = true;
        self.binds.push(Bind {
            source: runsc.to_owned(),
            target: RUNSC.into(),
        });
        self.folders.extend([BUNDLE.into(), "/sys".into()]);
    }
}

impl Container {
    /// Does not wait. Of `files`, `input` becomes the program's standard input, and `errors` gets
    /// its output and that of `runsc`.
    pub fn start_gvisor(
        &self,
        spec: GvisorSpec,
        confinement: Confinement,
        cgroup: Option<&Cgroup>,
        mut files: Descriptors,
    ) -> Result<(), Error> {
        cgroup.map_or(Ok(()), |cgroup| cgroup.add_doors(&mut files))?;
        self.tell_init(&InitRequest::StartGvisor(spec, confinement), &files.named())
    }

    /// For hosts without a cgroup. The pages of gVisor's processes need be mapped nowhere, so
    /// from now on usage is read from the file that holds them.
    pub fn measure_gvisor_memory(&self) -> Result<(), Error> {
        let processes = self.process_ids().context("list gVisor's processes")?;
        let file = processes.into_iter().find_map(|pid| self.memory_file(pid));
        let file = file.ok_or(std::io::ErrorKind::NotFound);
        let _ = self.guest_memory.set(file.context("find gVisor's memory")?);
        Ok(())
    }

    fn memory_file(&self, pid: u32) -> Option<OwnedFd> {
        let path = format!("/proc/{pid}/fd");
        let folder = self.files().open_folder(&path).ok()?;
        let mut names = self.numbered_entries(&path).ok()?.into_iter();
        let number = names.find(|number| {
            readlinkat(&folder, number.to_string(), Vec::new())
                .is_ok_and(|target| target.as_bytes().starts_with(MEMORY_FILE))
        })?;
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        openat(&folder, number.to_string(), flags, Mode::empty()).ok()
    }
}
