"""Forks a process that is not the caller's child, copying the address space only once.

The usual double fork copies it twice. Here the process in between borrows the caller's memory,
as `posix_spawn`'s does, on a stack of its own. The order of events is:

1. The caller saves its place and calls `clone`, which holds it until the helper has exited.
2. The helper forks, and both processes return from that callback to the `after` context.
3. In the helper `after` exits. The fork has replaced it with the caller's saved place.
"""

import ctypes
import os
from collections.abc import Callable
from typing import Any

_CLONE_VM = 0x100
_CLONE_VFORK = 0x4000
_WAIT_FOR_ALL = 0x40000000
# The contexts run in slices of the main thread's stack, below the first, where the caller is.
# The callback gets the lowest, so that it can grow and Python's overflow check still holds.
_SLICE_BYTES = 1 << 17

# Unlike CDLL, this keeps the interpreter lock during a call.
_libc = ctypes.PyDLL(None)


class _Context(ctypes.Structure):
    """A `ucontext_t`. It starts like this on every Linux; the rest holds registers."""

    _fields_ = (
        ("flags", ctypes.c_ulong),
        ("link", ctypes.c_void_p),
        ("stack", ctypes.c_void_p),
        ("stack_flags", ctypes.c_int),
        ("stack_size", ctypes.c_size_t),
        ("registers", ctypes.c_char * 8192),
    )


class Detacher:
    """`fork` makes the copy, and behaves like `os.fork`. Use on the main thread only."""

    def __init__(self, fork: Callable[[], int]) -> None:
        self._fork = fork
        self._caller, self._cloning, self._helper, self._after = (_Context() for _ in range(4))
        self._helper_pid = 0
        self._outcome: int | BaseException | None = None

    def fork(self) -> int:
        """Returns 0 in the new process, which leads its own group, and its id in the caller."""
        if not hasattr(_libc, "swapcontext"):
            raise OSError("this needs the GNU C library")
        top = ctypes.c_size_t.in_dll(_libc, "__libc_stack_end").value & -_SLICE_BYTES
        cloning_stack, first_stack, exit_stack, callback_stack = (
            top - number * _SLICE_BYTES for number in range(1, 5)
        )
        callback = ctypes.PYFUNCTYPE(None)(self._run_helper)
        self._helper_pid, self._outcome = 0, None
        _prepare(self._after, exit_stack, None, _libc._exit, 0)
        _prepare(self._helper, callback_stack, self._after, callback)
        _prepare(
            self._cloning,
            cloning_stack,
            self._caller,
            _libc.clone,
            _libc.setcontext,
            ctypes.c_void_p(first_stack),
            _CLONE_VM | _CLONE_VFORK,  # No exit signal, so the code's SIGCHLD handler stays quiet.
            ctypes.byref(self._helper),
        )
        _libc.swapcontext(ctypes.byref(self._caller), ctypes.byref(self._cloning))
        outcome, self._outcome = self._outcome, None
        if outcome != 0 and self._helper_pid:
            os.waitpid(self._helper_pid, _WAIT_FOR_ALL)
        if isinstance(outcome, int):
            return outcome
        raise outcome or OSError("no process could be started")

    def _run_helper(self) -> None:
        try:
            self._helper_pid = os.getpid()
            self._outcome = pid = self._fork()
            if pid:
                os.setpgid(pid, pid)
            else:
                size = ctypes.sizeof(_Context)
                ctypes.memmove(ctypes.byref(self._after), ctypes.byref(self._caller), size)
        except BaseException as error:
            self._outcome = error


def _prepare(
    context: _Context, stack_top: int, link: _Context | None, function: Any, *arguments: Any
) -> None:
    """Makes `context` call `function` on a stack, and go on to `link` when that returns."""
    _libc.getcontext(ctypes.byref(context))
    context.link = None if link is None else ctypes.addressof(link)
    context.stack, context.stack_size = stack_top - _SLICE_BYTES, _SLICE_BYTES
    _libc.makecontext(ctypes.byref(context), function, len(arguments), *arguments)
