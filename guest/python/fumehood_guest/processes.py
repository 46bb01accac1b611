"""Finds the sandbox's processes, and ends those that a failed run started."""

import contextlib
import os
import signal
import time
from typing import NamedTuple

_MAX_SWEEPS = 100
_SWEEP_SECONDS = 0.002


class Process(NamedTuple):
    name: bytes
    exited: bool
    parent: int
    session: int
    resident_pages: int


def list_ids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def read(path: str) -> bytes:
    """Gives a file under /proc, or nothing if it is gone. The code may have replaced `open`."""
    try:
        file = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return b"".join(iter(lambda: os.read(file, 4096), b""))
    except OSError:
        return b""
    finally:
        os.close(file)


def describe(pid: int) -> Process | None:
    head, _, tail = read(f"/proc/{pid}/stat").rpartition(b") ")
    if not head:
        return None
    state, parent, _group, session, *rest = tail.split()
    name, resident_pages = head.partition(b"(")[2], int(rest[17])
    return Process(name, state in b"ZX", int(parent), int(session), resident_pages)


def is_alive(pid: int) -> bool:
    process = describe(pid)
    return process is not None and not process.exited


def kill(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, signal.SIGKILL)


def kill_newcomers(earlier: set[int]) -> None:
    """Spares what earlier runs started, with its offspring, and other contexts and commands."""
    session = os.getsid(0)
    spared = earlier | {os.getpid()}
    for _ in range(_MAX_SWEEPS):
        living = {pid: p for pid in list_ids() if (p := describe(pid)) and not p.exited}
        doomed = [pid for pid in living if _is_newcomer(pid, living, spared, session)]
        if not doomed:
            return
        for pid in doomed:
            kill(pid)
        time.sleep(_SWEEP_SECONDS)


def _is_newcomer(pid: int, living: dict[int, Process], spared: set[int], session: int) -> bool:
    in_session = False
    for _ in living:
        if pid == 1 or pid not in living:
            break
        if pid in spared:
            return False
        in_session |= living[pid].session == session
        pid = living[pid].parent
    return in_session
