"""Takes a fresh fork into its sandbox. The supervisor checks the outcome before it sends code."""

import ctypes
import itertools
import os
import resource
import struct
from fcntl import F_DUPFD, fcntl

_libc = ctypes.CDLL(None, use_errno=True)
_setns, _capset, _prctl, _syscall = _libc.setns, _libc.capset, _libc.prctl, _libc.syscall
_word = ctypes.c_ulong
_prctl.argtypes = [ctypes.c_int, _word, _word, _word, _word]
_syscall.argtypes = [_word, _word, _word, _word]

_PR_SET_SECCOMP = 22
_PR_CAPBSET_DROP = 24
_SECCOMP_MODE_FILTER = 2
_READ_WRITE = 3
_CLONE_NEWUSER = 0x10000000
# These two have the same number on every architecture.
_CLOSE_RANGE = 436
_LANDLOCK_RESTRICT_SELF = 446
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)
_NO_CAPABILITIES = bytes(24)
# The parent has entered `pid`. `user` comes first, since it grants the right to enter the rest.
NAMESPACES = ("user", "mnt", "net", "ipc", "uts")


class Filter:
    """A compiled seccomp program, laid out for the kernel once, before any fork."""

    def __init__(self, instructions: bytes) -> None:
        self._instructions = ctypes.create_string_buffer(instructions)
        header = struct.pack("HP", len(instructions) // 8, ctypes.addressof(self._instructions))
        self._header = ctypes.create_string_buffer(header)
        self.address = ctypes.addressof(self._header)


def enter_namespace(file: int) -> None:
    _check(_setns(file, 0), "enter a namespace")


def redirect_streams(files: dict[str, int]) -> None:
    if "stdin" in files:
        os.dup2(files["stdin"], 0)
    os.dup2(files["stdout"], 1)
    os.dup2(files["stderr"], 2)


def enter_sandbox(
    cgroups: list[int],
    namespaces: list[int],
    landlock: int | None,
    seccomp: Filter,
) -> None:
    # Process groups reach across PID namespaces.
    os.setsid()
    for door in cgroups:
        os.write(door, b"0")
    for namespace in namespaces:
        enter_namespace(namespace)
    if landlock is not None:
        _check(_syscall(_LANDLOCK_RESTRICT_SELF, landlock, 0, 0), "apply Landlock")
    apply(seccomp)


def rename_user(outer: int, inner: int) -> None:
    """Enters a new user namespace, in which this process's user and group have another id."""
    _check(_libc.unshare(_CLONE_NEWUSER), "create a user namespace")
    for name in ("uid_map", "gid_map"):
        with open(f"/proc/self/{name}", "wb", buffering=0) as file:
            file.write(b"%d %d 1\n" % (inner, outer))


def restrict(instructions: bytes) -> None:
    """Takes on a profile's filter, which may forbid memory that is writable and executable."""
    with open("/proc/self/maps") as maps:
        areas = [line.split()[0] for line in maps if line.split()[1].startswith("rwx")]
    for area in areas:
        start, end = (int(address, 16) for address in area.split("-"))
        _check(_libc.mprotect(_word(start), _word(end - start), _READ_WRITE), "protect memory")
    apply(Filter(instructions))


def apply(seccomp: Filter) -> None:
    _check(_prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, seccomp.address, 0, 0), "apply seccomp")


def keep_only(first: int, second: int, at: int) -> None:
    """Moves two descriptors to `at` and the number below, and closes all others above stderr."""
    first, second = fcntl(first, F_DUPFD, at + 1), fcntl(second, F_DUPFD, at + 1)
    os.dup2(first, at, inheritable=False)
    os.dup2(second, at - 1, inheritable=False)
    # `os.closerange` ignores errors, and may loop instead.
    _check(_syscall(_CLOSE_RANGE, 3, at - 2, 0), "close descriptors")
    _check(_syscall(_CLOSE_RANGE, at + 1, 2**31 - 1, 0), "close descriptors")


def drop_privileges(rlimits: list[tuple[int, int]]) -> None:
    """Comes last: only its capabilities keep a session's other processes out of this one."""
    for kind, value in rlimits:
        resource.setrlimit(kind, (value, value))
    # Entering a user namespace granted every capability in it. The loop ends past the last one.
    for capability in itertools.count():
        if _prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0):
            break
    _check(_capset(_CAPABILITY_HEADER, _NO_CAPABILITIES), "drop capabilities")


def _check(result: int, operation: str) -> None:
    if result:
        number = ctypes.get_errno()
        raise OSError(number, f"could not {operation}: {os.strerror(number)}")
