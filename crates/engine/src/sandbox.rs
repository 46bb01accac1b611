//! A sandbox for one run: an enclosure with an interpreter in it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use fumehood_types::{LimitName, Writable};

use crate::backend::{Runtime, Stdin};
use crate::capture::Captures;
use crate::error::{Context, Error, blocking};
use crate::execution::Run;
use crate::export::{Unfit, copy_tree};
use crate::fixed_limits::FixedLimits;
use crate::folders::ScratchFolder;
use crate::interpreter::{Interpreter, MAX_SMALL_FRAME_BYTES};
use crate::layout::WORKSPACE;
use crate::meter::Meter;
use crate::outcome::Ending;
use crate::outputs::{self, Outputs};
use crate::protocol::{Event, Request};
use crate::state::{KillOnDrop, SandboxState, StagedInputs};
use crate::tier::Tier;
use crate::{InputFile, Mount, Outcome, RunSpec, SandboxHandle};

const REHEARSAL_TIMEOUT: Duration = Duration::from_mins(1);

/// Used once. Dropping it kills everything in it, and cleans up in the background.
pub struct Sandbox {
    pub(crate) interpreter: Interpreter,
    pub(crate) is_rehearsed: bool,
    pub(crate) state: KillOnDrop,
    /// Where its workspace is, if it was made for a session.
    pub(crate) folder: Option<ScratchFolder>,
}

impl Sandbox {
    /// Blocks. The limits on time and memory are set when a run starts.
    pub(crate) fn create(
        runtime: &Arc<Runtime>,
        tier: Tier,
        fixed: FixedLimits,
    ) -> Result<Self, Error> {
        let state = SandboxState::create(runtime, fixed)?;
        let mut folder = None;
        if let Some(bytes) = fixed.workspace_bytes {
            let path = folder
                .insert(runtime.host.scratch_folder("session")?)
                .path();
            state.mount_workspace(path, &path.join("workspace"), bytes)?;
        } else {
            // Where writing is restricted, the enclosure comes with an output folder.
            let output = (fixed.restrictions.writable == Writable::Workspace).then_some("output");
            for name in ["input"].into_iter().chain(output) {
                let created = state.files().create_folder(WORKSPACE, name);
                created.context("prepare the workspace")?;
            }
        }
        let (interpreter, _) = Interpreter::spawn(&state, tier, Stdin::Empty)?;
        Ok(Self {
            interpreter,
            is_rehearsed: false,
            state: state.into(),
            folder,
        })
    }

    /// Has the interpreter take, while nobody waits, the page faults of a typical job. It first
    /// loads the libraries of `missing`. Returns whether it went well.
    pub(crate) async fn rehearse(&mut self, missing: Tier) -> bool {
        let modules = &missing.modules(&self.state.runtime.template);
        let request = Request::Rehearse { modules };
        let answer = self
            .interpreter
            .ask(&request, MAX_SMALL_FRAME_BYTES, REHEARSAL_TIMEOUT);
        self.is_rehearsed = matches!(answer.await, Some(Event::Rehearsed {}));
        self.state.discount_memory();
        self.is_rehearsed
    }

    pub(crate) fn is_healthy(&self) -> bool {
        self.interpreter.process.is_healthy() && self.state.takes_new_work()
    }

    pub fn handle(&self) -> SandboxHandle {
        SandboxHandle::of(&self.state)
    }

    pub async fn attach(&self, files: Vec<InputFile>, mounts: Vec<Mount>) -> Result<(), Error> {
        if files.is_empty() && mounts.is_empty() {
            return Ok(());
        }
        let state = Arc::clone(&self.state);
        blocking(move || {
            for mount in &mounts {
                state.mount_in_workspace(mount)?;
            }
            if !files.is_empty() {
                let folder = state.runtime.host.scratch_folder("input")?;
                state.mount_inputs(folder.path())?;
                let mut inputs = StagedInputs::new(folder.path().to_owned(), Some(folder))?;
                inputs.add(&state, &files)?;
                *state.inputs.lock() = Some(inputs);
            }
            Ok(())
        })
        .await
    }

    /// Runs the code and then kills the sandbox's processes. Its files stay, to be collected.
    pub async fn run(&mut self, spec: &RunSpec<'_>) -> Result<Outcome, Error> {
        let state = &self.state;
        if state.fixed.restrictions.writable != Writable::Workspace {
            let state = Arc::clone(state);
            blocking(move || state.seal(WORKSPACE)).await?;
        }
        let meter = Meter::start(&state.enclosure, &state.freezer, *spec.limits, None)?;
        let pid = self.interpreter.process.pid;
        let captures = Captures::new(spec.limits);
        let mut run = Run::begin(spec, &meter, pid, state.watch_reads(), captures);
        let mut ending = run.execute(&mut self.interpreter, true).await;

        let is_out_of_memory = run.stop_meter() == Some(LimitName::MemoryMib)
            || run.activity.kernel_ran_out_of_memory();
        if is_out_of_memory && !matches!(ending, Ending::Cancelled) {
            ending = Ending::Limit(LimitName::MemoryMib);
        }
        // Freeing a large interpreter takes milliseconds. One that has finished and is alone is
        // left to that, but anything else is waited for, so that no process outlives the result.
        let must_wait = !(matches!(ending, Ending::Finished(_)) && state.has_one_task());
        state.kill();
        if must_wait {
            state.emptied().await?;
        }
        run.captures.take_written(&mut self.interpreter.streams);
        Ok(run.finish(ending))
    }

    pub fn list_outputs(&self) -> Outputs {
        outputs::list(Arc::clone(&self.state), &mut outputs::Snapshot::default())
    }

    /// Copies `/workspace/FOLDER` to the new folder `to`, for all to read. Of a file's mode, only
    /// whether it is executable survives.
    pub async fn export(
        &self,
        folder: &str,
        to: &Path,
        max_bytes: u64,
    ) -> Result<Result<(), Unfit>, Error> {
        let state = Arc::clone(&self.state);
        let from = Path::new(WORKSPACE).join(folder);
        let to = to.to_owned();
        let copy = move || copy_tree(state.files(), &from, &to, max_bytes);
        blocking(move || copy().context("copy a folder out of a sandbox")).await
    }
}
