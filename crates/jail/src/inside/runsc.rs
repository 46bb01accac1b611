//! Becomes `runsc`, forked from a container's init. `runsc` must be root, so it gets a user
//! namespace of its own: there it has no power over the container's network, and cannot loosen the
//! container's mounts.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::mount::{MountFlags, mount, mount_bind_recursive, mount_remount};
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::thread::UnshareFlags;

use super::root::{INERT, mount_memory};
use crate::gvisor::{ARGUMENTS, BUNDLE, FOLDER, PLACEHOLDER, ROOT, RUNSC};
use crate::sys::{self, SingleThreaded};
use crate::{Confinement, Context, Descriptors, Error, GvisorSpec, Identity};

pub(super) fn start(
    alone: SingleThreaded,
    spec: &GvisorSpec,
    confinement: &Confinement,
    mut files: Descriptors,
) -> Result<(), Error> {
    let input = files.take("input")?;
    let errors = File::from(files.take("errors")?);
    let report = |error: Error| drop(writeln!(&errors, "{error}"));
    let forked = sys::fork_into(alone, UnshareFlags::NEWUSER | UnshareFlags::NEWNS, || {
        let Err(error) = confinement
            .apply(&files)
            .and_then(|()| prepare(spec))
            .and_then(|()| execute(input, &errors));
        report(error);
    });
    if let Err(error) = forked.context("create a user namespace for runsc") {
        report(error);
    }
    Ok(())
}

fn prepare(spec: &GvisorSpec) -> Result<(), Error> {
    set_dumpable_behavior(DumpableBehavior::Dumpable).context("regain /proc/self")?;
    Identity::nested().write_maps_as(0, "self")?;
    // If the host runs out of memory, sandboxes go first.
    fs::write("/proc/self/oom_score_adj", "1000").context("adjust the OOM score")?;
    if spec.seals_workspace {
        let flags = MountFlags::BIND | MountFlags::RDONLY | INERT;
        mount_remount("/workspace", flags, "").context("make the workspace read-only")?;
    }

    mount_memory(BUNDLE, c"mode=700,size=1m")?;
    let configuration = spec.configuration().to_string();
    fs::write(format!("{BUNDLE}/config.json"), configuration)
        .and_then(|()| fs::write(PLACEHOLDER, ""))
        .and_then(|()| fs::create_dir(ROOT))
        .and_then(|()| Ok(mount_bind_recursive("/", ROOT)?))
        .context("prepare gVisor's bundle")?;
    // Not even gVisor's own kernel is to read these through its file server.
    for hidden in ["/proc", FOLDER] {
        let target = format!("{ROOT}{hidden}");
        let flags = INERT | MountFlags::RDONLY;
        mount("tmpfs", target, "tmpfs", flags, c"mode=755")
            .context(format_args!("hide {hidden} from gVisor"))?;
    }
    Ok(())
}

fn knows_flag(name: &str) -> Result<bool, Error> {
    let listing = Command::new(RUNSC)
        .arg("flags")
        .output()
        .context("start runsc")?;
    let listing = [listing.stdout, listing.stderr].concat();
    Ok(String::from_utf8_lossy(&listing)
        .split_whitespace()
        .any(|word| word == name))
}

fn execute(input: OwnedFd, errors: &File) -> Result<Infallible, Error> {
    let copy = || errors.try_clone().context("copy a pipe");
    let mut runsc = Command::new(RUNSC);
    if knows_flag("-directfs")? {
        // Later releases would otherwise let their kernel open the host's files by itself.
        runsc.arg("--directfs=false");
    }
    runsc.args(ARGUMENTS).stdin(input);
    Err(runsc.stdout(copy()?).stderr(copy()?).exec()).context("start runsc")
}
