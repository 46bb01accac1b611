"""Runs a cell of user code as the `__main__` module and describes how it ended."""

import builtins
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from . import environment, errors, hooks, shutdown, source, values

if TYPE_CHECKING:
    from .awaiting import Loop

Emit = Callable[[str, dict[str, Any]], None]

_FIGURES = f"{__package__}.figures"
_FONTS = f"{__package__}.fonts"


class Interpreter:
    """A namespace that cells run in. Build it before forking; run cells after."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._loop: Loop | None = None
        # Replacing sys.modules["__main__"] must not free the module that called us.
        self._host_main = sys.modules["__main__"]
        self._main = ModuleType("__main__")
        vars(self._main).update(__builtins__=builtins, __annotations__={}, __cached__=None)
        hooks.install()

    def run(self, request: dict[str, Any]) -> dict[str, Any]:
        """Runs `request["code"]`. Whatever the code raises is part of the result."""
        pid = os.getpid()
        recursion_limit = sys.getrecursionlimit()
        text = source.normalize(request["code"])
        environment.set_threads(request.get("threads"))
        environment.set_variables(request.get("env"))
        environment.become_main(self._main, text)

        value, exit_code, error = None, 0, None
        try:
            value = self.evaluate(text)
        except BaseException as exception:
            sys.setrecursionlimit(max(recursion_limit, sys.getrecursionlimit()))
            exit_code, error = errors.outcome(exception)
        if os.getpid() != pid:
            _exit_forked_process(exit_code, error)

        encoded, truncated = None, False
        if value is not None:
            encoded, truncated = values.encode(value, request["max_value_bytes"])
        self._report_figures(value)
        if request.get("one_shot"):
            shutdown.run_exit_handlers()
            shutdown.finish_objects()
        shutdown.flush_streams()
        if os.getpid() != pid:  # A __repr__ or an exit handler can fork too.
            os._exit(exit_code)
        return {
            "value": encoded,
            "value_truncated": truncated,
            "exit_code": exit_code,
            "error": error,
        }

    def evaluate(self, text: str) -> object:
        """Executes `text` in the namespace and returns its last expression, if it has one."""
        cell = source.compile_cell(text)
        namespace = vars(self._main)
        if cell.awaits:
            if self._loop is None:
                from .awaiting import Loop

                self._loop = Loop()
            return self._loop.evaluate(cell, namespace)
        exec(cell.body, namespace)
        return eval(cell.last_expression, namespace) if cell.last_expression else None

    def _report_figures(self, value: object) -> None:
        # These modules are loaded only once matplotlib is.
        if figures := sys.modules.get(_FIGURES):
            figures.gallery.report(self._emit, value)
        if fonts := sys.modules.get(_FONTS):
            fonts.report_missing_glyphs(self._emit)


def _exit_forked_process(exit_code: int, error: errors.Error | None) -> NoReturn:
    """Ends a process that the code forked, so that only one process reports a result."""
    try:
        if error and error["name"] != "SystemExit":
            sys.stderr.write(error["traceback"])
        shutdown.finish_objects()
        shutdown.flush_streams()
    finally:
        os._exit(exit_code)
