"""Stops the thread pools that can be stopped before a fork, and counts the threads it loses."""

import ctypes
import functools
import os
import re
import sys
from typing import Any

from . import processes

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


def any_others() -> bool:
    return bool(_others())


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
