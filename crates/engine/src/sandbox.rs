//! One sandbox: an enclosure with an interpreter in it.

use std::sync::Arc;

use fumehood_jail::{ConfinementFiles, Context};

use crate::Error;
use crate::enclosure::{Deferred, Enclosure, Shape};
use crate::interpreter::Interpreter;
use crate::runtime::Runtime;
use crate::tier::Tier;

pub(crate) const WORKSPACE: &str = "/workspace";
const WRITABLE: [&str; 3] = [WORKSPACE, "/tmp", "/dev/shm"];

/// Used once. Dropping it kills everything in it, and cleans up in the background.
pub struct Sandbox {
    pub(crate) interpreter: Interpreter,
    pub(crate) enclosure: Deferred,
    pub(crate) is_rehearsed: bool,
}

impl Sandbox {
    /// Blocks. The limits on time and memory are set when a run starts.
    pub(crate) fn create(runtime: &Arc<Runtime>, tier: Tier, shape: Shape) -> Result<Self, Error> {
        let live = runtime.jail()?;
        let server = runtime.fork_server(&live, tier)?;
        let enclosure = Enclosure::create(runtime, live, shape)?;
        let cell = &enclosure.cell;
        for folder in ["input", "output"] {
            cell.files()
                .create_folder(WORKSPACE, folder)
                .context("prepare the workspace")?;
        }
        let confinement = enclosure.confinement(shape, shape.disk_bytes);
        let files = ConfinementFiles::open(cell, enclosure.cgroup.as_ref(), &WRITABLE)?;
        let interpreter =
            Interpreter::fork(&server, cell, &confinement, &files, runtime.host.identity)?;
        Ok(Self {
            interpreter,
            enclosure: enclosure.into(),
            is_rehearsed: false,
        })
    }

    pub(crate) fn is_healthy(&self) -> bool {
        self.interpreter.process.is_healthy() && self.enclosure.live.jail.is_alive()
    }
}
