//! A sandbox for one run: an enclosure with an interpreter in it.

use std::sync::Arc;

use fumehood_jail::Context;
use fumehood_types::{LimitName, Writable};

use crate::enclosure::{Deferred, Enclosure, Shape};
use crate::error::blocking;
use crate::execution::supervise;
use crate::freezer::Clock;
use crate::gathered::{Captures, Gathered};
use crate::host::ScratchFolder;
use crate::inputs::{InputFile, StagedInputs};
use crate::interpreter::{Interpreter, Stdio};
use crate::meter::Meter;
use crate::outcome::Ending;
use crate::outputs::{self, Outputs};
use crate::runtime::Runtime;
use crate::tier::Tier;
use crate::{Error, Fittings, Job, Mount, Outcome};

pub(crate) const WORKSPACE: &str = "/workspace";

/// Used once. Dropping it kills everything in it, and cleans up in the background.
pub struct Sandbox {
    pub(crate) interpreter: Interpreter,
    pub(crate) is_rehearsed: bool,
    pub(crate) enclosure: Deferred,
    /// Where its workspace is, if it was made for a session.
    pub(crate) folder: Option<ScratchFolder>,
}

impl Sandbox {
    /// Blocks. The limits on time and memory are set when a run starts.
    pub(crate) fn create(runtime: &Arc<Runtime>, tier: Tier, shape: Shape) -> Result<Self, Error> {
        let enclosure = Enclosure::create(runtime, shape)?;
        let folder = shape
            .workspace_bytes
            .map(|_| runtime.host.scratch_folder("session"))
            .transpose()?;
        if let Some((folder, bytes)) = folder.as_ref().zip(shape.workspace_bytes) {
            let workspace = folder.path().join("workspace");
            crate::session::furnish(&enclosure, folder.path(), &workspace, bytes)?;
        } else {
            // Where writing is restricted, the cell comes with an output folder.
            let output = (shape.restrictions.writable == Writable::Workspace).then_some("output");
            for folder in ["input"].into_iter().chain(output) {
                enclosure
                    .cell
                    .files()
                    .create_folder(WORKSPACE, folder)
                    .context("prepare the workspace")?;
            }
        }
        let interpreter = Interpreter::fork(&enclosure, tier, Stdio::Pipes { stdin: None })?;
        Ok(Self {
            interpreter,
            is_rehearsed: false,
            enclosure: enclosure.into(),
            folder,
        })
    }

    /// Whether it went well.
    pub(crate) async fn rehearse(&mut self, tier: Tier) -> bool {
        let enclosure = &self.enclosure;
        let modules = match enclosure.kernel {
            Some(_) => tier.modules(&enclosure.runtime.template),
            None => Vec::new(),
        };
        self.is_rehearsed = self.interpreter.rehearse(&modules).await;
        enclosure.discount_memory();
        self.is_rehearsed
    }

    pub(crate) fn is_healthy(&self) -> bool {
        self.interpreter.process.is_healthy() && self.enclosure.live.jail.is_alive()
    }

    pub fn fittings(&self) -> Fittings {
        Fittings::of(&self.enclosure)
    }

    pub async fn attach(&self, files: Vec<InputFile>, mounts: Vec<Mount>) -> Result<(), Error> {
        if files.is_empty() && mounts.is_empty() {
            return Ok(());
        }
        let enclosure = Arc::clone(&self.enclosure);
        blocking(move || {
            mounts
                .iter()
                .try_for_each(|mount| enclosure.attach(mount))?;
            if !files.is_empty() {
                let folder = enclosure.runtime.host.scratch_folder("input")?;
                let mut inputs = StagedInputs::attach(&enclosure, folder)?;
                inputs.add(&enclosure, &files)?;
                *enclosure.inputs.lock() = Some(inputs);
            }
            Ok(())
        })
        .await
    }

    /// Runs the code and then kills the sandbox's processes. Its files stay, to be collected.
    pub async fn run(&mut self, job: &Job<'_>) -> Result<Outcome, Error> {
        if self.enclosure.shape.restrictions.writable != Writable::Workspace {
            let enclosure = Arc::clone(&self.enclosure);
            blocking(move || Ok(enclosure.live.jail.seal(&enclosure.cell, WORKSPACE)?)).await?;
        }
        let clock = Clock::start(&self.enclosure);
        let mut meter = Meter::start(&self.enclosure, job.limits)?;
        let reads = self.enclosure.watch_reads();
        let mut gathered = Gathered::new(job, Captures::new(job.limits));
        let request = job.request(true);
        let mut ending = supervise(
            &mut self.interpreter,
            &mut gathered,
            &request,
            job.deadline(&clock),
            job.tools,
            || meter.check(),
        )
        .await;
        gathered.outcome.duration = clock.elapsed();

        let is_out_of_memory =
            meter.check() == Some(LimitName::MemoryMib) || meter.kernel_ran_out_of_memory();
        if is_out_of_memory && !matches!(ending, Ending::Cancelled) {
            ending = Ending::Limit(LimitName::MemoryMib);
        }
        // Freeing a large interpreter takes milliseconds. One that has finished and is alone is
        // left to that, but anything else is waited for, so that no process outlives the result.
        let must_wait = !(matches!(ending, Ending::Finished(_)) && meter.is_alone());
        let refused_a_process = self.enclosure.refused_forks().map(|count| count > 0);
        gathered.outcome.usage = meter.usage();
        self.enclosure.cell.kill();
        if must_wait {
            self.enclosure.emptied().await?;
        }

        gathered.take_written(&mut self.interpreter.streams);
        let mut outcome = gathered.finish();
        outcome.reads = reads.finish();
        outcome.conclude(ending, job.limits, refused_a_process);
        Ok(outcome)
    }

    pub fn list_outputs(&self) -> Outputs {
        outputs::list(
            Arc::clone(&self.enclosure),
            &mut outputs::Snapshot::default(),
        )
    }
}
