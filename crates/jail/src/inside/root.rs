//! The file systems: the jail's read-only root, and what each container mounts over it.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use fumehood_types::{Restrictions, Writable};
use rustix::fs::{CWD, FileType, Mode, fstat};
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, UnmountFlags, mount, mount_bind,
    mount_change, mount_remount, move_mount, unmount,
};
use rustix::process::{chdir, pivot_root, umask};

use crate::messages::DEVICES;
use crate::{ContainerSpec, Context, Descriptors, Error, RootSpec, sys};

pub(super) const INERT: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);
/// Empty files take kernel memory but no space, so their number needs its own bound.
const BYTES_PER_INODE: u64 = 8192;
const MIN_INODES: u64 = 4096;

const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// Builds the root from `trees`, one for each bind and device, and leaves the host's behind.
pub(super) fn enter(spec: &RootSpec, mut trees: Descriptors) -> Result<(), Error> {
    umask(Mode::from_raw_mode(0o022));
    mount_change(
        "/",
        MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
    )
    .context("detach from the host's mounts")?;
    // Any existing folder will do as a building site; the sources are already held.
    mount_memory("/dev", c"mode=755,size=1m")?;
    chdir("/dev").context("enter the new root")?;

    for folder in ["proc", "tmp", "workspace", "mnt", "dev/shm", "dev/pts"] {
        fs::create_dir_all(folder).context(format_args!("create /{folder}"))?;
    }
    for folder in &spec.folders {
        place(folder, |path| fs::create_dir_all(path))?;
    }
    let targets = spec
        .binds
        .iter()
        .map(|bind| bind.target.as_path())
        .chain(DEVICES.map(Path::new));
    for target in targets {
        let tree = trees.take(&target.to_string_lossy())?;
        place(target, |path| attach(&tree, path))?;
    }
    let links = spec
        .links
        .iter()
        .map(|(path, target)| (path.as_path(), target.as_path()));
    for (link, target) in
        links.chain(DEVICE_LINKS.map(|(path, target)| (Path::new(path), Path::new(target))))
    {
        place(link, |path| symlink(target, path))?;
    }
    for (file, content) in &spec.files {
        place(file, |path| fs::write(path, content))?;
    }
    // The kernel allows a new /proc only while a whole one is still visible.
    mount_proc("proc")?;

    pivot_root(".", ".").context("switch to the new root")?;
    unmount(".", UnmountFlags::DETACH).context("let go of the host's root")?;
    chdir("/").context("enter the new root")?;
    let root = File::open("/").context("open the new root")?;
    sys::restrict_mount(root.as_fd(), libc::MOUNT_ATTR_RDONLY, false)
        .context("make the root read-only")?;
    // For the fork servers' own start-up. Each container covers it with its own.
    mount_memory("/tmp", c"mode=1777,size=64m")
}

/// Gives a container its own `/proc`, terminals and writable folders. Returns the last of those.
pub(super) fn mount_container(spec: ContainerSpec) -> Result<File, Error> {
    let disk_bytes = spec.disk_bytes;
    mount_proc("/proc")?;
    // Without root the sandbox has its owner's host id, and would see the names of their keys.
    // gVisor shows its code no part of this /proc, and could mount none beside a masked one.
    if !spec.hosts_gvisor() && Path::new("/proc/keys").exists() {
        mount_bind("/dev/null", "/proc/keys").context("mask /proc/keys")?;
    }
    let terminals = c"newinstance,ptmxmode=0666,mode=0620,max=32";
    mount(
        "devpts",
        "/dev/pts",
        "devpts",
        MountFlags::NOSUID | MountFlags::NOEXEC,
        terminals,
    )
    .context("mount /dev/pts")?;

    // One file system behind all three folders, so that they share one size limit.
    let inodes = (disk_bytes / BYTES_PER_INODE).max(MIN_INODES);
    // The boot id takes a page.
    let size = disk_bytes + rustix::param::page_size() as u64;
    let options = CString::new(format!("mode=755,size={size},nr_inodes={inodes}"));
    mount_memory("/workspace", &options.context("format mount options")?)?;
    // gVisor has a /proc of its own.
    if !spec.hosts_gvisor() {
        replace_boot_id("/workspace/boot_id").context("replace the boot id")?;
    }
    let parts = [
        ("/workspace/tmp", "/tmp", 0o1777),
        ("/workspace/shm", "/dev/shm", 0o1777),
        ("/workspace/workspace", "/workspace", 0o755),
    ];
    for (part, target, mode) in parts {
        fs::create_dir(part)
            .and_then(|()| fs::set_permissions(part, fs::Permissions::from_mode(mode)))
            .and_then(|()| Ok(mount_bind(part, target)?))
            .context(format_args!("mount {target}"))?;
    }
    File::open("/tmp").context("open /tmp")
}

/// The host's would tell sandboxes that they share a machine, and identify it.
fn replace_boot_id(file: &str) -> std::io::Result<()> {
    const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
    fs::write(file, fs::read("/proc/sys/kernel/random/uuid")?)?;
    mount_bind(file, BOOT_ID)?;
    // A profile may forbid files that the code can both write and execute.
    let flags = MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOEXEC | INERT;
    Ok(mount_remount(BOOT_ID, flags, "")?)
}

/// Narrows a container's mounts. The workspace itself is sealed later, once its inputs are in
/// place.
pub(super) fn restrict_container(restrictions: Restrictions) -> Result<(), Error> {
    const OUTPUT: &str = "/workspace/output";
    let remount = |target: &str, flags| {
        mount_remount(target, MountFlags::BIND | INERT | flags, "")
            .context(format_args!("restrict {target}"))
    };
    let mut flags = MountFlags::empty();
    if restrictions.no_own_native_code {
        flags = MountFlags::NOEXEC;
        ["/workspace", "/tmp", "/dev/shm"]
            .into_iter()
            .try_for_each(|target| remount(target, flags))?;
        // A write to /proc/self/mem passes a page's protection.
        remount("/proc", flags | MountFlags::RDONLY)?;
    }
    let source = match restrictions.writable {
        Writable::Workspace => return Ok(()),
        Writable::Output => OUTPUT,
        Writable::Tmp => remount("/dev/shm", flags | MountFlags::RDONLY).map(|()| "/tmp")?,
    };
    fs::create_dir(OUTPUT)
        .and_then(|()| Ok(mount_bind(source, OUTPUT)?))
        .context("mount the output folder")
}

/// What is attached to the container from now on also appears in the mount namespaces made from its
/// own.
pub(super) fn pass_on_later_mounts() -> Result<(), Error> {
    mount_change(
        "/",
        MountPropagationFlags::SHARED | MountPropagationFlags::REC,
    )
    .context("share the sandbox's mounts")
}

/// Runs `create` on where the absolute `path` lies in the root under construction.
fn place(path: &Path, create: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<(), Error> {
    let relative = path.strip_prefix("/").unwrap_or(path);
    relative
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| create(relative))
        .context(format_args!("place {} in the sandbox", path.display()))
}

fn attach(tree: &OwnedFd, target: &Path) -> std::io::Result<()> {
    if FileType::from_raw_mode(fstat(tree)?.st_mode) == FileType::Directory {
        fs::create_dir_all(target)?;
    } else {
        File::create(target)?;
    }
    Ok(move_mount(
        tree,
        "",
        CWD,
        target,
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
    )?)
}

pub(super) fn mount_memory(target: &str, options: &CStr) -> Result<(), Error> {
    mount("tmpfs", target, "tmpfs", INERT, options).context("mount a tmpfs")
}

fn mount_proc(target: &str) -> Result<(), Error> {
    mount("proc", target, "proc", INERT | MountFlags::NOEXEC, None).context("mount /proc")
}
