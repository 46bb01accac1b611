//! The first helper. It creates the outer namespaces and the builder, then stays behind with a
//! view of the host's mounts, to attach folders to containers that already run.

use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};

use rustix::mount::{
    MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount_change, move_mount, open_tree,
};
use rustix::process::{WaitOptions, setsid, wait};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space, set_name};

use super::{builder, privileges};
use crate::messages::{Access, DEVICES, MounterRequest, Setup};
use crate::sys::{self, SingleThreaded};
use crate::{Channel, Context, Descriptors, Error};

const WRITABLE: u64 = libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;
const READ_ONLY: u64 = WRITABLE | libc::MOUNT_ATTR_RDONLY;
/// Writes to a device pass a read-only mount; changes to its node do not.
const DEVICE: u64 = libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NOEXEC | libc::MOUNT_ATTR_RDONLY;

pub(super) fn run() -> Result<(), Error> {
    let alone = SingleThreaded::check().context("count threads")?;
    sys::close_all_but(alone, None).context("close inherited descriptors")?;
    let channel = take_standard_input()?;
    let (host_view, own_namespace) = match enter_namespaces(alone) {
        Ok(opened) => opened,
        Err(error) => return channel.reply::<()>(Err(error), &[]),
    };
    channel.reply(Ok(()), &[("root", host_view.as_fd())])?;

    let (setup, files) = channel.receive()?;
    if let Err(error) = start_builder(alone, &setup, files) {
        return channel.reply::<()>(Err(error), &[]);
    }
    let served = channel
        .reply(Ok(()), &[])
        .and_then(|()| serve(&channel, &own_namespace));
    // The builder ends when the supervisor closes its channel too.
    wait(WaitOptions::empty()).context("wait for the builder")?;
    served
}

/// Moves the channel off descriptor 0, so that no child inherits it.
fn take_standard_input() -> Result<Channel, Error> {
    let channel = std::io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .context("copy the channel")?;
    let null = File::open("/dev/null").context("open /dev/null")?;
    rustix::stdio::dup2_stdin(null).context("replace standard input")?;
    Ok(channel.into())
}

fn enter_namespaces(alone: SingleThreaded) -> Result<(File, File), Error> {
    // Out of reach of the terminal: Ctrl-C is the supervisor's to handle.
    setsid().context("leave the terminal's session")?;
    set_name(c"fumehood-jail").context("name the process")?;
    sys::reset_signals().context("reset signals")?;
    sys::unshare(alone, UnshareFlags::NEWUSER).context("create a user namespace")?;
    let rest =
        UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    sys::unshare(alone, rest).context("create namespaces in a user namespace")?;
    mount_change(
        "/",
        MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
    )
    .context("mount in a user namespace")?;
    let host_view = File::open("/").context("open the root folder")?;
    let namespace = File::open("/proc/self/ns/mnt").context("open the mount namespace")?;
    Ok((host_view, namespace))
}

fn start_builder(
    alone: SingleThreaded,
    setup: &Setup,
    mut files: Descriptors,
) -> Result<(), Error> {
    let channel = Channel::from(files.take("channel")?);
    privileges::become_guest(setup.drop_groups)?;
    let mut trees = Descriptors::default();
    for bind in &setup.root.binds {
        let target = bind.target.to_string_lossy();
        trees.add(&target, clone_tree(&files.take(&target)?, READ_ONLY)?);
    }
    for device in DEVICES {
        trees.add(device, clone_tree(&files.take(device)?, DEVICE)?);
    }
    sys::fork_into(alone, UnshareFlags::NEWPID | UnshareFlags::NEWNS, || {
        builder::run(alone, &channel, &setup.root, trees);
    })
    .context("create a PID namespace")
}

fn serve(channel: &Channel, own_namespace: &File) -> Result<(), Error> {
    loop {
        let done = match channel.receive()? {
            (MounterRequest::Attach(access), files) => attach(access, files),
            (MounterRequest::Seal, files) => seal(files),
        };
        move_into_link_name_space(own_namespace.as_fd(), Some(LinkNameSpaceType::Mount))
            .context("return from a sandbox's mount namespace")?;
        channel.reply(done, &[])?;
    }
}

fn seal(mut files: Descriptors) -> Result<(), Error> {
    let target = files.take("target")?;
    enter(&files.take("mnt")?)?;
    sys::restrict_mount(target.as_fd(), READ_ONLY, false).context("make a folder read-only")
}

fn enter(namespace: &OwnedFd) -> Result<(), Error> {
    move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Mount))
        .context("enter a sandbox's mount namespace")
}

fn attach(access: Access, mut files: Descriptors) -> Result<(), Error> {
    let target = files.take("target")?;
    let writing = if access.writable { WRITABLE } else { READ_ONLY };
    let executing = if access.executable {
        0
    } else {
        libc::MOUNT_ATTR_NOEXEC
    };
    let tree = clone_tree(&files.take("source")?, writing | executing)?;
    enter(&files.take("mnt")?)?;
    let by_descriptor =
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    move_mount(tree, "", target, "", by_descriptor).context("attach a folder")
}

/// A detached copy of a mount and of those beneath it, already restricted.
fn clone_tree(source: &OwnedFd, flags: u64) -> Result<OwnedFd, Error> {
    let how = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    let tree = open_tree(source, "", how).context("copy a mount")?;
    sys::restrict_mount(tree.as_fd(), flags, true).context("restrict a mount")?;
    Ok(tree)
}
