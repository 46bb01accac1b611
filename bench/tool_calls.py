"""Measures a `call_tool` round trip to a function in the Python SDK, beside a trivial Jupyter cell.

python -m bench.tool_calls --binary target/release/fumehood
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from . import jobs, jupyter_install, machine
from .errors import BenchError
from .measure import Latency, time_calls
from .report import latency_cell, table
from .server import Server, serve
from .template import Template

_SDK = Path(__file__).resolve().parents[1] / "sdk/python"
_PAUSE_SECONDS = 0.2
_WARM_UP_CALLS = 5
_CALLS_PER_ROUND = 100
_FULL_ROUNDS, _QUICK_ROUNDS = 10, 2

# The code's own clock covers the whole trip: supervisor, checks, audit, HTTP and the function.
_CODE = f"""
import time
milliseconds = []
for number in range({_WARM_UP_CALLS + _CALLS_PER_ROUND}):
    started = time.perf_counter()
    total = call_tool("add", left=number, right=1)
    milliseconds.append((time.perf_counter() - started) * 1000)
    assert total == number + 1
milliseconds[{_WARM_UP_CALLS}:]
"""

Round = Callable[[], list[float]]


@contextmanager
def sdk_rounds(server: Server) -> Iterator[dict[str, Round]]:
    from fumehood import AsyncFumehood, Fumehood, RunFailedError, tool

    @tool(risk="read_only")
    def add(left: int, right: int) -> int:
        return left + right

    @tool(risk="read_only", name="add")
    async def add_async(left: int, right: int) -> int:
        return left + right

    url = f"http://127.0.0.1:{server.port}"
    client = AsyncFumehood(url, server.key)
    with Fumehood(url, server.key) as hood, asyncio.Runner() as loop:
        try:
            yield {
                "Fumehood": lambda: hood.run(_CODE, tools=[add]).raise_for_status().value,
                "AsyncFumehood": lambda: (
                    loop.run(client.run(_CODE, tools=[add_async])).raise_for_status().value
                ),
            }
        except RunFailedError as error:
            raise BenchError(str(error)) from error
        finally:
            loop.run(client.close())


def measure(sides: dict[str, Round], rounds: int) -> dict[str, Latency]:
    """The sides take turns, so that a busy spell on the machine falls on all of them."""
    samples: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, take_turn in sides.items():
            time.sleep(_PAUSE_SECONDS)
            samples[name] += take_turn()
    return {name: Latency.of(milliseconds) for name, milliseconds in samples.items()}


def markdown(latencies: dict[str, Latency]) -> str:
    cell = latencies["Jupyter"]
    rows = []
    for name, call in latencies.items():
        if call is not cell:
            ratio = call.median_ms / cell.median_ms
            target = f"at most 1× ({'met' if ratio <= 1 else 'missed'})"
            rows.append([name, latency_cell(call), latency_cell(cell), f"{ratio:.2f}×", target])
    header = ["Client", "`call_tool`", "Trivial Jupyter cell", "Ratio", "Target"]
    return f"Latency in milliseconds: median / p99 (samples).\n\n{table(header, rows)}"


def benchmark(binary: Path, rounds: int, as_json: bool) -> None:
    template = Template.build(binary)
    python = str(template.python)
    if sys.executable != python:
        # That Python has httpx, and Jupyter's client is installed for it.
        os.execv(python, [python, "-B", "-m", "bench.tool_calls", *sys.argv[1:]])
    packages = jupyter_install.install(template)
    sys.path[:0] = [str(packages), str(_SDK)]
    from .jupyter import Jupyter

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        trivial = jobs.create(folder)["trivial"]
        kernel = stack.enter_context(Jupyter(template, packages, folder / "jupyter", ()).kernel())

        def run_cell() -> None:
            trivial.check("Jupyter", kernel.run(trivial.cell))

        def cells() -> list[float]:
            return time_calls(run_cell, _WARM_UP_CALLS + _CALLS_PER_ROUND)[_WARM_UP_CALLS:]

        server = stack.enter_context(serve(binary, template))
        sides = stack.enter_context(sdk_rounds(server)) | {"Jupyter": cells}
        latencies = measure(sides, rounds)

    setting = f"{machine.describe(template)}, ipykernel {version('ipykernel')}"
    if as_json:
        figures = {name: asdict(latency) for name, latency in latencies.items()}
        print(json.dumps({"machine": setting, **figures}, indent=2))
    else:
        print(f"{markdown(latencies)}\n\nMeasured on {setting}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.tool_calls", description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/fumehood"))
    parser.add_argument("--quick", action="store_true", help="a rough figure from small counts")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    arguments = parser.parse_args()
    rounds = _QUICK_ROUNDS if arguments.quick else _FULL_ROUNDS
    try:
        benchmark(arguments.binary, rounds, arguments.json)
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
