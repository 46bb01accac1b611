//! A sandbox that lasts: a workspace on disk, several contexts, and commands beside them.

mod command;
mod command_follower;
mod command_output;
mod context;
mod placement;
mod recovery;
pub mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fumehood_template::System;
use fumehood_types::{Limits, Restrictions, SessionUsage, err};
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;

pub use self::command::{Command, CommandSpec};
pub use self::command_follower::Follower;
pub use self::command_output::{Chunk, CommandEvent};
pub use self::context::Context;
pub use self::placement::Placement;
use crate::backend::{Input, Runtime, Stdin};
use crate::error::{Context as _, blocking};
use crate::fixed_limits::FixedLimits;
use crate::folders::create_private_folder;
use crate::interpreter::Interpreter;
use crate::layout::WORKSPACE;
use crate::meter::{Meter, SessionRules, Work};
use crate::state::{KillOnDrop, SandboxState, StagedInputs};
use crate::tier::Tier;
use crate::{Error, Frozen, InputFile, Mount, Sandbox, SandboxHandle, Workspace};

/// A standby, and the process that forks it.
const RECOVERY_PROCESSES: u32 = 2;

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
    /// One of the engine's empty folders, at which the workspace appears a second time.
    pub home: Option<String>,
    /// More of them, at which it appears too unless the root has something else there.
    pub home_aliases: &'static [&'static str],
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

    fn mounts(&self) -> impl Iterator<Item = &Mount> {
        self.host_mounts.iter().chain(&self.volumes)
    }

    /// Mounting would delete a file that has the mount's name.
    fn check_mount_points(&self) -> Result<(), Error> {
        let mut names = self
            .mounts()
            .map(|mount| mount.name.as_str())
            .chain(["input"]);
        let is_file = |name: &&str| {
            let found = self.workspace_folder().join(name).symlink_metadata();
            found.is_ok_and(|found| found.is_file())
        };
        names
            .find(is_file)
            .map_or(Ok(()), |name| err!(Template, "sandbox-mount-blocked", name))
    }

    /// Each volume, however it is mounted, and whether it is writable.
    fn own_folders(&self) -> impl Iterator<Item = (&PathBuf, bool)> {
        let placed = self.placements.iter().filter(|each| each.is_volume);
        let volumes = self.volumes.iter().map(|it| (&it.source, it.writable));
        volumes.chain(placed.map(|it| (&it.source, it.writable)))
    }

    /// The folders that count towards the workspace's limit.
    fn counted(&self) -> BTreeSet<PathBuf> {
        let writable = self.own_folders().filter(|(_, writable)| *writable);
        let volumes = writable.map(|(folder, _)| folder.clone());
        volumes.chain([self.workspace_folder()]).collect()
    }

    pub(crate) fn fixed_limits(&self) -> FixedLimits {
        let fixed = FixedLimits::new(&self.limits, self.restrictions);
        let limit = self.limits.workspace_bytes();
        let processes = fixed.processes + if self.recovery { RECOVERY_PROCESSES } else { 0 };
        FixedLimits {
            processes,
            file_bytes: fixed.file_bytes.max(limit),
            workspace_bytes: Some(limit),
            ..fixed
        }
    }
}

/// Whether a folder of the root can be covered. Blocks.
fn is_vacant(sandbox: &SandboxState, folder: &str) -> bool {
    let is_own_root = matches!(sandbox.runtime.template.system, System::Own { .. });
    let files = sandbox.files();
    let folder = Path::new(folder);
    let is_empty = |path: PathBuf| files.list(&path, 1).is_ok_and(|held| held.is_empty());
    // On the host's system, anything but a bare mount point belongs to an interpreter.
    files.list(folder, usize::MAX).is_ok_and(|held| {
        is_own_root || held.iter().all(|entry| is_empty(folder.join(&entry.name)))
    })
}

/// Repeats the workspace, and what is mounted in it, at `home`. Blocks.
fn mirror(sandbox: &SandboxState, spec: &SessionSpec, home: &str) -> Result<(), Error> {
    if !is_vacant(sandbox, home) {
        return err!(Template, "sandbox-home-taken", home);
    }
    sandbox.mount(&spec.workspace_folder(), home, true)?;
    sandbox.mount(&spec.folder.join("input"), &format!("{home}/input"), false)?;
    for mount in spec.mounts() {
        let target = format!("{home}/{}", mount.name);
        sandbox.mount(&mount.source, &target, mount.writable)?;
    }
    Ok(())
}

/// Dropping it ends every process, and leaves the folder.
pub struct Session(Arc<Shared>);

struct Shared {
    spec: SessionSpec,
    env: parking_lot::Mutex<BTreeMap<String, String>>,
    paused: parking_lot::Mutex<Option<Frozen>>,
    meter: Meter,
    /// Counts what may have changed the workspace, so that a context can tell its own changes.
    changes: AtomicU64,
    /// Came with a ready sandbox, for the first Python context to take.
    spare_interpreter: parking_lot::Mutex<Option<Interpreter>>,
    closed: CancellationToken,
    /// Last, so that it outlives the meter's hold on its enclosure.
    sandbox: KillOnDrop,
}

impl Session {
    /// Blocks.
    pub(crate) fn open(
        runtime: &Arc<Runtime>,
        spec: SessionSpec,
        ready: Option<Sandbox>,
    ) -> Result<Self, Error> {
        let limit = spec.limits.workspace_bytes();
        let (sandbox, interpreter) = if let Some(ready) = ready
            && let Some(folder) = ready.folder
        {
            // Its mounts follow the folder.
            create_private_folder(spec.folder.parent().unwrap_or(&spec.folder))
                .and_then(|()| std::fs::rename(folder.path(), &spec.folder))
                .context("take over a ready workspace")?;
            (ready.state, Some(ready.interpreter))
        } else {
            spec.check_mount_points()?;
            let sandbox = SandboxState::create(runtime, spec.fixed_limits())?;
            sandbox.mount_workspace(&spec.folder, &spec.workspace_folder(), limit)?;
            (sandbox.into(), None)
        };
        *sandbox.inputs.lock() = Some(StagedInputs::new(spec.folder.join("input"), None)?);
        for (volume, _) in spec.own_folders() {
            let prepared = runtime.host.prepare_workspace(volume, limit);
            prepared.context("prepare a volume")?;
        }
        for mount in spec.mounts() {
            sandbox.mount_in_workspace(mount)?;
        }
        if let Some(home) = &spec.home {
            mirror(&sandbox, &spec, home)?;
        }
        for alias in spec.home_aliases {
            if is_vacant(&sandbox, alias) {
                mirror(&sandbox, &spec, alias)?;
            }
        }
        placement::place_all(&sandbox, &spec)?;

        let rules = SessionRules {
            has_standbys: spec.recovery,
            folders: spec.counted(),
            polls_disk: !runtime.host.has_folder_quotas,
        };
        let meter = Meter::start(
            &sandbox.enclosure,
            &sandbox.freezer,
            spec.limits,
            Some(rules),
        )?;
        let shared = Arc::new(Shared {
            meter,
            spec,
            env: parking_lot::Mutex::default(),
            paused: parking_lot::Mutex::default(),
            changes: AtomicU64::new(0),
            closed: CancellationToken::new(),
            spare_interpreter: parking_lot::Mutex::new(interpreter),
            sandbox,
        });
        let watched = Arc::clone(&shared);
        tokio::spawn(shared.closed.clone().run_until_cancelled_owned(async move {
            let mut background = watched.meter.begin(0, Work::Background);
            loop {
                background.tick().await;
            }
        }));
        Ok(Self(shared))
    }

    /// False once the sandbox has died, as when its jail was killed.
    pub fn is_alive(&self) -> bool {
        self.0.sandbox.is_alive()
    }

    /// Blocks. What the workspace and its writable volumes hold.
    pub fn workspace_bytes(&self) -> u64 {
        self.0.meter.workspace_bytes()
    }

    /// Blocks. Reads, and enforces nothing.
    pub fn usage(&self) -> SessionUsage {
        self.0.meter.session_usage()
    }

    pub async fn attach_inputs(&self, files: Vec<InputFile>) -> Result<(), Error> {
        let sandbox = Arc::clone(&self.0.sandbox);
        let add = move || match &mut *sandbox.inputs.lock() {
            Some(inputs) => inputs.add(&sandbox, &files),
            None => Ok(()),
        };
        blocking(add).await
    }

    /// Sets the variables of each context and command that starts from now on.
    pub fn set_env(&self, env: BTreeMap<String, String>) {
        *self.0.env.lock() = env;
    }

    pub fn handle(&self) -> SandboxHandle {
        SandboxHandle::of(&self.0.sandbox)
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
        *self.0.paused.lock() = is_paused.then(|| self.handle().freeze());
    }

    /// Connects to a port on the sandbox's own loopback, the only place its socket can reach.
    pub async fn connect(&self, port: u16) -> Result<TcpStream, Error> {
        for address in [
            SocketAddr::from((Ipv4Addr::LOCALHOST, port)),
            (Ipv6Addr::LOCALHOST, port).into(),
        ] {
            let sandbox = Arc::clone(&self.0.sandbox);
            if let Ok(connecting) = blocking(move || sandbox.connect(address)).await
                && let Ok(stream) = connecting.await
            {
                return Ok(stream);
            }
        }
        Err(Error::PortClosed(port))
    }

    /// Returns once every process is gone.
    pub async fn close(&self) -> Result<(), Error> {
        self.0.closed.cancel();
        self.0.sandbox.kill();
        self.0.sandbox.emptied().await
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.0.closed.cancel();
        self.0.sandbox.kill();
    }
}

impl Shared {
    /// For an exchange that a stopped process would never finish.
    fn require_thawed(&self) -> Result<(), Error> {
        if self.sandbox.freezer.is_frozen() {
            return Err(Error::Frozen);
        }
        Ok(())
    }

    async fn spawn(&self, tier: Tier, stdin: Stdin) -> Result<(Interpreter, Input), Error> {
        let sandbox = Arc::clone(&self.sandbox);
        let spawned = blocking(move || Interpreter::spawn(&sandbox, tier, stdin));
        spawned.await.map_err(Error::in_session)
    }

    /// Returns the count before this change.
    fn note_change(&self) -> u64 {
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
