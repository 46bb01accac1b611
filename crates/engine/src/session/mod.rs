//! A sandbox that lasts: a workspace on disk, several contexts, and commands beside them.

mod command;
mod command_follower;
mod command_output;
mod context;
mod disk;
mod monitor;
mod placement;
mod recovery;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fumehood_jail::Context as _;
use fumehood_template::System;
use fumehood_types::{Limits, Restrictions};
use tokio::net::{TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;

pub use self::command::{Command, CommandSpec, TerminalSize};
pub use self::command_follower::Follower;
pub use self::command_output::{Chunk, CommandEvent};
pub use self::context::Context;
use self::monitor::Monitor;
pub use self::placement::Placement;
use crate::enclosure::{Deferred, Enclosure, Shape};
use crate::error::blocking;
use crate::host::{create_private_folder, create_readable_folder};
use crate::inputs::StagedInputs;
use crate::interpreter::Interpreter;
use crate::rootfs::{DEERFLOW_FOLDERS, HOMES};
use crate::runtime::Runtime;
use crate::sandbox::WORKSPACE;
use crate::{Error, Fittings, Frozen, InputFile, Mount, Sandbox, Workspace};

/// A standby, and the process that forks it.
const RECOVERY_PROCESSES: u32 = 2;
const MAX_REMOVAL_ATTEMPTS: u32 = 200;

pub struct SessionSpec {
    /// Holds the workspace and the inputs. It is created if need be, and outlives the sandbox.
    pub folder: PathBuf,
    pub limits: Limits,
    pub recovery: bool,
    pub restrictions: Restrictions,
    pub host_mounts: Vec<Mount>,
    /// Folders of Fumehood's own, which count towards the workspace's limit.
    pub volumes: Vec<Mount>,
    /// A volume that is the workspace.
    pub workspace: Option<PathBuf>,
    pub placements: Vec<Placement>,
    /// One of [`HOMES`], at which the workspace appears a second time.
    pub home: Option<String>,
}

impl SessionSpec {
    /// A ready sandbox has mounted a new workspace, and its Landlock rules name the bare `/mnt`.
    pub(crate) fn can_take_ready_sandbox(&self) -> bool {
        !self.folder.exists() && self.workspace.is_none() && self.in_mounts().next().is_none()
    }

    fn workspace_folder(&self) -> PathBuf {
        let own = || self.folder.join("workspace");
        self.workspace.clone().unwrap_or_else(own)
    }

    /// Mounting would delete a file that has the mount's name.
    fn check_mount_points(&self) -> Result<(), Error> {
        let mounts = self.host_mounts.iter().chain(&self.volumes);
        let mut names = mounts.map(|mount| mount.name.as_str()).chain(["input"]);
        let is_file = |name: &&str| {
            let found = self.workspace_folder().join(name).symlink_metadata();
            found.is_ok_and(|found| found.is_file())
        };
        names.find(is_file).map_or(Ok(()), |name| {
            Err(Error::Template(format!(
                "the workspace holds a file named `{name}`, where a folder is to be mounted. Rename the file or the mount"
            )))
        })
    }

    /// The folders that count towards the workspace's limit.
    fn counted(&self) -> Vec<PathBuf> {
        let volumes = self.volumes.iter().filter(|volume| volume.writable);
        let placed = self.placements.iter();
        let placed = placed.filter(|each| each.is_volume && each.writable);
        let mut folders = BTreeSet::from([self.workspace_folder()]);
        folders.extend(volumes.map(|volume| volume.source.clone()));
        folders.extend(placed.map(|each| each.source.clone()));
        folders.into_iter().collect()
    }

    pub(crate) fn shape(&self) -> Shape {
        let (shape, limit) = (
            Shape::new(&self.limits, self.restrictions),
            self.limits.workspace_bytes(),
        );
        let processes = shape.processes + if self.recovery { RECOVERY_PROCESSES } else { 0 };
        Shape {
            processes,
            file_bytes: shape.file_bytes.max(limit),
            workspace_bytes: Some(limit),
            ..shape
        }
    }
}

/// Mounts the workspace, and the inputs that `folder` holds, creating them if need be. Blocks.
pub(crate) fn furnish(
    enclosure: &Enclosure,
    folder: &Path,
    workspace: &Path,
    limit: u64,
) -> Result<(), Error> {
    let inputs = folder.join("input");
    create_private_folder(folder)
        .and_then(|()| disk::prepare(&enclosure.runtime.host, workspace, limit))
        .context("prepare the workspace")?;
    if !inputs.exists() {
        create_readable_folder(&inputs).context("prepare the inputs")?;
    }
    enclosure.mount(workspace, WORKSPACE, true)?;
    // It is there already when the session resumes.
    let _ = enclosure.cell.files().create_folder(WORKSPACE, "output");
    enclosure.attach_input_folder(&inputs)
}

/// Whether a folder of the root can be covered. Blocks.
fn is_vacant(enclosure: &Enclosure, folder: &str) -> bool {
    let is_own_root = matches!(enclosure.runtime.template.system, System::Own { .. });
    let (files, folder) = (enclosure.cell.files(), Path::new(folder));
    let is_empty = |path: PathBuf| files.list(&path, 1).is_ok_and(|held| held.is_empty());
    // On the host's system, anything but a bare mount point belongs to an interpreter.
    files.list(folder, usize::MAX).is_ok_and(|held| {
        is_own_root || held.iter().all(|entry| is_empty(folder.join(&entry.name)))
    })
}

/// Repeats the workspace, and what is mounted in it, at `home`. Blocks.
fn mirror(enclosure: &Enclosure, spec: &SessionSpec, home: &str) -> Result<(), Error> {
    if !is_vacant(enclosure, home) {
        return Err(Error::Template(format!(
            "the workspace cannot be shown at {home}. Use a Python and a Node from outside that folder, or a root filesystem that has it"
        )));
    }
    enclosure.mount(&spec.workspace_folder(), home, true)?;
    enclosure.mount(&spec.folder.join("input"), &format!("{home}/input"), false)?;
    let mut mounts = spec.host_mounts.iter().chain(&spec.volumes);
    mounts.try_for_each(|mount| {
        enclosure.mount(
            &mount.source,
            &format!("{home}/{}", mount.name),
            mount.writable,
        )
    })
}

/// Dropping it ends every process, and leaves the folder.
pub struct Session(Arc<Shared>);

pub(crate) struct Shared {
    spec: SessionSpec,
    env: parking_lot::Mutex<BTreeMap<String, String>>,
    paused: parking_lot::Mutex<Option<Frozen>>,
    pub monitor: Monitor,
    /// Counts what may have changed the workspace, so that a context can tell its own changes.
    changes: AtomicU64,
    /// Came with a ready sandbox, for the first Python context to take.
    spare_interpreter: parking_lot::Mutex<Option<Interpreter>>,
    pub closed: CancellationToken,
    pub enclosure: Deferred,
}

impl Session {
    /// Blocks.
    pub(crate) fn open(
        runtime: &Arc<Runtime>,
        spec: SessionSpec,
        ready: Option<Sandbox>,
    ) -> Result<Self, Error> {
        let limit = spec.limits.workspace_bytes();
        let (enclosure, interpreter) = if let Some(Sandbox {
            enclosure,
            interpreter,
            folder: Some(folder),
            ..
        }) = ready
        {
            // Its mounts follow the folder.
            create_private_folder(spec.folder.parent().unwrap_or(&spec.folder))
                .and_then(|()| std::fs::rename(folder.path(), &spec.folder))
                .context("take over a ready workspace")?;
            (enclosure, Some(interpreter))
        } else {
            spec.check_mount_points()?;
            let enclosure = Enclosure::create(runtime, spec.shape())?;
            furnish(&enclosure, &spec.folder, &spec.workspace_folder(), limit)?;
            (enclosure.into(), None)
        };
        *enclosure.inputs.lock() = Some(StagedInputs::lasting(spec.folder.join("input"))?);
        for volume in &spec.volumes {
            disk::prepare(&runtime.host, &volume.source, limit).context("prepare a volume")?;
        }
        spec.host_mounts
            .iter()
            .chain(&spec.volumes)
            .try_for_each(|mount| enclosure.attach(mount))?;
        if let Some(home) = &spec.home {
            mirror(&enclosure, &spec, home)?;
            let [user_data, _] = DEERFLOW_FOLDERS;
            if home == HOMES[0] && is_vacant(&enclosure, user_data) {
                mirror(&enclosure, &spec, user_data)?;
            }
        }
        placement::place_all(&enclosure, &spec)?;

        let shared = Arc::new(Shared {
            monitor: Monitor::start(&enclosure, &spec, spec.counted())?,
            spec,
            env: parking_lot::Mutex::default(),
            paused: parking_lot::Mutex::default(),
            changes: AtomicU64::new(0),
            closed: CancellationToken::new(),
            spare_interpreter: parking_lot::Mutex::new(interpreter),
            enclosure,
        });
        tokio::spawn(
            shared
                .closed
                .clone()
                .run_until_cancelled_owned(monitor::keep_watch(Arc::clone(&shared))),
        );
        Ok(Self(shared))
    }

    /// False once the sandbox has died, as when its jail was killed.
    pub fn is_alive(&self) -> bool {
        self.0.enclosure.is_alive()
    }

    pub async fn attach_inputs(&self, files: Vec<InputFile>) -> Result<(), Error> {
        let enclosure = Arc::clone(&self.0.enclosure);
        blocking(move || {
            enclosure
                .inputs
                .lock()
                .iter_mut()
                .try_for_each(|inputs| inputs.add(&enclosure, &files))
        })
        .await
    }

    /// Sets the variables of each context and command that starts from now on.
    pub fn set_env(&self, env: BTreeMap<String, String>) {
        *self.0.env.lock() = env;
    }

    pub fn fittings(&self) -> Fittings {
        Fittings::of(&self.0.enclosure)
    }

    pub fn workspace(&self) -> Workspace {
        Workspace::new(Arc::clone(&self.0), WORKSPACE)
    }

    /// The same access, to `/tmp`.
    pub fn temporary_files(&self) -> Workspace {
        Workspace::new(Arc::clone(&self.0), "/tmp")
    }

    /// The same access to `/mnt`, and its path, if anything is mounted there.
    pub fn mounted_files(&self) -> Option<(PathBuf, Workspace)> {
        self.0.spec.in_mounts().next()?;
        let files = Workspace::new(Arc::clone(&self.0), placement::MOUNTS);
        Some((placement::MOUNTS.into(), files))
    }

    /// Stops every process where it is, or lets them go on.
    pub fn set_paused(&self, is_paused: bool) {
        *self.0.paused.lock() = is_paused.then(|| self.fittings().freeze());
    }

    /// Connects to a port on the sandbox's own loopback, the only place its socket can reach.
    pub async fn connect(&self, port: u16) -> Result<TcpStream, Error> {
        for address in [
            SocketAddr::from((Ipv4Addr::LOCALHOST, port)),
            (Ipv6Addr::LOCALHOST, port).into(),
        ] {
            let enclosure = Arc::clone(&self.0.enclosure);
            if let Ok(socket) =
                blocking(move || Ok(enclosure.cell.open_socket(address.is_ipv6())?)).await
                && let Ok(stream) = TcpSocket::from_std_stream(socket.into())
                    .connect(address)
                    .await
            {
                return Ok(stream);
            }
        }
        Err(Error::PortClosed(port))
    }

    /// Returns once every process is gone.
    pub async fn close(&self) -> Result<(), Error> {
        self.0.closed.cancel();
        self.0.enclosure.cell.kill();
        self.0.enclosure.emptied().await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.0.closed.cancel();
        self.0.enclosure.cell.kill();
    }
}

impl Shared {
    /// For an exchange that a stopped process would never finish.
    fn require_thawed(&self) -> Result<(), Error> {
        if self.enclosure.is_frozen() {
            Err(Error::Frozen)
        } else {
            Ok(())
        }
    }

    /// Returns the count before this change.
    pub fn note_change(&self) -> u64 {
        self.changes.fetch_add(1, Ordering::Relaxed)
    }
}

/// Takes an input, under each of its names, out of the session that has this folder.
pub fn detach_input<'a>(folder: &Path, names: impl IntoIterator<Item = &'a str>) {
    for name in names {
        // An input need not have every name.
        let _ = std::fs::remove_file(folder.join("input").join(name));
    }
}

/// Removes a session's or a volume's folder, however its code has arranged it. Blocks.
pub fn remove_folder(folder: &Path) -> std::io::Result<()> {
    let (Some(parent), Some(name)) = (folder.parent(), folder.file_name()) else {
        return Ok(());
    };
    let remove = || crate::workspace::remove_tree(&std::fs::File::open(parent)?.into(), name);
    // A sweep may be removing it too, and then either can miss what the other has just taken.
    let mut outcome = Ok(());
    for _ in 0..MAX_REMOVAL_ATTEMPTS {
        outcome = remove();
        if folder.symlink_metadata().is_err() {
            return Ok(());
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    outcome
}
