"""Describes an exception briefly, in terms of the user's code alone."""

import contextlib
import errno
import itertools
import linecache
import sys
from typing import Any

from . import stale_files
from .history import history, is_cell
from .text import shorten

Error = dict[str, Any]

_MAX_MESSAGE = 2000
_MAX_RELATED_MESSAGE = 300
_MAX_LINE = 200
_MAX_NAME = 100
_MAX_TRACEBACK = 6000
_MAX_FRAMES = 8
_MAX_RELATED = 3
_MAX_CHAIN = 100

_CAUSED = "\nThe above exception was the direct cause of the following exception:\n\n"
_DURING = "\nDuring handling of the above exception, another exception occurred:\n\n"


class UsageError(Exception):
    """A notebook command that cannot be carried out. The name is IPython's."""


def outcome(exception: BaseException) -> tuple[int, Error | None]:
    """Gives the exit code that a script would have, and the error unless that code is 0."""
    try:
        if isinstance(exception, SystemExit):
            return _exit_outcome(exception)
        message = _message(exception, _MAX_MESSAGE)
        return 1, _describe(exception, message + stale_files.advice(exception, message))
    except BaseException:
        # The exception's own attributes raise, or memory is too short to say more.
        name = _name(exception)
        code = "ENOMEM" if issubclass(type(exception), MemoryError) else None
        return 1, {"name": name, "message": "", "line": None, "traceback": name, "errno": code}


def _exit_outcome(exception: SystemExit) -> tuple[int, Error | None]:
    code = 0 if exception.code is None else exception.code
    if isinstance(code, int):
        status = code & 0xFF
        if status == 0:
            return 0, None
        return status, _describe(exception, f"The code exited with status {status}")
    message = _message(exception, _MAX_MESSAGE)
    with contextlib.suppress(OSError, ValueError):  # The code may have closed stderr.
        print(message, file=sys.stderr)
    return 1, _describe(exception, message)


def _describe(exception: BaseException, message: str) -> Error:
    return {
        "name": _name(exception),
        "message": message,
        "line": _line(exception),
        "traceback": shorten(_traceback(exception, message), _MAX_TRACEBACK),
        "errno": _errno(exception),
    }


def _name(exception: BaseException) -> str:
    name = type(exception).__name__
    return "MemoryError" if name == "_ArrayMemoryError" else shorten(name, _MAX_NAME)


def _message(exception: BaseException, limit: int) -> str:
    try:
        if isinstance(exception, SyntaxError) and exception.filename == history.current:
            return shorten(exception.msg, limit)
        return shorten(str(exception), limit)
    except BaseException:
        return "<exception str() failed>"


def _user_frames(exception: BaseException) -> list[tuple[str, int, str]]:
    frames = []
    entry = exception.__traceback__
    while entry is not None:
        code = entry.tb_frame.f_code
        if is_cell(code.co_filename) and entry.tb_lineno:
            frames.append((code.co_filename, entry.tb_lineno, code.co_name))
        entry = entry.tb_next
    return frames


def _line(exception: BaseException) -> int | None:
    """Gives a line of this run's code, even when an earlier cell's function raised."""
    for cell, line, _ in reversed(_user_frames(exception)):
        if cell == history.current:
            return line
    if isinstance(exception, SyntaxError) and exception.filename == history.current:
        return exception.lineno or None
    return None


def _errno(exception: BaseException) -> str | None:
    """Finds the system error behind an exception, even when a library wrapped it."""
    pending = [exception]
    for current in itertools.islice(pending, _MAX_CHAIN):
        if isinstance(current, MemoryError):
            return "ENOMEM"
        if isinstance(current, OSError) and (name := errno.errorcode.get(current.errno or 0)):
            return name
        if isinstance(current, RuntimeError) and current.args == ("can't start new thread",):
            return "EAGAIN"
        if (earlier := current.__cause__ or current.__context__) is not None:
            pending.append(earlier)
        if isinstance(current, BaseExceptionGroup):
            pending.extend(current.exceptions[:_MAX_CHAIN])
    return None


def _traceback(exception: BaseException, message: str) -> str:
    """Formats the exception after the few before it that passed through the user's code."""
    sections = [_section(exception, message)]
    seen = {id(exception)}
    while len(sections) < _MAX_RELATED and len(seen) < _MAX_CHAIN:
        if exception.__cause__ is not None:
            exception, link = exception.__cause__, _CAUSED
        elif exception.__context__ is not None and not exception.__suppress_context__:
            exception, link = exception.__context__, _DURING
        else:
            break
        if id(exception) in seen:
            break
        seen.add(id(exception))
        # One with no traceback was never raised here: a worker process's, for example.
        if _user_frames(exception) or exception.__traceback__ is None:
            sections.append(_section(exception, _message(exception, _MAX_RELATED_MESSAGE)) + link)
    return "".join(reversed(sections))


def _section(exception: BaseException, message: str) -> str:
    lines = _stack(_user_frames(exception))
    if isinstance(exception, SyntaxError) and not lines:
        lines = _syntax_location(exception)
    lines.append(f"{_name(exception)}: {message}" if message else _name(exception))
    notes = getattr(exception, "__notes__", [])
    lines += [shorten(str(note), _MAX_RELATED_MESSAGE) for note in notes[:_MAX_RELATED]]
    if isinstance(exception, BaseExceptionGroup):
        for member in exception.exceptions[:_MAX_RELATED]:
            place = f" (line {line})" if (line := _line(member)) else ""
            lines.append(f"  + {_name(member)}: {_message(member, _MAX_RELATED_MESSAGE)}{place}")
    return "\n".join(lines) + "\n"


def _stack(frames: list[tuple[str, int, str]]) -> list[str]:
    entries = []
    for (cell, line, function), repeats in itertools.groupby(frames):
        entry = f'  File "{cell}", line {line}, in {shorten(function, _MAX_NAME)}'
        if quoted := linecache.getline(cell, line).strip():
            entry += f"\n    {shorten(quoted, _MAX_LINE)}"
        if more := len(list(repeats)) - 1:
            entry += f"\n  [Previous line repeated {more} more times]"
        entries.append(entry)
    if len(entries) > _MAX_FRAMES:
        kept = _MAX_FRAMES // 2
        entries[kept:-kept] = [f"  [{len(entries) - _MAX_FRAMES} frames left out]"]
    return ["Traceback (most recent call last):", *entries] if entries else []


def _syntax_location(error: SyntaxError) -> list[str]:
    if error.filename != history.current or not error.lineno:
        return []
    quoted = linecache.getline(history.current, error.lineno).rstrip()
    column = (error.offset or 0) - (len(quoted) - len(quoted.lstrip()))
    quoted = quoted.lstrip()
    lines = [
        f'  File "{history.current}", line {error.lineno}',
        f"    {shorten(quoted, _MAX_LINE)}",
    ]
    if 0 < column <= len(quoted) + 1 <= _MAX_LINE:
        lines.append(f"    {'^':>{column}}")
    return lines
