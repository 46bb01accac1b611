"""Does what the end of a script does, except wait: the process is killed, not finalized."""

import _io
import atexit
import gc
import os
import stat
import sys
from collections.abc import Callable, Iterable
from typing import Any

# Writers that finish their file when closed, outermost first: each may write into a later one.
WRITERS = (
    ("shelve", "Shelf"),
    ("wave", "Wave_write"),
    ("pyarrow.parquet.core", "ParquetWriter"),
    ("tarfile", "TarFile"),
    ("gzip", "GzipFile"),
    ("bz2", "BZ2File"),
    ("lzma", "LZMAFile"),
    ("compression.zstd", "ZstdFile"),
    ("zipfile", "_ZipWriteFile"),
    ("zipfile", "ZipFile"),
    ("tempfile", "_TemporaryFileWrapper"),
)
_BUFFERS = (_io.TextIOWrapper, _io.BufferedWriter, _io.BufferedRandom)


def run_exit_handlers() -> None:
    if multiprocessing := sys.modules.get("multiprocessing.util"):
        atexit.unregister(multiprocessing._exit_function)  # It joins child processes.
    atexit._run_exitfuncs()


def finish_objects() -> None:
    """Runs the code's own destructors, then completes the files that it left open."""
    objects = gc.get_objects()  # Only those made since the fork server froze its heap.
    classes = {id(kind): kind for kind in map(type, objects)}.values()

    def instances(kinds: Iterable[type]) -> list[Any]:
        wanted = set(map(id, kinds))
        return [item for item in objects if id(type(item)) in wanted] if wanted else []

    for item in instances(kind for kind in classes if _has_user_destructor(kind)):
        _attempt(item.__del__)
    buffers = instances(kind for kind in classes if issubclass(kind, _BUFFERS))
    _flush(buffers)
    for module, name in WRITERS:
        if module in sys.modules and (base := getattr(sys.modules[module], name, None)):
            for writer in instances(kind for kind in classes if type.__subclasscheck__(base, kind)):
                _attempt(writer.close)
    _flush(buffers)


def flush_streams() -> None:
    for name in ("stdout", "stderr", "__stdout__", "__stderr__"):
        try:
            getattr(sys, name).flush()
        except BaseException:
            continue  # The code closed it, or replaced it with something that cannot flush.


def _has_user_destructor(kind: type) -> bool:
    return getattr(kind, "__module__", None) == "__main__" and hasattr(kind, "__del__")


def _flush(buffers: list[Any]) -> None:
    for buffer in buffers:
        if _flushes_without_waiting(buffer):
            _attempt(buffer.flush)


def _flushes_without_waiting(buffer: Any) -> bool:
    """A pipe or socket may be full, or locked by a thread that is blocked on it."""
    try:
        if buffer.closed or not buffer.writable():
            return False
        descriptor = buffer.fileno()
        return descriptor in (1, 2) or stat.S_ISREG(os.fstat(descriptor).st_mode)
    except OSError:
        return True  # No descriptor: it wraps an archive member or memory.
    except Exception:
        return False


def _attempt(action: Callable[[], object]) -> None:
    """Reports a failure on stderr and goes on, as Python does when it exits."""
    try:
        action()
    except BaseException as exception:
        try:
            print(f"Exception ignored at exit: {exception!r}", file=sys.stderr)
        except BaseException:
            return
