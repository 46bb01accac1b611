"""Runs cells of bash. In a session they share a directory, variables and functions."""

import contextlib
import errno
import os
import re
import shlex
import signal
from typing import Any, NoReturn

from . import shell_driver as driver
from .shell_process import Bash, ExitedError, spawn, syntax_error, wait

_WORKSPACE = "/workspace"
_SCRIPT = f"{_WORKSPACE}/.main.sh"
_MAX_VARIABLES = 1000
_MAX_NAME = 200
_INTERRUPTED = 128 + signal.SIGINT
_FILE_TOO_LARGE = 128 + signal.SIGXFSZ
_CANNOT_RUN = 126
_TYPES = {"A": "associative array", "a": "array", "i": "integer", "n": "reference"}


class Shell:
    """Starts no process until it is used."""

    def __init__(self) -> None:
        self._bash: Bash | None = None
        self._state: str | None = None
        self._inherited: set[str] | None = None
        self._status = 0
        self._interrupted = False
        signal.signal(signal.SIGINT, self._note_interrupt)

    def run(self, request: dict[str, Any]) -> dict[str, Any]:
        self._interrupted = False
        code = request["code"].replace("\r\n", "\n")
        if "\0" in code:
            return _done(2, "The code holds a NUL character, which bash cannot read. Remove it.")
        env = request.get("env") or {}
        had_room = _has_room()
        try:
            if complaint := syntax_error(code):
                return _refuse(complaint)
            run = _run_script if request.get("one_shot") else self._run_cell
            self._status = status = run(code, env)
        except OSError as error:
            message = f"Cannot start bash: {error.strerror}."
            return _done(_CANNOT_RUN, message, errno.errorcode.get(error.errno or 0))
        # Bash reports only a status, so these are the causes that can be told from outside.
        cause = "EFBIG" if status == _FILE_TOO_LARGE else None
        if had_room and not _has_room():
            cause = "ENOSPC"
        return _done(status, f"The code exited with status {status}", cause)

    def variables(self) -> list[dict[str, Any]]:
        if self._inherited is None:
            return []
        try:
            found = _list_variables(self._started())
        except ExitedError as ending:
            self._note(ending)
            return []
        own = [item for item in found if item["name"] not in self._inherited]
        return own[:_MAX_VARIABLES]

    def _note_interrupt(self, *_: object) -> None:
        """SIGINT comes to the whole group. Bash ends a cell that it has; we hold back any other."""
        self._interrupted = True

    def _run_cell(self, code: str, env: dict[str, str]) -> int:
        assignments = [
            f"{name}={_quote(value)}"
            for name, value in env.items()
            if name.isascii() and name.isidentifier()
        ]
        # The code stays on the first line, since bash numbers its lines from there.
        commands = (
            "builtin trap 'builtin exit 130' INT; "
            f"__fumehood_return {self._status}; {' '.join(assignments)} eval {_quote(code)}"
        )
        try:
            bash = self._started()
            if re.search(r"\btrap\b", code) and re.search(r"\b(EXIT|exit|0)\b", code):
                bash.ask(driver.SHARE_EXIT_TRAP)
            if self._interrupted:
                return _INTERRUPTED
            self._state = None
            return int(bash.ask(commands)[-1])
        except ExitedError as ending:
            return self._note(ending)

    def _started(self) -> Bash:
        if self._bash is None:
            self._bash = Bash(os.environ if self._state is None else {})
            self._bash.reply()
            if self._state is not None:
                self._bash.ask(self._state)
            if self._inherited is None:
                names = {item["name"] for item in _list_variables(self._bash)}
                self._inherited = names | {"OLDPWD", "trap"}
        return self._bash

    def _note(self, ending: ExitedError) -> int:
        """Keeps the state for the next bash. Without it, the whole context has to end."""
        self._bash = None
        self._state = ending.state or self._state
        if self._state is not None and ending.status == -signal.SIGINT:
            return _INTERRUPTED
        if self._state is None or ending.status < 0:
            _end_as(ending.status)
        return ending.status


def _run_script(code: str, env: dict[str, str]) -> int:
    with open(_SCRIPT, "w", encoding="utf-8", errors="replace") as script:
        script.write(code)
    status = wait(spawn([_SCRIPT], os.environ | env, {}))
    if status < 0 and status != -signal.SIGXFSZ:
        _end_as(status)
    return status if status >= 0 else _FILE_TOO_LARGE


def _list_variables(bash: Bash) -> list[dict[str, Any]]:
    *fields, functions, _, _ = bash.ask("__fumehood_list")
    found: list[dict[str, Any]] = []
    for name, attributes, length in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        kind = next((kind for flag, kind in _TYPES.items() if flag in attributes), "string")
        shape = [int(length)] if kind.endswith("array") else None
        found.append({"name": name[:_MAX_NAME], "type": kind, "shape": shape})
    for line in functions.encode(errors="replace").decode().splitlines():
        if not (name := line.split()[-1]).startswith(driver.PREFIX):
            found.append({"name": name[:_MAX_NAME], "type": "function", "shape": None})
    return found


def _quote(text: str) -> str:
    """Quotes `text` as one word on one line."""
    if "\n" not in text:
        return shlex.quote(text)
    return "$'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


def _has_room() -> bool:
    space = os.statvfs(_WORKSPACE)
    return space.f_bavail > 0 and (space.f_favail > 0 or space.f_files == 0)


def _end_as(status: int) -> NoReturn:
    """Ends this process the way bash ended."""
    if status < 0:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)


def _refuse(complaint: str) -> dict[str, Any]:
    with contextlib.suppress(OSError):
        os.write(2, complaint.encode())
    done = _done(2, complaint)
    done["error"] |= {"name": "SyntaxError", "traceback": complaint}
    if place := re.search(r"line (\d+): (?!warning)(.*)", complaint):
        done["error"] |= {"line": int(place[1]), "message": place[2]}
    return done


def _done(status: int, message: str, cause: str | None = None) -> dict[str, Any]:
    error = {"name": "ExitStatus", "message": message, "line": None, "traceback": ""}
    return {
        "value": None,
        "value_truncated": False,
        "exit_code": status,
        "error": error | {"errno": cause} if status else None,
    }
