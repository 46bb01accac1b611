"""Flushes the files that a session's code keeps open, rarely searching the heap for them."""

import _io
import contextlib
import gc
import stat
import weakref
from typing import Any

from . import descriptors

# Outermost first, since text is flushed into a binary buffer.
_BUFFERS = (_io.TextIOWrapper, _io.BufferedWriter, _io.BufferedRandom)


class OpenFiles:
    def __init__(self) -> None:
        self._inodes: dict[int, int] = {}
        self._buffers: list[weakref.ref[Any]] = []

    def flush(self) -> None:
        inodes = {
            file: status.st_ino
            for file, status in descriptors.list_open().items()
            if stat.S_ISREG(status.st_mode) and descriptors.is_writable(file)
        }
        # A buffer that has gone may have been replaced by another on the same file.
        if inodes != self._inodes or any(_file(buffer()) is None for buffer in self._buffers):
            self._inodes = inodes
            self._buffers = _find_buffers(inodes) if inodes else []
        for reference in self._buffers:
            if (buffer := reference()) is not None:
                # The data stays buffered, so the code meets the error when it next writes.
                with contextlib.suppress(Exception):
                    buffer.flush()


def _file(buffer: Any) -> int | None:
    try:
        return int(buffer.fileno())
    except Exception:
        return None


def _find_buffers(files: dict[int, int]) -> list[weakref.ref[Any]]:
    found = [item for item in gc.get_objects() if issubclass(type(item), _BUFFERS)]
    return [weakref.ref(buffer) for buffer in found if _file(buffer) in files]
