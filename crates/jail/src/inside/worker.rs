//! A worker: this binary's own code, forked from a container's init and confined like any other.

use std::os::fd::AsFd;
use std::sync::OnceLock;

use rustix::process::{DumpableBehavior, getpid, set_dumpable_behavior};
use rustix::thread::{UnshareFlags, set_name};

use crate::sys::{self, SingleThreaded};
use crate::{Channel, Confinement, Context, Descriptors, Error};

/// What a worker does with its channel. It must start no thread.
pub type WorkerMain = fn(&Channel);

pub(super) static MAIN: OnceLock<WorkerMain> = OnceLock::new();

pub(super) fn start(
    alone: SingleThreaded,
    confinement: &Confinement,
    mut files: Descriptors,
) -> Result<(), Error> {
    let channel = Channel::from(files.take("channel")?);
    let forked = sys::fork_into(alone, UnshareFlags::empty(), || {
        let confined = prepare(alone, &channel, confinement, &files);
        let is_confined = confined.is_ok();
        if channel.reply(confined, &[]).is_ok()
            && is_confined
            && let Some(main) = MAIN.get()
        {
            main(&channel);
        }
    });
    if forked.is_err() {
        let _ = channel.reply(forked.context("start a worker"), &[]);
    }
    Ok(())
}

fn prepare(
    alone: SingleThreaded,
    channel: &Channel,
    confinement: &Confinement,
    files: &Descriptors,
) -> Result<i32, Error> {
    set_name(c"worker").context("name the process")?;
    confinement.apply(files)?;
    sys::close_all_but(alone, Some(channel.as_fd())).context("close init's descriptors")?;
    // Otherwise only root could read its namespaces. No code shares its container.
    set_dumpable_behavior(DumpableBehavior::Dumpable).context("regain /proc/self")?;
    Ok(getpid().as_raw_nonzero().get())
}
