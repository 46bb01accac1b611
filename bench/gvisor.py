"""Measures what `isolation = "gvisor"` costs, beside the default isolation in the same server.

python -m bench.gvisor --binary target/release/fumehood
"""

import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from . import jobs, machine
from .client import Client
from .command import print_report
from .errors import BenchError
from .jobs import Job
from .measure import Latency, calls_per_second
from .report import latency_cell, number, table
from .server import Server, serve
from .template import Template

_PROFILES = ("standard", "gvisor")
_SETTINGS = {
    "FUMEHOOD_PROFILES__GVISOR__EXTENDS": "standard",
    "FUMEHOOD_PROFILES__GVISOR__ISOLATION": "gvisor",
    "FUMEHOOD_SANDBOX__POOL_SIZE": "1",
}
_FULL_ROUNDS, _QUICK_ROUNDS = 10, 2
_CELLS = 10
# Between cells, so that the standby is forked as it would be while a model writes.
_STANDBY_SECONDS = 0.2
_CLIENTS = 2
# Longer than a pool waits before it rehearses.
_QUIET_SECONDS = 1.5
_QUIET_SHARE = 0.05
_SETTLE_SECONDS = 180

_WORK = (
    Job("arithmetic", "", "sum(n * n % 7 for n in range(500_000))", 999_999),
    Job("10,000 system calls", "import os\n", "len([os.getppid() for _ in range(10_000)])", 10_000),
    Job(
        "100 small files",
        "import os, pathlib\npaths = [pathlib.Path(f'/tmp/{n}') for n in range(100)]\n",
        "sum(path.write_text('x') + (os.remove(path) or 0) for path in paths)",
        100,
    ),
)


class Sample(NamedTuple):
    wall_ms: float
    cpu_ms: int


# By profile.
Sides = dict[str, list[Sample]]


def _descendants() -> dict[int, list[str]]:
    """The server and all beneath it, each with the fields of its `stat` after the name."""
    everyone = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # It has just ended.
            everyone[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()
    family = [os.getpid()]
    for parent in family:
        family.extend(pid for pid, fields in everyone.items() if int(fields[1]) == parent)
    return {pid: everyone[pid] for pid in family[1:]}


def _cpu_seconds() -> float:
    ticks = sum(int(fields[11]) + int(fields[12]) for fields in _descendants().values())
    return ticks / os.sysconf("SC_CLK_TCK")


def settle() -> None:
    """Waits until the pools are full and rehearsed, so that no side pays for the other's."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while time.monotonic() < deadline:
        before = _cpu_seconds()
        time.sleep(_QUIET_SECONDS)
        if abs(_cpu_seconds() - before) < _QUIET_SHARE * _QUIET_SECONDS:
            return
    raise BenchError("the server did not come to rest")


def _runner(client: Client, path: str, job: Job, **fields: object) -> Callable[[], int]:
    """A call runs the job, and gives the milliseconds of CPU that its result reports."""
    inputs = [client.upload(file) for file in job.inputs]
    body = {"code": job.cell, "input_files": inputs, "timeout_seconds": 600, **fields}
    encoded = json.dumps(body).encode()

    def run() -> int:
        result = client.post(path, encoded)
        job.check("Fumehood", result["value"] if result["status"] == "success" else result)
        return int(result["usage"]["cpu_ms"])

    return run


def _timed(run: Callable[[], int]) -> Sample:
    started = time.perf_counter()
    cpu_ms = run()
    return Sample((time.perf_counter() - started) * 1000, cpu_ms)


@contextmanager
def _session(client: Client, profile: str) -> Iterator[str]:
    created = client.post("/v1/sessions", json.dumps({"profile": profile}).encode())
    path = f"/v1/sessions/{created['id']}"
    try:
        yield f"{path}/runs"
    finally:
        client.request("DELETE", path)


def fresh_runs(server: Server, job: Job, rounds: int, *, from_pool: bool) -> Sides:
    """The sides take turns. A first round starts their pools or fork servers, and is left out."""
    samples: Sides = {profile: [] for profile in _PROFILES}
    for turn in range(1 + rounds):
        if from_pool:
            settle()
        for profile in _PROFILES:
            if turn or from_pool or profile == _PROFILES[0]:
                with closing(server.connect()) as client:
                    samples[profile] += [_timed(_runner(client, "/v1/runs", job, profile=profile))]
    return {profile: taken[-rounds:] for profile, taken in samples.items()}


def session_cells(server: Server, cells: Sequence[Job]) -> dict[str, Sides]:
    figures: dict[str, Sides] = {job.name: {} for job in cells}
    with closing(server.connect()) as client, ExitStack() as stack:
        paths = {name: stack.enter_context(_session(client, name)) for name in _PROFILES}
        for job, (profile, path) in product(cells, paths.items()):
            run, samples = _runner(client, path, job), []
            for _ in range(1 + _CELLS):
                samples.append(_timed(run))
                time.sleep(_STANDBY_SECONDS)
            figures[job.name][profile] = samples[1:]
    return figures


def throughput(server: Server, job: Job, profile: str, seconds: float) -> float:
    clients = [server.connect() for _ in range(_CLIENTS)]
    try:
        workers = [_runner(client, "/v1/runs", job, profile=profile) for client in clients]
        return calls_per_second(workers, 1, seconds)
    finally:
        for client in clients:
            client.close()


def _private_mib() -> float:
    """Anonymous and shared memory of all beneath this process, with each page counted once."""
    kib = 0
    for pid in _descendants():
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        kib += sum(int(it.split()[1]) for it in lines if it.startswith(("Pss_Anon", "Pss_Shmem")))
    return kib / 1024


def session_mib(server: Server, job: Job, profile: str) -> float:
    """What one more session holds after the job."""
    with closing(server.connect()) as client:
        sizes = []
        with _session(client, profile) as first, _session(client, profile) as second:
            for path in (first, second):
                _runner(client, path, job)()
                settle()
                sizes.append(_private_mib())
    return sizes[1] - sizes[0]


def _row(name: str, sides: Sides) -> list[str]:
    usual, other = (Latency.of([it.wall_ms for it in sides[profile]]) for profile in _PROFILES)
    cpu = (number(statistics.median(it.cpu_ms for it in sides[profile])) for profile in _PROFILES)
    cost = f"{other.median_ms / usual.median_ms:.1f}×"
    return [name, latency_cell(usual), latency_cell(other), cost, " and ".join(cpu)]


def benchmark(binary: Path, is_quick: bool) -> str:
    rounds = _QUICK_ROUNDS if is_quick else _FULL_ROUNDS
    template = Template.build(binary)
    os.environ.update(_SETTINGS)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        known = jobs.create(Path(folder))
        trivial, pandas = known["trivial"], known["pandas"]
        with serve(binary, template) as server:
            for job in (trivial, pandas):
                sides = fresh_runs(server, job, rounds, from_pool=True)
                rows.append(_row(f"Ready sandbox: {job.name}", sides))
            rates = [throughput(server, trivial, profile, 2 * rounds) for profile in _PROFILES]
        os.environ["FUMEHOOD_SANDBOX__POOL_SIZE"] = "0"
        with serve(binary, template) as server:
            for job in known.values():
                sides = fresh_runs(server, job, rounds, from_pool=False)
                rows.append(_row(f"Empty pool: {job.name}", sides))
            for name, sides in session_cells(server, [trivial, pandas, *_WORK]).items():
                rows.append(_row(f"Session cell: {name}", sides))
            sizes = [session_mib(server, pandas, profile) for profile in _PROFILES]

    rows += [
        ["Trivial runs a second", *map(number, rates), f"{rates[0] / rates[1]:.1f}×", ""],
        ["MiB for a session with pandas", *map(number, sizes), f"{sizes[1] / sizes[0]:.1f}×", ""],
    ]
    return (
        "Latency in milliseconds: median / p99 (samples). CPU is each side's median `cpu_ms`.\n\n"
        f"{table(['Job', 'Default', 'gVisor', 'Cost', 'CPU'], rows)}\n\n"
        f"Measured on {machine.describe(template)}."
    )


if __name__ == "__main__":
    print_report("gvisor", __doc__, benchmark)
