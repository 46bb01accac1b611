"""`call_tool`: asks the supervisor to call one of the application's tools, and waits."""

import _thread
import json
import opcode
import select
import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

from . import shutdown, values
from .channel import Frames
from .outlet import outlet
from .signals import gate
from .text import shorten

_MAX_NAME = 200
# How soon a thread that is waiting for a tool notices that its run has ended.
_PATIENCE_MS = 200
_GET_AWAITABLE = opcode.opmap["GET_AWAITABLE"]
_CACHE = opcode.opmap["CACHE"]
_OUTSIDE_A_RUN = (
    "call_tool works only during a run, and only in its first process. "
    "Call it there, or from a thread, and pass the results to child processes"
)

_decode = json.JSONDecoder().decode


class ToolError(Exception):
    """The call gave no value. `kind` says why, and `tool` names the tool."""

    def __init__(self, message: str = "", kind: str = "failed", tool: str = "") -> None:
        super().__init__(message)
        self.kind = kind
        self.tool = tool


class ToolDenied(ToolError):  # noqa: N818 - it reads as the outcome, like `StopIteration`.
    """The call was not approved, so the tool did not run."""

    def __init__(self, message: str = "", reason: str = "", tool: str = "") -> None:
        super().__init__(message, "denied", tool)
        self.reason = reason


class Line:
    """One run's use of the supervisor's socket, which its threads take in turn."""

    current: "Line | None" = None
    # Counted across runs, so that no late result can pass for a later call's.
    _calls = 0

    def __init__(self, frames: Frames, max_argument_bytes: int) -> None:
        self.max_argument_bytes = max_argument_bytes
        self._frames = frames
        self._turn = _thread.allocate_lock()
        self._using = _thread.RLock()
        Line.current = self

    def close(self) -> None:
        """Waits for a frame that is on its way in or out, but for no tool."""
        with self._using:
            Line.current = None

    def exchange(self, name: str, arguments: str) -> dict[str, Any]:
        results: list[dict[str, Any]] = []
        readable = select.poll()
        readable.register(self._frames.file, select.POLLIN)
        with self._turn:
            number = Line._calls = Line._calls + 1

            def send() -> None:
                with self._using:
                    self._require_open(name)
                    outlet.send("tool_call", {"id": number, "name": name, "arguments": arguments})

            def receive() -> None:
                with self._using:
                    self._require_open(name)
                    kind, body = self._frames.receive()
                if kind == "tool_result" and body["id"] == number:
                    results.append(body)

            # A signal may end the wait, but never cut a frame in two.
            gate.shield(send)
            while not results:
                if readable.poll(_PATIENCE_MS):
                    gate.shield(receive)
                else:
                    self._require_open(name)
        return results[0]

    def _require_open(self, name: str) -> None:
        if Line.current is not self:
            raise ToolError(f"the run ended before the tool {name!r} answered", tool=name)


def call_tool(name: str, arguments: Mapping[str, Any] | None = None, /, **kwargs: Any) -> Any:
    """Calls a host tool and returns its value: `call_tool("search", query="fume")`.

    Raises `ToolDenied` if the call is not approved, and `ToolError` if it fails otherwise.
    """
    if not isinstance(name, str):
        raise TypeError(f"call_tool needs the tool's name first, not a {type(name).__name__}")
    if arguments is not None and not isinstance(arguments, Mapping):
        raise TypeError(
            "call_tool takes a tool's arguments by name, as in call_tool(name, key=value), "
            f"or in one dict, and not as a {type(arguments).__name__}"
        )
    value = _call(shorten(name, _MAX_NAME), {**(arguments or {}), **kwargs})
    return ready(value) if _awaits_the_call(sys._getframe().f_back) else value


async def ready(value: object) -> object:
    return value


def _call(name: str, arguments: dict[str, Any]) -> Any:
    line = Line.current
    if line is None or not outlet.is_open():
        raise ToolError(_OUTSIDE_A_RUN, tool=name)
    text, is_cut = values.encode(arguments, line.max_argument_bytes)
    if is_cut:
        raise ToolError(
            f"the arguments of {name!r} do not fit: the limit is "
            f"{line.max_argument_bytes // 1024} KiB of JSON, {values.MAX_DEPTH} levels deep. "
            "Send less in each call, and a long DataFrame as df.to_dict('records')",
            "limit",
            name,
        )
    shutdown.flush_streams()  # Whoever approves the call may be reading the output.
    result = line.exchange(name, text)
    error = result.get("error")
    if error is None:
        return _decode(result["value"])
    if error["kind"] == "denied":
        raise ToolDenied(error["message"], error.get("reason") or error["message"], name)
    raise ToolError(error["message"], error["kind"], name)


def _awaits_the_call(caller: FrameType | None) -> bool:
    """Models write the call with and without `await`, and a plain value cannot serve both."""
    if caller is None:
        return False
    code = caller.f_code.co_code
    position = caller.f_lasti + 2
    while position < len(code) and code[position] == _CACHE:
        position += 2
    return position < len(code) and code[position] == _GET_AWAITABLE


BUILTINS = {"call_tool": call_tool, "ToolError": ToolError, "ToolDenied": ToolDenied}
