//! The system calls behind project quotas.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use super::checked;

const QUOTACTL_FD: libc::c_long = 443;
const PROJECT_QUOTA: u32 = 2;
const GET_QUOTA: u32 = 0x0080_0007;
const SET_QUOTA: u32 = 0x0080_0008;
const GET_STATE: u32 = 0x5808;
const GET_ATTRIBUTES: u32 = 0x801c_581f;
const SET_ATTRIBUTES: u32 = 0x401c_5820;

/// Room for `struct if_dqblk` (72 bytes) and `struct fs_quota_statv` (160 bytes).
type Record = [u64; 20];

fn control(folder: BorrowedFd<'_>, command: u32, id: u32, record: &mut Record) -> io::Result<()> {
    // SAFETY: each command used here reads or writes one structure no larger than `record`.
    checked(unsafe {
        libc::syscall(
            QUOTACTL_FD,
            folder.as_raw_fd(),
            command << 8 | PROJECT_QUOTA,
            id,
            record.as_mut_ptr(),
        )
    })
    .map(drop)
}

pub(crate) fn is_enforced(folder: BorrowedFd<'_>) -> bool {
    // The first byte is the structure's version, and the third and fourth its flags.
    const VERSION: u64 = 1;
    const PROJECTS_ENFORCED: u64 = 0x20 << 16;
    let mut state = Record::default();
    state[0] = VERSION;
    control(folder, GET_STATE, 0, &mut state).is_ok() && state[0] & PROJECTS_ENFORCED != 0
}

pub(crate) fn may_manage(folder: BorrowedFd<'_>) -> bool {
    let read = control(folder, GET_QUOTA, 0, &mut Record::default());
    !read.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

pub(crate) fn set_limits(
    folder: BorrowedFd<'_>,
    project: u32,
    bytes: u64,
    files: u64,
) -> io::Result<()> {
    const BLOCK_AND_FILE_LIMITS_VALID: u64 = 1 | 4;
    let mut limits = Record::default();
    (limits[0], limits[3], limits[8]) = (bytes / 1024, files, BLOCK_AND_FILE_LIMITS_VALID);
    control(folder, SET_QUOTA, project, &mut limits)
}

pub(crate) fn assign_project(folder: BorrowedFd<'_>, project: u32) -> io::Result<()> {
    const CHILDREN_INHERIT: u32 = 0x200;
    let exchange = |request: u32, attributes: &mut [u32; 7]| {
        // SAFETY: both requests read or write one 28-byte `struct fsxattr`, the size of `attributes`.
        checked(unsafe {
            libc::syscall(
                libc::SYS_ioctl,
                folder.as_raw_fd(),
                request,
                attributes.as_mut_ptr(),
            )
        })
        .map(drop)
    };
    let mut attributes = [0; 7];
    exchange(GET_ATTRIBUTES, &mut attributes)?;
    attributes[0] |= CHILDREN_INHERIT;
    attributes[3] = project;
    exchange(SET_ATTRIBUTES, &mut attributes)
}
