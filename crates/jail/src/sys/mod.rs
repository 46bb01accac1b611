//! The system calls that have no safe wrapper.
#![expect(unsafe_code, reason = "this module is the boundary to the kernel")]

pub(crate) mod quota;

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::thread::UnshareFlags;

/// Proof that this process is one of the jail's helpers, none of which ever starts a thread.
#[derive(Clone, Copy)]
pub(crate) struct SingleThreaded(());

impl SingleThreaded {
    pub fn check() -> io::Result<Self> {
        match std::fs::read_dir("/proc/self/task")?.count() {
            1 => Ok(Self(())),
            _ => Err(io::Error::other("the process has several threads")),
        }
    }
}

fn checked(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// Forks a child into new namespaces, runs `child` there, and exits without unwinding.
pub(crate) fn fork_into(
    _: SingleThreaded,
    namespaces: UnshareFlags,
    child: impl FnOnce(),
) -> io::Result<()> {
    let flags = libc::c_ulong::from(namespaces.bits()) | libc::SIGCHLD as libc::c_ulong;
    // SAFETY: without CLONE_VM the child gets a copy of memory, and with one thread no lock in
    // that copy is held by a thread that the child lacks.
    if checked(unsafe {
        libc::syscall(libc::SYS_clone, flags, 0_usize, 0_usize, 0_usize, 0_usize)
    })? != 0
    {
        return Ok(());
    }
    let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child)).is_err();
    // SAFETY: `_exit` takes no pointer, and skips the destructors that belong to the parent.
    unsafe { libc::_exit(i32::from(panicked)) }
}

/// Runs `prepare` in the child, between fork and exec.
pub(crate) fn before_exec(
    _: SingleThreaded,
    command: &mut Command,
    prepare: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
) {
    // SAFETY: the parent has one thread, so the allocator and every other lock are free in the
    // child, and `prepare` need not be async-signal-safe.
    unsafe { command.pre_exec(prepare) };
}

pub(crate) fn unshare(_: SingleThreaded, namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: the hazard is a descriptor table that other threads no longer share, and there
    // are no other threads.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
}

/// Closes every descriptor above stderr except `kept`. For the start of a process that never
/// returns to the frames that own the others.
pub(crate) fn close_all_but(_: SingleThreaded, kept: Option<BorrowedFd<'_>>) -> io::Result<()> {
    let kept = kept.map_or(2, |file| file.as_raw_fd().cast_unsigned());
    for (first, last) in [(3, kept.saturating_sub(1)), (kept.max(2) + 1, u32::MAX)] {
        if first <= last {
            // SAFETY: the owners of these descriptors are frames of the parent process, which
            // this process never resumes, so none is used or closed again.
            checked(unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) })?;
        }
    }
    Ok(())
}

/// Adds `MOUNT_ATTR_*` flags to a mount, and stops mount events from crossing it.
pub(crate) fn restrict_mount(mount: BorrowedFd<'_>, flags: u64, recursive: bool) -> io::Result<()> {
    let attributes = libc::mount_attr {
        attr_set: flags,
        attr_clr: 0,
        propagation: libc::MS_PRIVATE,
        userns_fd: 0,
    };
    let depth = if recursive { libc::AT_RECURSIVE } else { 0 };
    // SAFETY: the path and `attributes` outlive the call, and the size is that of `attributes`.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            libc::AT_EMPTY_PATH | depth,
            &raw const attributes,
            size_of_val(&attributes),
        )
    })
    .map(drop)
}

pub(crate) fn bring_up_loopback() -> io::Result<()> {
    /// `struct ifreq`, with the flags member of its union.
    #[repr(C, align(8))]
    struct InterfaceFlags {
        name: [u8; 16],
        flags: u16,
        rest: [u8; 22],
    }
    const UP: u16 = 1;
    let socket = socket_with(
        AddressFamily::INET,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    let mut request = InterfaceFlags {
        name: [0; 16],
        flags: UP,
        rest: [0; 22],
    };
    request.name[..2].copy_from_slice(b"lo");
    // SAFETY: SIOCSIFFLAGS reads one 40-byte `ifreq`, whose layout `request` has.
    checked(unsafe {
        libc::syscall(
            libc::SYS_ioctl,
            socket.as_raw_fd(),
            libc::SIOCSIFFLAGS,
            &raw const request,
        )
    })
    .map(drop)
}

/// Makes `signals`, a bit for each, the set of blocked signals.
fn set_signal_mask(signals: u64) -> io::Result<()> {
    // SAFETY: the kernel reads a set of the stated 8 bytes, and is given nowhere to write.
    checked(unsafe {
        libc::syscall(
            libc::SYS_rt_sigprocmask,
            libc::SIG_SETMASK,
            &raw const signals,
            0_usize,
            8_usize,
        )
    })
    .map(drop)
}

/// A descriptor that becomes readable when a child ends.
pub(crate) fn child_exit_events() -> io::Result<OwnedFd> {
    let signals: u64 = 1 << (libc::SIGCHLD - 1);
    set_signal_mask(signals)?;
    let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
    // SAFETY: the kernel reads a set of the stated 8 bytes.
    let number = checked(unsafe {
        libc::syscall(libc::SYS_signalfd4, -1, &raw const signals, 8_usize, flags)
    })?;
    let number = i32::try_from(number).map_err(io::Error::other)?;
    // SAFETY: the kernel has just created this descriptor, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(number) })
}

/// Undoes what the supervisor's own parent blocked or ignored, which exec would pass on.
pub(crate) fn reset_signals() -> io::Result<()> {
    for signal in 1..32 {
        // SAFETY: SIG_DFL installs no code. The call fails harmlessly for SIGKILL and SIGSTOP.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    set_signal_mask(0)
}

/// `kill(2)`, with any signal and any kind of target.
pub(crate) fn signal(target: i32, signal: i32) {
    // SAFETY: `kill` takes no pointer. It fails only when there is nobody to signal.
    unsafe { libc::kill(target, signal) };
}

/// Sets the ids that this thread's file accesses use, and returns the previous pair.
pub(crate) fn swap_file_ids(uid: u32, gid: u32) -> (u32, u32) {
    // SAFETY: neither call takes a pointer, and both affect the calling thread alone.
    let (group, user) = unsafe { (libc::setfsgid(gid), libc::setfsuid(uid)) };
    (user.cast_unsigned(), group.cast_unsigned())
}

/// The Landlock ABI version, or an error where the kernel has none.
pub(crate) fn landlock_abi() -> io::Result<i64> {
    const QUERY_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel requires a null pointer and reads nothing.
    checked(unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            0_usize,
            0_usize,
            QUERY_VERSION,
        )
    })
}

pub(crate) fn apply_landlock(rules: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the call takes no pointer, and `rules` is open for its duration.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) })
        .map(drop)
}

/// Sets both the soft and the hard limit of an `RLIMIT_*` number.
pub(crate) fn set_resource_limit(resource: u32, value: u64) -> io::Result<()> {
    let limits = [value; 2];
    // SAFETY: the kernel reads two 64-bit numbers from `limits`, and is given nowhere to write.
    checked(unsafe { libc::syscall(libc::SYS_prlimit64, 0, resource, limits.as_ptr(), 0_usize) })
        .map(drop)
}
