"""Calls that `os` lacks in a Python that was built for old systems, as conda-forge's are."""

import ctypes
import os

# It has the same number on every architecture.
_PIDFD_OPEN = 434
_MFD_CLOEXEC = 1

_libc = ctypes.CDLL(None, use_errno=True)
_syscall = _libc.syscall
_syscall.argtypes = [ctypes.c_long] * 3


def pidfd_open(pid: int) -> int:
    return checked(_syscall(_PIDFD_OPEN, pid, 0))


def memfd_create(name: str) -> int:
    return checked(_libc.memfd_create(name.encode(), _MFD_CLOEXEC))


def checked(result: int) -> int:
    """For a function of a library that was loaded with `use_errno`."""
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result
