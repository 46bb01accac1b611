"""Warms a fork server up, and separates each fork from the state that it inherits."""

import contextlib
import gc
import importlib
import os
import sys
from typing import Any

from . import environment, errors, heap, hooks, shutdown, source, values
from .cell import Interpreter
from .channel import Frames
from .signals import gate

_VALUE_BYTES = 1 << 20
_WARM_UP_REPEATS = 10
# A chart makes thousands of objects, and the default of 700 would scan them again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000

_PLAIN_JOB = """
x = 1 + 1
{"x": [x, 0.5, "text", None]}
"""

_TABLE_JOB = """
import io
import pandas as pd
rows = "".join(f"2024-01-0{n + 1},{'NSEW'[n % 4]},{n},{n}.5\\n" for n in range(8))
data = ("date,region,units,revenue\\n" + rows * 8).encode()
table = pd.read_csv(io.BytesIO(data))
totals = table.groupby("region")["revenue"].sum().sort_values(ascending=False)
totals.idxmax(), totals.round(2).to_dict()
"""

# Only for the fork server: too slow to repeat in each fork, and mostly lazy imports.
_WIDER_TABLE_JOB = """
table["date"] = pd.to_datetime(table["date"])
summary = table.groupby("region").agg({"units": "mean", "revenue": "sum"}).reset_index()
from fumehood_guest import tables
tables.describe(summary), tables.describe(totals)
str(table.describe()), str(totals), summary.to_csv(), summary.to_dict("records"), summary
"""

_CHART_JOB = """
import io
import matplotlib.pyplot as plt
figure, axes = plt.subplots()
axes.bar(["North", "South", "East"], [3.5, -1, 2])
axes.set(title="Revenue", xlabel="Region", ylabel="Total")
figure.savefig(io.BytesIO(), format="png")
from fumehood_guest import charts
charts.describe(figure)
plt.close(figure)
"""

_WIDER_CHART_JOB = """
import sys
figure, axes = plt.subplots()
axes.plot([1, 2], [1, 2], label="Trend")
axes.legend()
if "pandas" in sys.modules:
    sys.modules["pandas"].Series({"North": 1.5, "South": 2}).plot(kind="bar", ax=axes)
figure.tight_layout()
figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")
plt.close(figure)
"""


def preload(modules: list[str]) -> None:
    """Imports `modules` and uses them once, leaving no thread, open file or visible state."""
    hooks.install()
    _load(modules)
    # CPython specialises a function, and so writes to it, only after several calls.
    for _ in range(_WARM_UP_REPEATS):
        _run_jobs(_TABLE_JOB, "")
    errors.outcome(ValueError("warm-up"))
    _close_fonts()
    heap.fill_gaps()


def _load(modules: list[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random")
    _run_jobs(_TABLE_JOB + _WIDER_TABLE_JOB, _CHART_JOB + _WIDER_CHART_JOB)
    if "matplotlib.pyplot" in sys.modules:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def after_fork() -> None:
    """Renews what forks would otherwise share. `random` already reseeds itself."""
    modules = sys.modules
    if numpy_random := modules.get("numpy.random"):
        numpy_random.seed()
    if sympy_random := modules.get("sympy.core.random"):
        sympy_random.seed()
    if tempfile := modules.get("tempfile"):
        # It reseeds when the process id changes, but ids repeat across PID namespaces.
        vars(tempfile).update(tempdir=None, _name_sequence=None)
    if process := modules.get("multiprocessing.process"):
        process.current_process().authkey = os.urandom(32)
        vars(process)["ORIGINAL_DIR"] = environment.WORKSPACE


def rehearse(modules: list[str]) -> None:
    """Takes, in an idle fork, the page faults that its job would otherwise wait for.

    `modules` are those that no fork server could load for it.
    """
    if modules:
        with contextlib.suppress(Exception):  # The code meets the failure in its own import.
            _load(modules)
        _close_fonts()
        gc.freeze()
    _run_jobs(_TABLE_JOB, _CHART_JOB)
    shutdown.finish_objects()
    shutdown.flush_streams()
    _close_fonts()


def _close_fonts() -> None:
    """Forks would share their file offsets, and code should start with no file open."""
    if font_manager := sys.modules.get("matplotlib.font_manager"):
        font_manager._get_font.cache_clear()
    gc.collect()


class _Understudy(Interpreter):
    """Goes through a whole run, but leaves the process's module, history and script alone."""

    def _prepare(self, request: dict[str, Any], text: str) -> None:
        with open(os.devnull, "wb", buffering=0) as script:
            script.write(text.encode(errors="replace"))


def _run_jobs(table_job: str, chart_job: str) -> None:
    interpreter = _Understudy(lambda _kind, _body: None, Frames(-1))
    interpreter.run({"code": _PLAIN_JOB, "one_shot": False, "max_value_bytes": _VALUE_BYTES})
    gate.open()
    jobs = []
    if "pandas" in sys.modules:
        jobs.append(table_job)
    if "matplotlib.pyplot" in sys.modules:
        jobs.append(chart_job)
    for job in jobs:
        values.encode(interpreter.evaluate(source.normalize(job)), _VALUE_BYTES)
