"""Keeps a sleeping fork of the interpreter, which takes over if the interpreter dies."""

import ctypes
import gc
import os
import select
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Any

from . import descriptors, processes, signals, stale_files, threads
from .detach import Detacher
from .syscalls import checked

_NAME = b"standby"
_PR_SET_NAME = 15
_PR_GET_NAME = 16

# Unlike CDLL, this keeps the interpreter lock during a call.
_libc = ctypes.PyDLL(None, use_errno=True)
_plain_fork, _prctl = _libc.fork, _libc.prctl
_malloc_trim = getattr(_libc, "malloc_trim", None)


class Standby:
    """Call with the signal gate closed, which is how the fork comes to sleep with all blocked."""

    def __init__(self, control_file: int, on_waking: Callable[[dict[str, Any]], None]) -> None:
        self._control_file = control_file
        self._on_waking = on_waking
        self._detacher = Detacher(_fork_preserving_state)
        self._name = ctypes.create_string_buffer(16)
        self._current: int | None = None
        self._previous: int | None = None

    def fork(self) -> dict[str, Any] | None:
        """Returns a report at once in the interpreter, and None in a standby that has woken."""
        self._previous, self._current = self._current, None
        # A destructor that ran in the copy would write to the interpreter's files.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            thread_count = threads.count_others()
            if thread_count:
                threads.pause_pools()
            _release_free_memory()
            self._current = self._fork_detached(thread_count)
            if self._current is None:
                self._previous = None
                return None
            lost = threads.count_lost() if thread_count else 0
            return {"pid": self._current, "lost_threads": lost, "reason": None}
        except (OSError, MemoryError) as error:
            reason = f"the interpreter could not be copied: {str(error) or 'out of memory'}"
            return {"pid": None, "lost_threads": 0, "reason": reason}
        finally:
            if was_collecting:
                gc.enable()

    def dismiss_previous(self) -> None:
        # The code may have killed it, and the id may be another process's by now.
        process = processes.describe(self._previous) if self._previous else None
        if self._previous and process and process.name == _NAME:
            processes.kill(self._previous)
        self._previous = None

    def _fork_detached(self, thread_count: int) -> int | None:
        """The standby is no child of ours, so the code's `os.wait()` never sees it."""
        interpreter = os.getpid()
        files = descriptors.Snapshot(self._control_file)
        earlier = processes.list_ids()
        # So would those of the lost threads' own values, which a fork drops.
        held = threads.local_values() if threads.count_python() and files.can_write() else []
        reader, writer = os.pipe()
        try:
            try:
                pid = self._detacher.fork()
                if pid == 0:
                    self._get_ready(files, writer)
            finally:
                os.close(writer)
            if pid and not os.read(reader, 1):
                raise OSError("the copy ended before it was ready")
        finally:
            os.close(reader)
        if pid == 0:
            self._sleep_until_needed(interpreter, files, earlier, thread_count)
        held.clear()
        return pid or None

    def _get_ready(self, files: descriptors.Snapshot, writer: int) -> None:
        try:
            _prctl(_PR_GET_NAME, self._name)
            _prctl(_PR_SET_NAME, _NAME)
            files.let_go()
            os.write(writer, b".")
        except BaseException:
            os._exit(1)

    def _sleep_until_needed(
        self, interpreter: int, files: descriptors.Snapshot, earlier: set[int], thread_count: int
    ) -> None:
        try:
            signals.wait_for(signal.SIGUSR1)
            while processes.is_alive(interpreter):  # The code sent it, not the supervisor.
                signals.wait_for(signal.SIGUSR1)
            _discard_unread(self._control_file)
            _prctl(_PR_SET_NAME, self._name)
            processes.kill_newcomers(earlier)
            try:
                report = stale_files.close(files.regular_files(), thread_count)
            except stale_files.StillOpenError as error:
                self._on_waking({"refusal": str(error)})
                signals.wait_for(signal.SIGUSR1)  # To be killed: an exit could outrun the reason.
                raise
            files.restore()
            signals.discard_pending()
            self._on_waking(report)
        except BaseException:
            os._exit(1)


def _fork() -> int:
    """Skips Python's fork hooks: the copy is the same program, not a child of it."""
    return checked(_plain_fork())


def _fork_preserving_state() -> int:
    if not threads.count_python():
        return _fork()
    # Only `os.fork` frees the locks of the threads that stay behind, but it also reseeds.
    random = sys.modules.get("random")
    state = random.getstate() if random else None
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid == 0 and random:
        random.setstate(state)
    return pid


def _release_free_memory() -> None:
    """Free pages would be held twice as soon as the next run reused them."""
    if _malloc_trim:
        _malloc_trim(0)


def _discard_unread(file: int) -> None:
    while select.select([file], [], [], 0)[0] and os.read(file, 1 << 16):
        pass
