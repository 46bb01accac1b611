//! One sandbox, for a run or a session: its enclosure, and what the engine has put there.

mod handle;
mod inputs;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::handle::{Frozen, SandboxHandle};
pub use self::inputs::InputFile;
pub(crate) use self::inputs::StagedInputs;
use crate::backend::{Access, Enclosure, Runtime};
use crate::error::{Context, Error, blocking, drop_in_background};
use crate::fixed_limits::FixedLimits;
use crate::folders::{create_private_folder, create_readable_folder};
use crate::freezer::Freezer;
use crate::layout::WORKSPACE;

/// A host folder that appears as `/workspace/NAME`.
#[derive(Clone, Debug)]
pub struct Mount {
    pub name: String,
    pub source: PathBuf,
    pub writable: bool,
}

/// The fields are released in this order.
pub(crate) struct SandboxState {
    pub enclosure: Arc<dyn Enclosure>,
    pub freezer: Arc<Freezer>,
    pub inputs: Mutex<Option<StagedInputs>>,
    /// The names in the workspace that are mounts.
    pub mounted: Mutex<Vec<String>>,
    pub fixed: FixedLimits,
    pub runtime: Arc<Runtime>,
}

impl SandboxState {
    /// Blocks.
    pub fn create(runtime: &Arc<Runtime>, fixed: FixedLimits) -> Result<Self, Error> {
        Ok(Self {
            enclosure: runtime
                .backend(fixed.restrictions.isolation)
                .create(fixed)?,
            freezer: Arc::default(),
            inputs: Mutex::new(None),
            mounted: Mutex::default(),
            fixed,
            runtime: Arc::clone(runtime),
        })
    }

    /// Blocks. Mounts a lasting workspace, and the inputs that `folder` holds, creating them if
    /// need be.
    pub fn mount_workspace(
        &self,
        folder: &Path,
        workspace: &Path,
        limit: u64,
    ) -> Result<(), Error> {
        let inputs = folder.join("input");
        create_private_folder(folder)
            .and_then(|()| self.runtime.host.prepare_workspace(workspace, limit))
            .context("prepare the workspace")?;
        if !inputs.exists() {
            create_readable_folder(&inputs).context("prepare the inputs")?;
        }
        self.mount(workspace, WORKSPACE, true)?;
        // It is there already when the session resumes.
        let _ = self.files().create_folder(WORKSPACE, "output");
        self.mount_inputs(&inputs)
    }

    /// Blocks.
    pub fn mount_in_workspace(&self, mount: &Mount) -> Result<(), Error> {
        let files = self.files();
        let target = format!("{WORKSPACE}/{}", mount.name);
        // A resumed workspace may have the folder already, or a file or link of its name.
        if files.open_folder(&target).is_err() {
            let _ = files.remove_file(WORKSPACE, &mount.name);
            files
                .create_folder(WORKSPACE, &mount.name)
                .context(format_args!("create {target}"))?;
        }
        self.mounted.lock().push(mount.name.clone());
        self.mount(&mount.source, &target, mount.writable)
    }

    /// Blocks.
    pub fn mount(&self, source: &Path, target: &str, writable: bool) -> Result<(), Error> {
        self.attach(source, None, target, self.access(writable))
    }

    pub fn access(&self, writable: bool) -> Access {
        Access {
            writable,
            executable: !self.fixed.restrictions.no_own_native_code,
        }
    }

    /// Waits, after a kill, until every process is gone.
    pub async fn emptied(self: &Arc<Self>) -> Result<(), Error> {
        let sandbox = Arc::clone(self);
        blocking(move || {
            sandbox.wait_until_empty();
            Ok(())
        })
        .await
    }
}

impl Deref for SandboxState {
    type Target = dyn Enclosure;

    fn deref(&self) -> &Self::Target {
        &*self.enclosure
    }
}

/// Kills the sandbox when dropped. Its release waits for the kernel, off the async threads.
pub(crate) struct KillOnDrop(Option<Arc<SandboxState>>);

impl From<SandboxState> for KillOnDrop {
    fn from(sandbox: SandboxState) -> Self {
        Self(Some(Arc::new(sandbox)))
    }
}

impl Deref for KillOnDrop {
    type Target = Arc<SandboxState>;

    fn deref(&self) -> &Self::Target {
        self.0.as_ref().expect("taken only when dropped")
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.kill();
        drop_in_background(self.0.take());
    }
}
