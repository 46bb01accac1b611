"""Carries the displays and warnings of the current run to the supervisor, in order."""

import _thread
import itertools
import json
import os
from collections.abc import Callable
from typing import Any

from .environment import WORKSPACE
from .signals import gate
from .text import shorten, valid

Emit = Callable[[str, dict[str, Any]], None]
Display = dict[str, Any]

_FRAME_OVERHEAD = 32
# In JSON, one character takes up to two six-byte escapes.
_MAX_CHARACTER_BYTES = 12
_OPTIONAL = ("html", "json", "markdown", "latex", "table", "chart")

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class Outlet:
    def __init__(self) -> None:
        self.code = ""
        # Whether the displays are to be those that a Jupyter kernel would send.
        self.is_notebook = False
        self._emit: Emit | None = None
        self._max_bytes = 0
        self._pid = 0
        self._lock = _thread.RLock()

    def open(self, emit: Emit, code: str, max_bytes: int) -> None:
        self.code, self._emit, self._pid = code, emit, os.getpid()
        self._max_bytes = max_bytes - _FRAME_OVERHEAD

    def close(self) -> None:
        """Waits for a thread that is writing, whose frame `done` must not split."""
        if self.is_open():
            with self._lock:
                self._emit = None

    def is_open(self) -> bool:
        """False between runs, and in the processes that the code forks."""
        return self._emit is not None and self._pid == os.getpid()

    def display(self, display: Display) -> None:
        self.send("display", self._fit(display))

    def warn(self, code: str, message: str) -> None:
        self.send("warning", {"code": code, "message": valid(message)})

    def send(self, kind: str, body: dict[str, Any]) -> None:
        def write() -> None:
            with self._lock:
                if self._emit is not None:
                    self._emit(kind, body)

        if self.is_open():
            gate.shield(write)

    def _fit(self, display: Display) -> Display:
        """Leaves out the largest forms, and names them, until the display fits in a frame."""
        text, dropped = display["text"], []
        while len(_encode(display)) > self._max_bytes:
            sizes = {key: len(_encode(display[key])) for key in _OPTIONAL if key in display}
            if not sizes:
                room = max(self._max_bytes // 2 // _MAX_CHARACTER_BYTES, 8)
                return display | {"text": shorten(display["text"], room)}
            dropped.append(max(sizes, key=sizes.__getitem__))
            del display[dropped[-1]]
            display["text"] = f"{text}\n[Too large to return: {', '.join(dropped)}]"
        return display


def create_file(stem: str, extension: str, content: bytes) -> str:
    """Writes `content` under output/, with the first number that is free."""
    # Making it while it is there would use up the code's own turn to do so.
    if not os.path.isdir(f"{WORKSPACE}/output"):
        os.mkdir(f"{WORKSPACE}/output")
    names = (f"{WORKSPACE}/output/{stem}_{number}.{extension}" for number in itertools.count(1))
    path = next(name for name in names if not os.path.lexists(name))
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    except OSError:
        os.unlink(path)
        raise
    finally:
        os.close(descriptor)
    return path


def is_collected(path: str) -> bool:
    """Whether the file at a real, absolute `path` can become an artifact."""
    name = path.removeprefix(WORKSPACE)
    is_own = name != path and name[:1] == "/" and not name.startswith("/input/")
    return is_own and "/." not in name and os.path.isfile(path)


def as_collected(path: str) -> str:
    """Resolves a path to its name in the workspace, which /tmp or the home folder may repeat."""
    path, home = os.path.realpath(path), os.environ.get("HOME", "/tmp")
    for other, own in (("/tmp", f"{WORKSPACE}/output"), (home, WORKSPACE)):
        if path.startswith(f"{other}/") and os.path.isdir(own) and os.path.samefile(other, own):
            return own + path.removeprefix(other)
    return path


def relative(path: str) -> str:
    return valid(path.removeprefix(f"{WORKSPACE}/"))


outlet = Outlet()
