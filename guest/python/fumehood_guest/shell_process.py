"""One bash process that runs the driver, and the state that it leaves when it exits."""

import contextlib
import os
import re
import select
import shlex
import signal
import socket
from collections.abc import Mapping, Sequence

from . import shell_driver as driver
from . import syscalls

_MAX_SYNTAX_ERROR = 2000
_POLL_SECONDS = 0.1
_END = f"\0{driver.END}\0".encode()
_DECLARATION = re.compile(r"declare -(\S+) (\w+)(=?)")
_EMPTY_MAP = re.compile(r"^declare -A\w* \w+$", re.MULTILINE)


def spawn(arguments: Sequence[str], env: Mapping[str, str], files: Mapping[int, int]) -> int:
    """Starts bash with default signal handling. `files` maps its descriptors to ours."""
    return os.posix_spawn(
        "/bin/bash",
        ["bash", *arguments],
        env,
        file_actions=[(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in files.items()],
        setsigmask=(),
        setsigdef=signal.valid_signals(),
    )


def wait(pid: int) -> int:
    """Gives the exit status, or the fatal signal negated."""
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def syntax_error(code: str) -> str | None:
    """Asks another bash, since some syntax errors corrupt the memory of one that goes on (5.2)."""
    with (
        open(syscalls.memfd_create("code"), "w+", encoding="utf-8", errors="replace") as source,
        open(syscalls.memfd_create("errors"), "w+", encoding="utf-8", errors="replace") as errors,
    ):
        source.write(code)
        source.seek(0)
        try:
            pid = spawn(["-n", "-O", "extglob"], {}, {0: source.fileno(), 2: errors.fileno()})
        except BlockingIOError:
            return None  # At the process limit, a cell must still be able to end some.
        if wait(pid) <= 0:
            return None
        errors.seek(0)
        return errors.read(_MAX_SYNTAX_ERROR)


class ExitedError(Exception):
    """Bash has ended. `status` is negative for a signal; `state` rebuilds it, if it was saved."""

    def __init__(self, status: int, state: str | None) -> None:
        self.status = status
        self.state = state


class Bash:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._request_id = 0
        self._unread = bytearray()
        self._channel, theirs = socket.socketpair()
        with theirs:
            arguments = ["-c", driver.LOOP, "bash", driver.FUNCTIONS]
            self._pid = spawn(arguments, env, {driver.CHANNEL: theirs.fileno()})
        # Background jobs hold the channel open, so its end says nothing about bash's.
        try:
            self._process: int | None = syscalls.pidfd_open(self._pid)
        except OSError:  # gVisor has no process descriptors.
            self._process = None

    def ask(self, commands: str) -> list[str]:
        """Runs `commands`. The reply ends with `ready` and their status."""
        self._request_id += 1
        data = f"__fumehood_id={self._request_id}; {commands}".encode(errors="surrogateescape")
        with contextlib.suppress(ConnectionError):
            self._channel.sendall(b"%d\n%b" % (len(data), data))
        return self.reply()

    def reply(self) -> list[str]:
        while True:
            fields = self._next_reply()
            if fields[0] == "saved":
                raise self._reap(_restoring_commands(fields[1:]))
            # There is no id before the first request, or if the code has unset every variable.
            if fields.pop() in ("", str(self._request_id)):
                return fields

    def _next_reply(self) -> list[str]:
        searched = 0
        while (end := self._unread.find(_END, searched)) < 0:
            searched = max(len(self._unread) - len(_END), 0)
            part = b""
            if self._wait_for_data():
                with contextlib.suppress(ConnectionError):
                    part = self._channel.recv(1 << 16)
            if not part:
                raise self._reap(None)
            self._unread += part
        data, self._unread = self._unread[:end], self._unread[end + len(_END) :]
        return data.decode(errors="surrogateescape").split("\0")

    def _wait_for_data(self) -> bool:
        """False if bash has ended without sending any."""
        channel = self._channel.fileno()
        if self._process is not None:
            return channel in select.select([channel, self._process], [], [])[0]
        while not select.select([channel], [], [], _POLL_SECONDS)[0]:
            if os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                return bool(select.select([channel], [], [], 0)[0])
        return True

    def _reap(self, state: str | None) -> ExitedError:
        self._channel.close()
        if self._process is not None:
            os.close(self._process)
        return ExitedError(wait(self._pid), state)


def _restoring_commands(fields: list[str]) -> str:
    options, functions, maps, directory, *layers = fields
    declarations = {}
    for layer in layers:
        if parts := _DECLARATION.match(layer):
            attributes, name, has_value = parts.groups()
            declarations[name] = layer if has_value or attributes != "-" else ""
    commands = [
        "cd -- " + shlex.quote(directory.removesuffix("\n")),
        *_EMPTY_MAP.findall(maps),
        *declarations.values(),
        # A function's patterns are parsed when it is defined.
        "shopt -s extglob",
        functions,
        options,
    ]
    return "\n".join(f"builtin eval {shlex.quote(text)} 2>/dev/null" for text in commands)
