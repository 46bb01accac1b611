"""Runs a cell of user code as the `__main__` module and describes how it ended."""

import builtins
import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn

from . import (
    displays,
    environment,
    errors,
    fastgpt,
    hooks,
    ipython,
    shutdown,
    source,
    values,
    variables,
)
from .buffers import OpenFiles
from .channel import Frames
from .history import history
from .outlet import Emit, outlet
from .signals import gate
from .summary import save_summary
from .tools import BUILTINS, Line

if TYPE_CHECKING:
    from .awaiting import Loop


# These modules are loaded only once the code needs them.
_MAGICS = f"{__package__}.magics"
_FONTS = f"{__package__}.fonts"


class Interpreter:
    """A namespace that cells run in. Build it before forking; run cells after."""

    def __init__(self, emit: Emit, frames: Frames | None = None) -> None:
        self._emit = emit
        self._frames = frames
        self._loop: Loop | None = None
        self._open_files = OpenFiles()
        self._future_flags = 0
        self._has_run = False
        # Replacing sys.modules["__main__"] must not free the module that called us.
        self._host_main = sys.modules["__main__"]
        self._main = ModuleType("__main__")
        vars(self._main).update(__builtins__=builtins, __annotations__={}, __cached__=None)
        vars(builtins).update(BUILTINS, save_summary=save_summary)
        hooks.install()

    def run(self, request: dict[str, Any]) -> dict[str, Any]:
        """Runs `request["code"]`. Whatever the code raises is part of the result."""
        pid = os.getpid()
        text = source.normalize(request["code"])
        self._prepare(request, text)
        replaced = environment.set_variables(request.get("env"))
        done: dict[str, Any] = {
            "value": None,
            "value_truncated": False,
            "exit_code": 0,
            "error": None,
        }
        outlet.open(self._emit, text, request["max_value_bytes"])
        outlet.is_notebook = "FUMEHOOD_NOTEBOOK" in replaced
        line = self._frames and Line(self._frames, request.get("max_tool_argument_bytes", 0))
        try:
            try:
                gate.open()
                self._execute(text, request, done)
            finally:
                gate.close()
        except BaseException as exception:  # A signal came just before or after the code.
            gate.close()
            if done["error"] is None:
                done["exit_code"], done["error"] = errors.outcome(exception)
        if os.getpid() != pid:  # A __repr__ or an exit handler can fork too.
            os._exit(1 if done["error"] else 0)
        if line:
            line.close()
        if figures := sys.modules.get(displays.FIGURES):
            figures.gallery.send()
        if fonts := sys.modules.get(_FONTS):
            fonts.report_missing_glyphs()
        outlet.close()
        if not request["one_shot"]:
            if figures:
                figures.gallery.clear()
            environment.restore_variables(replaced)
            self._open_files.flush()
        shutdown.flush_streams()
        return done

    def evaluate(self, text: str) -> object:
        """Executes `text` in the namespace and returns its last expression, if it has one."""
        cell = source.compile_cell(text, history.current, self._future_flags)
        self._future_flags = cell.future_flags
        namespace = vars(self._main)
        if cell.awaits:
            if self._loop is None:
                from .awaiting import Loop

                self._loop = Loop()
            return self._loop.evaluate(cell, namespace)
        exec(cell.body, namespace)
        return eval(cell.last_expression, namespace) if cell.last_expression else None

    def variables(self) -> list[dict[str, Any]]:
        return variables.describe(vars(self._main))

    def recover(self) -> None:
        """Runs in a standby that has taken over."""
        if self._loop is not None:
            self._loop.recover()

    def _prepare(self, request: dict[str, Any], text: str) -> None:
        if not self._has_run:
            self._has_run = True
            environment.set_threads(request.get("threads"))
            environment.become_main(self._main)
            vars(builtins)["display"] = displays.display
            sys.meta_path.append(ipython.Finder)
        if "call_tool" in text and "gather" in text and "await" in text:
            from .awaiting import let_gather_take_values

            let_gather_take_values()
        # The code may import a file that arrived since the last run.
        sys.path_importer_cache.pop(environment.WORKSPACE, None)
        if not request["one_shot"]:
            history.add(text)
        if request["one_shot"] or "__file__" in text:
            environment.write_script(text)

    def _execute(self, text: str, request: dict[str, Any], done: dict[str, Any]) -> None:
        pid = os.getpid()
        recursion_limit = sys.getrecursionlimit()
        value, interrupted = None, False
        try:
            if call := request.get("main"):
                given = fastgpt.furnish(self._main, call["variables"])
                self.evaluate(text)
                returned = fastgpt.call_main(self._main, given)
                encoded = fastgpt.encode(returned, request["max_value_bytes"])
                done["value"], done["value_truncated"] = encoded
            else:
                value = self.evaluate(text)
        except BaseException as exception:
            sys.setrecursionlimit(max(recursion_limit, sys.getrecursionlimit()))
            done["exit_code"], done["error"] = errors.outcome(exception)
            interrupted = issubclass(type(exception), KeyboardInterrupt)
        if os.getpid() != pid:
            _exit_forked_process(done["exit_code"], done["error"])

        if magics := sys.modules.get(_MAGICS):
            magics.finish_cell()
        if value is not None:
            encoded = values.encode(value, request["max_value_bytes"])
            done["value"], done["value_truncated"] = encoded
            if not text.rstrip().endswith(";"):
                displays.show_value(value)
        # After an interrupt, the supervisor does not wait for long.
        if not interrupted and (figures := sys.modules.get(displays.FIGURES)):
            figures.gallery.capture_the_rest()
            figures.gallery.send()  # Exit handlers close the figures.
        if request["one_shot"]:
            shutdown.run_exit_handlers()
            shutdown.finish_objects()


def _exit_forked_process(exit_code: int, error: errors.Error | None) -> NoReturn:
    """Ends a process that the code forked, so that only one process reports a result."""
    try:
        if error and error["name"] != "SystemExit":
            sys.stderr.write(error["traceback"])
        shutdown.finish_objects()
        shutdown.flush_streams()
    finally:
        os._exit(exit_code)
