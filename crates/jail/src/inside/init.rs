//! PID 1 of one cell. It sets the cell up, gives up every privilege, and then only reaps and
//! answers the supervisor. It stays outside the cell's cgroups, so no limit can kill it.

use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{
    DumpableBehavior, PidfdFlags, getpid, pidfd_open, set_dumpable_behavior, setsid,
};
use rustix::thread::{UnshareFlags, set_name};

use super::children::Children;
use super::{privileges, root, runsc, worker};
use crate::channel::exactly;
use crate::messages::{InitRequest, NAMESPACES};
use crate::seccomp::{self, Filter};
use crate::sys::{self, SingleThreaded};
use crate::{CellSpec, Channel, Context, Error, Identity};

pub(super) fn run(alone: SingleThreaded, channel: &Channel, spec: CellSpec, filter: &Filter) {
    let prepared = prepare(alone, channel, spec, filter);
    let is_ready = prepared.is_ok();
    if reply_with_files(channel, prepared).is_ok() && is_ready {
        let _ = serve(alone, channel);
    }
}

/// Returns what the supervisor holds the cell by.
fn prepare(
    alone: SingleThreaded,
    channel: &Channel,
    spec: CellSpec,
    filter: &Filter,
) -> Result<Vec<OwnedFd>, Error> {
    sys::close_all_but(alone, Some(channel.as_fd())).context("close the builder's descriptors")?;
    // Process groups reach across PID namespaces.
    setsid().context("start a session")?;
    set_name(c"init").context("name the process")?;
    Identity::nested().write_maps("self")?;
    let rest =
        UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    sys::unshare(alone, rest).context("create the sandbox's namespaces")?;
    let scratch = root::mount_cell(spec)?;
    sys::bring_up_loopback().context("bring up the loopback interface")?;

    // All cells draw on one host user's allowance. Some hosts mount this read-only.
    let _ = std::fs::write("/proc/sys/user/max_inotify_instances", "8");

    root::restrict_cell(spec.restrictions)?;
    if spec.hosts_gvisor() {
        root::pass_on_later_mounts()?;
    }
    privileges::drop_all_capabilities()?;
    // Keeps the code, which has the same user id, out of this process's memory and descriptors.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).context("protect init")?;
    seccomp::install(filter)?;
    Ok(vec![
        pidfd_open(getpid(), PidfdFlags::empty()).context("open a process descriptor")?,
        open_namespace("mnt")?,
        File::open("/").context("open the sandbox's root")?.into(),
        scratch.into(),
    ])
}

fn serve(alone: SingleThreaded, channel: &Channel) -> Result<(), Error> {
    let mut children = Children::watch()?;
    loop {
        let (request, files) = children.next_request(channel)?;
        match request {
            InitRequest::OpenNamespaces => {
                reply_with_files(
                    channel,
                    NAMESPACES.into_iter().map(open_namespace).collect(),
                )?;
            }
            InitRequest::Signal { target, signal } => sys::signal(target, signal),
            InitRequest::Watch { pid } => {
                let [status] = exactly(files)?;
                children.report_exit(pid, status.into());
            }
            InitRequest::OpenSocket { ipv6 } => {
                let family = if ipv6 {
                    AddressFamily::INET6
                } else {
                    AddressFamily::INET
                };
                let socket = socket_with(family, SocketType::STREAM, SocketFlags::NONBLOCK, None);
                reply_with_files(
                    channel,
                    socket.map(|socket| vec![socket]).context("open a socket"),
                )?;
            }
            InitRequest::StartWorker {
                confinement,
                has_landlock,
            } => worker::start(alone, &confinement, has_landlock, files)?,
            InitRequest::StartGvisor { spec, confinement } => {
                runsc::start(alone, &spec, &confinement, files)?;
            }
        }
    }
}

fn open_namespace(name: &str) -> Result<OwnedFd, Error> {
    File::open(format!("/proc/1/ns/{name}"))
        .map(OwnedFd::from)
        .context(format_args!("open the {name} namespace"))
}

fn reply_with_files(channel: &Channel, files: Result<Vec<OwnedFd>, Error>) -> Result<(), Error> {
    match files {
        Ok(files) => channel.reply(Ok(()), &files.iter().map(AsFd::as_fd).collect::<Vec<_>>()),
        Err(error) => channel.reply::<()>(Err(error), &[]),
    }
}
