//! PID 1 of one container. It sets the container up, gives up every privilege, and then only reaps
//! and answers the supervisor. It stays outside the container's cgroups, so no limit can kill it.

use std::fs::File;
use std::os::fd::AsFd;

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{
    DumpableBehavior, PidfdFlags, getpid, pidfd_open, set_dumpable_behavior, setsid,
};
use rustix::thread::{UnshareFlags, set_name};

use super::children::Children;
use super::{privileges, root, runsc, worker};
use crate::messages::{InitRequest, NAMESPACES};
use crate::seccomp::{self, Filter};
use crate::sys::{self, SingleThreaded};
use crate::{Channel, ContainerSpec, Context, Descriptors, Error, Identity};

pub(super) fn run(alone: SingleThreaded, channel: &Channel, spec: ContainerSpec, filter: &Filter) {
    let prepared = prepare(alone, channel, spec, filter);
    let is_ready = prepared.is_ok();
    if reply_with_files(channel, prepared).is_ok() && is_ready {
        let _ = serve(alone, channel);
    }
}

/// Returns what the supervisor holds the container by.
fn prepare(
    alone: SingleThreaded,
    channel: &Channel,
    spec: ContainerSpec,
    filter: &Filter,
) -> Result<Descriptors, Error> {
    sys::close_all_but(alone, Some(channel.as_fd())).context("close the builder's descriptors")?;
    // Process groups reach across PID namespaces.
    setsid().context("start a session")?;
    set_name(c"init").context("name the process")?;
    Identity::nested().write_maps("self")?;
    let rest =
        UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    sys::unshare(alone, rest).context("create the sandbox's namespaces")?;
    let scratch = root::mount_container(spec)?;
    sys::bring_up_loopback().context("bring up the loopback interface")?;

    // All containers draw on one host user's allowance. Some hosts mount this read-only.
    let _ = std::fs::write("/proc/sys/user/max_inotify_instances", "8");

    root::restrict_container(spec.restrictions)?;
    if spec.hosts_gvisor() {
        root::pass_on_later_mounts()?;
    }
    privileges::drop_all_capabilities()?;
    // Keeps the code, which has the same user id, out of this process's memory and descriptors.
    set_dumpable_behavior(DumpableBehavior::NotDumpable).context("protect init")?;
    seccomp::install(filter)?;
    let mut files = open_namespaces(&["mnt"])?;
    let process = pidfd_open(getpid(), PidfdFlags::empty());
    files.add("process", process.context("open a process descriptor")?);
    files.add("root", File::open("/").context("open the sandbox's root")?);
    files.add("scratch", scratch);
    Ok(files)
}

fn serve(alone: SingleThreaded, channel: &Channel) -> Result<(), Error> {
    let mut children = Children::watch()?;
    loop {
        let (request, mut files) = children.next_request(channel)?;
        match request {
            InitRequest::OpenNamespaces => reply_with_files(channel, open_namespaces(&NAMESPACES))?,
            InitRequest::Signal(target, signal) => sys::signal(target, signal),
            InitRequest::Watch { pid } => children.report_exit(pid, files.take("status")?.into()),
            InitRequest::OpenSocket { ipv6 } => reply_with_files(channel, open_socket(ipv6))?,
            InitRequest::StartWorker(confinement) => worker::start(alone, &confinement, files)?,
            InitRequest::StartGvisor(spec, confinement) => {
                runsc::start(alone, &spec, &confinement, files)?;
            }
        }
    }
}

fn open_namespaces(names: &[&str]) -> Result<Descriptors, Error> {
    let mut files = Descriptors::default();
    for name in names {
        let file = File::open(format!("/proc/1/ns/{name}"));
        files.add(
            name,
            file.context(format_args!("open the {name} namespace"))?,
        );
    }
    Ok(files)
}

fn open_socket(ipv6: bool) -> Result<Descriptors, Error> {
    let family = if ipv6 {
        AddressFamily::INET6
    } else {
        AddressFamily::INET
    };
    let socket = socket_with(family, SocketType::STREAM, SocketFlags::NONBLOCK, None);
    let mut files = Descriptors::default();
    files.add("socket", socket.context("open a socket")?);
    Ok(files)
}

fn reply_with_files(channel: &Channel, files: Result<Descriptors, Error>) -> Result<(), Error> {
    match files {
        Ok(files) => channel.reply(Ok(()), &files.named()),
        Err(error) => channel.reply::<()>(Err(error), &[]),
    }
}
