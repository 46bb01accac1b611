"""Stops the thread pools that can be stopped before a fork, and counts the threads it loses."""

import _thread
import ctypes
import functools
import gc
import os
import re
import sys
import time
from typing import Any

from . import objects, processes

_OPENMP = re.compile(rb"/\S*/lib[gi]?omp[^/\s]*\.so\S*")
_ARROW = re.compile(rb"/\S*/libarrow\.so\S*")
_OMP_PAUSE_SOFT = 1
# arrow::internal::GetCpuThreadPool(), its twin for I/O, and ThreadPool::GetActualCapacity().
_ARROW_POOLS = (
    "_ZN5arrow8internal16GetCpuThreadPoolEv",
    "_ZN5arrow2io8internal15GetIOThreadPoolEv",
)
_ARROW_POOL_SIZE = "_ZN5arrow8internal10ThreadPool17GetActualCapacityEv"
_EXITING = 0x4  # PF_EXITING: a joined thread stays listed for a moment.
_MAX_STAND_INS = 1024
_STAND_IN_SECONDS = 2

# Threads that have ended, but whose records stay until something joins them.
_stand_ins = 0


def count_others() -> int:
    return len(_others())


def pause_pools() -> None:
    """OpenMP would wait for its lost threads. OpenBLAS and Arrow handle a fork themselves."""
    for library in _loaded(_OPENMP, len(sys.modules)):
        if pause := getattr(library, "omp_pause_resource_all", None):
            pause(_OMP_PAUSE_SOFT)


def count_python() -> int:
    """Counts the other Python threads. `_thread._count()` would include those already lost."""
    return len(sys._current_frames()) - 1


def count_lost() -> int:
    """Call right after forking, when OpenBLAS has no threads."""
    python = count_python()
    native = sum(map(_is_lasting, _others())) - python
    return python + (max(0, native - _arrow_threads()) if native > 0 else 0)


def local_values() -> list[Any]:
    """Gives what keeps the values of every `threading.local` alive."""
    owners = [item for item in gc.get_objects() if issubclass(type(item), _thread._local)]
    return [part for owner in owners for part in objects.parts(owner)]


def stand_in_for(lost: int) -> None:
    """Lets a library join the threads that it lost. Call before any other thread starts or ends.

    glibc takes their stacks, which hold their records, for free, and would unmap or reuse them
    under the library. New threads get those same stacks, and end at once without being joined.
    """
    global _stand_ins
    _stand_ins = min(_stand_ins + lost, _MAX_STAND_INS)
    libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
    deadline = time.monotonic() + _STAND_IN_SECONDS
    for _ in range(_stand_ins):
        libc.pthread_create(ctypes.byref(thread), None, libc.getpid, None)
        while _others() and time.monotonic() < deadline:  # Each counts as a process.
            os.sched_yield()


def _others() -> list[str]:
    own = str(os.getpid())
    return [thread for thread in os.listdir("/proc/self/task") if thread != own]


def _is_lasting(thread: str) -> bool:
    head, _, tail = processes.read(f"/proc/self/task/{thread}/stat").rpartition(b") ")
    return bool(head) and b"jemalloc" not in head and not int(tail.split()[6]) & _EXITING


def _arrow_threads() -> int:
    count = 0
    for library in _loaded(_ARROW, len(sys.modules)):
        for name in _ARROW_POOLS:
            pool, size = getattr(library, name, None), getattr(library, _ARROW_POOL_SIZE, None)
            if pool and size:
                pool.restype = ctypes.c_void_p
                count += size(ctypes.c_void_p(pool()))
    # Its readers also leave one thread that waits for signals.
    return count + 1 if count else 0


@functools.lru_cache(maxsize=2)
def _loaded(pattern: re.Pattern[bytes], _module_count: int) -> list[Any]:
    """Libraries arrive with imports, so the answer holds until there is another module."""
    libraries = []
    for path in set(pattern.findall(processes.read("/proc/self/maps"))):
        try:
            libraries.append(ctypes.CDLL(os.fsdecode(path), os.RTLD_NOLOAD))
        except OSError:
            continue  # Mapped, but not as a library.
    return libraries
