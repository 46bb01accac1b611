//! The system calls that a sandbox may make. Absent on purpose: `io_uring`, `bpf`, `ptrace`,
//! `userfaultfd`, `perf_event_open`, keyrings, modules, `vmsplice`, the new mount calls, and
//! `clone3`, whose flags a filter cannot read.

#[cfg_attr(
    not(test),
    expect(clippy::wildcard_imports, reason = "some 250 constants")
)]
use libc::*;

pub(super) fn allowed() -> impl Iterator<Item = c_long> {
    [
        FILES,
        MEMORY,
        PROCESSES,
        SIGNALS_AND_TIME,
        COMMUNICATION,
        SETUP,
        NATIVE,
    ]
    .into_iter()
    .flatten()
    .copied()
}

#[rustfmt::skip]
const FILES: &[c_long] = &[
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv,
    SYS_pwritev, SYS_preadv2, SYS_pwritev2, SYS_openat, SYS_openat2, SYS_close,
    SYS_close_range, SYS_lseek, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs,
    SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_getdents64, SYS_getcwd, SYS_chdir,
    SYS_fchdir, SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_renameat2, SYS_linkat,
    SYS_symlinkat, SYS_readlinkat, SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat,
    SYS_umask, SYS_utimensat, SYS_truncate, SYS_ftruncate, SYS_fallocate, SYS_fsync,
    SYS_fdatasync, SYS_sync_file_range, SYS_readahead, SYS_flock, SYS_fcntl, SYS_ioctl,
    SYS_dup, SYS_dup3, SYS_pipe2, SYS_splice, SYS_tee, SYS_copy_file_range, SYS_getxattr,
    SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr,
    SYS_fremovexattr, SYS_inotify_init1, SYS_inotify_add_watch, SYS_inotify_rm_watch,
];

#[rustfmt::skip]
const MEMORY: &[c_long] = &[
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync,
    SYS_mincore, SYS_mlock, SYS_mlock2, SYS_munlock, SYS_mlockall, SYS_munlockall,
    SYS_membarrier, SYS_memfd_create, SYS_get_mempolicy, SYS_pkey_alloc, SYS_pkey_free,
    SYS_pkey_mprotect,
];

#[rustfmt::skip]
const PROCESSES: &[c_long] = &[
    SYS_clone, SYS_execve, SYS_execveat, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid,
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_setpgid, SYS_getsid, SYS_setsid,
    SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid,
    SYS_getgroups, SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid,
    SYS_setresgid, SYS_setgroups, SYS_capget, SYS_capset, SYS_prctl, SYS_prlimit64,
    SYS_getrusage, SYS_getpriority, SYS_setpriority, SYS_set_tid_address,
    SYS_set_robust_list, SYS_rseq, SYS_futex, SYS_futex_waitv, SYS_sched_yield,
    SYS_sched_getaffinity, SYS_sched_setaffinity, SYS_sched_getparam, SYS_sched_setparam,
    SYS_sched_getscheduler, SYS_sched_setscheduler, SYS_sched_getattr,
    SYS_sched_get_priority_max, SYS_sched_get_priority_min, SYS_sched_rr_get_interval,
    SYS_getcpu, SYS_pidfd_open, SYS_uname, SYS_sysinfo, SYS_times, SYS_getrandom,
    SYS_seccomp, SYS_landlock_create_ruleset, SYS_landlock_add_rule,
    SYS_landlock_restrict_self,
];

#[rustfmt::skip]
const SIGNALS_AND_TIME: &[c_long] = &[
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_pidfd_send_signal, SYS_rt_sigaction,
    SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend,
    SYS_rt_sigtimedwait, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_sigaltstack,
    SYS_signalfd4, SYS_restart_syscall, SYS_clock_gettime, SYS_clock_getres,
    SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday, SYS_getitimer, SYS_setitimer,
    SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_getoverrun,
    SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime,
    SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait,
    SYS_epoll_pwait2, SYS_eventfd2,
];

#[rustfmt::skip]
const COMMUNICATION: &[c_long] = &[
    SYS_bind, SYS_listen, SYS_accept, SYS_accept4, SYS_connect, SYS_shutdown,
    SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt, SYS_sendto,
    SYS_recvfrom, SYS_sendmsg, SYS_recvmsg, SYS_sendmmsg, SYS_recvmmsg, SYS_shmget,
    SYS_shmat, SYS_shmdt, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
];

/// For building a container. Its own filter takes these away again.
#[rustfmt::skip]
const SETUP: &[c_long] = &[
    SYS_unshare, SYS_setns, SYS_mount,
];

/// For gVisor to confine itself, and to intercept the code's calls.
pub(super) const RUNSC: &[c_long] = &[SYS_pivot_root, SYS_umount2, SYS_chroot, SYS_ptrace];

/// Older forms that only x86-64 has.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const NATIVE: &[c_long] = &[
    SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_getdents, SYS_mkdir,
    SYS_rmdir, SYS_mknod, SYS_unlink, SYS_rename, SYS_renameat, SYS_link, SYS_symlink,
    SYS_readlink, SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat,
    SYS_dup2, SYS_pipe, SYS_sendfile, SYS_fadvise64, SYS_inotify_init, SYS_fork, SYS_vfork,
    SYS_getpgrp, SYS_getrlimit, SYS_setrlimit, SYS_arch_prctl, SYS_alarm, SYS_pause,
    SYS_time, SYS_signalfd, SYS_poll, SYS_select, SYS_epoll_create, SYS_epoll_wait,
    SYS_eventfd,
];

/// `renameat`, `sendfile`, `getrlimit`, `setrlimit` and `fadvise64`, which `libc` does not name here.
#[cfg(target_arch = "aarch64")]
const NATIVE: &[c_long] = &[38, 71, 163, 164, 223];

pub(super) const NEW_PROGRAM: &[c_long] = &[SYS_execve, SYS_execveat];

/// Besides `clone`, the ways to start a process.
#[cfg(target_arch = "x86_64")]
pub(super) const NEW_PROCESS: &[c_long] = &[SYS_fork, SYS_vfork];
#[cfg(target_arch = "aarch64")]
pub(super) const NEW_PROCESS: &[c_long] = &[];
