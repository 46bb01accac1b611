"""Measures sessions beside Jupyter kernels.

python -m bench.sessions --binary target/release/fumehood
"""

import argparse
import json
import os
import platform
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from . import interpreters, jobs, jupyter_install, machine, memory
from .errors import BenchError
from .interpreters import Side
from .jobs import Job
from .measure import Latency, time_calls
from .server import serve
from .session_report import Figures
from .template import Template

_PARTS = ("memory", "first-chart", "trivial", "recovery")
# Between turns, so that no side pays for what another left to do in the background.
_PAUSE_SECONDS = 0.2
_WARM_UP_CALLS = 5
_TRIVIAL_CALLS_PER_ROUND = 100
_PANDAS_CALLS_PER_ROUND = 20
_TRIAL_SESSIONS = 10
_TRIAL_KERNELS = 1


@dataclass(frozen=True)
class Effort:
    rounds: int
    sessions: int
    kernels: int


_FULL = Effort(rounds=10, sessions=500, kernels=20)
_QUICK = Effort(rounds=2, sessions=20, kernels=2)


def measure_first_run(sides: dict[str, Side], job: Job, rounds: int) -> dict[str, Latency]:
    """From nothing to the job's answer. The first round fills caches, and does not count."""
    samples: dict[str, list[float]] = {key: [] for key in sides}
    for _ in range(1 + rounds):
        for key, side in sides.items():
            time.sleep(_PAUSE_SECONDS)
            started = time.perf_counter()
            with side.start() as interpreter:
                side.run(interpreter, job)
                samples[key].append((time.perf_counter() - started) * 1000)
    return {key: Latency.of(milliseconds[1:]) for key, milliseconds in samples.items()}


def measure_later_runs(
    sides: dict[str, Side], job: Job, rounds: int, calls: int
) -> dict[str, Latency]:
    """Back to back, so that each run waits for the standby of the one before it."""
    samples: dict[str, list[float]] = {key: [] for key in sides}
    with ExitStack() as stack:
        runs = {
            key: partial(side.run, stack.enter_context(side.start()), job)
            for key, side in sides.items()
        }
        for run in runs.values():
            time_calls(run, _WARM_UP_CALLS)
        for _ in range(rounds):
            for key, run in runs.items():
                time.sleep(_PAUSE_SECONDS)
                run()  # It has no run before it to wait for.
                samples[key] += time_calls(run, calls)
    return {key: Latency.of(milliseconds) for key, milliseconds in samples.items()}


def measure(
    sides: dict[str, Side], known: dict[str, Job], parts: list[str], effort: Effort
) -> Figures:
    def begin(part: str) -> bool:
        if part in parts:
            print(f"Measuring {part}", file=sys.stderr)
        return part in parts

    figures, rounds, pandas = Figures(), effort.rounds, known["pandas"]
    # First, while the server has no freed memory to use again.
    if begin("memory"):
        figures.memory = {
            "jupyter": memory.measure(sides["jupyter"], pandas, _TRIAL_KERNELS, effort.kernels),
            "session": memory.measure(sides["session"], pandas, _TRIAL_SESSIONS, effort.sessions),
        }
        memory.settled()  # The kernel takes the sandboxes apart in the background.
    if begin("first-chart"):
        pair = {key: sides[key] for key in ("session", "jupyter")}
        figures.first_chart = measure_first_run(pair, known["chart"], rounds)
    if begin("trivial"):
        trivial = known["trivial"]
        figures.trivial = measure_later_runs(sides, trivial, rounds, _TRIVIAL_CALLS_PER_ROUND)
    if begin("recovery"):
        figures.recovery = measure_later_runs(sides, pandas, rounds, _PANDAS_CALLS_PER_ROUND)
    return figures


def benchmark(binary: Path, parts: list[str], effort: Effort, as_json: bool) -> None:
    template = Template.build(binary)
    if platform.python_version() != template.python_version:
        # Jupyter's client is installed for that Python only.
        python = str(template.python)
        os.execv(python, [python, "-B", "-m", "bench.sessions", *sys.argv[1:]])
    packages = jupyter_install.install(template)
    sys.path.insert(0, str(packages))
    from .jupyter import Jupyter

    with tempfile.TemporaryDirectory() as folder, serve(binary, template) as server:
        known = jobs.create(Path(folder))
        inputs = known["pandas"].inputs
        with closing(server.connect()) as client:
            file_ids = [client.upload(path) for path in inputs]
        # It connects on first use, so the server cannot find it idle while kernels are counted.
        with closing(server.connect()) as client:
            session = partial(interpreters.session, client, file_ids)
            jupyter = Jupyter(template, packages, Path(folder, "jupyter"), inputs)
            sides = {
                "session": Side("Fumehood", partial(session, recovery=True)),
                "no_recovery": Side("Fumehood, recovery off", partial(session, recovery=False)),
                "jupyter": Side("Jupyter", jupyter.kernel),
            }
            figures = measure(sides, known, parts, effort)

    setting = f"{machine.describe(template)}, ipykernel {version('ipykernel')}"
    if as_json:
        print(json.dumps({"machine": setting, **asdict(figures)}, indent=2))
    else:
        print(f"{figures.markdown()}\n\nMeasured on {setting}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sessions", description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/fumehood"))
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=list(_PARTS))
    parser.add_argument("--quick", action="store_true", help="a rough figure from small counts")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    arguments = parser.parse_args()
    effort = _QUICK if arguments.quick else _FULL
    try:
        benchmark(arguments.binary, arguments.only, effort, arguments.json)
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
