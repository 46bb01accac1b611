"""Measures what `isolation = "gvisor"` costs, beside the default isolation in the same server.

python -m bench.gvisor --binary target/release/fumehood
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from . import jobs, machine
from .client import Client
from .errors import BenchError
from .jobs import Job
from .measure import Latency, calls_per_second, time_calls
from .report import latency_cell, number, table
from .server import Server, serve
from .template import Template

_PROFILES = {"namespaces": "standard", "gvisor": "gvisor"}
_SETTINGS = {
    "FUMEHOOD_PROFILES__GVISOR__EXTENDS": "standard",
    "FUMEHOOD_PROFILES__GVISOR__ISOLATION": "gvisor",
    "FUMEHOOD_SANDBOX__POOL_SIZE": "1",
}
_FULL_ROUNDS, _QUICK_ROUNDS = 10, 2
_CELLS_PER_ROUND = 10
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

Figures = dict[str, dict[str, Latency]]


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


def _runner(client: Client, path: str, job: Job, **fields: object) -> Callable[[], None]:
    inputs = [client.upload(file) for file in job.inputs]
    body = json.dumps({"code": job.cell, "input_files": inputs, **fields}).encode()

    def run() -> None:
        result = client.post(path, body)
        job.check("Fumehood", result["value"] if result["status"] == "success" else result)

    return run


@contextmanager
def _session(client: Client, profile: str) -> Iterator[str]:
    created = client.post("/v1/sessions", json.dumps({"profile": profile}).encode())
    path = f"/v1/sessions/{created['id']}"
    try:
        yield f"{path}/runs"
    finally:
        client.request("DELETE", path)


def fresh_runs(
    server: Server, job: Job, rounds: int, before: Callable[[], None]
) -> dict[str, Latency]:
    """The sides take turns. The first round starts their pools, and does not count."""
    samples: dict[str, list[float]] = {side: [] for side in _PROFILES}
    for _ in range(1 + rounds):
        before()
        for side, profile in _PROFILES.items():
            with closing(server.connect()) as client:
                samples[side] += time_calls(_runner(client, "/v1/runs", job, profile=profile), 1)
    return {side: Latency.of(milliseconds[1:]) for side, milliseconds in samples.items()}


def session_cells(server: Server, job: Job, rounds: int) -> dict[str, Latency]:
    samples: dict[str, list[float]] = {side: [] for side in _PROFILES}
    with (
        closing(server.connect()) as client,
        _session(client, _PROFILES["namespaces"]) as first,
        _session(client, _PROFILES["gvisor"]) as second,
    ):
        for _ in range(rounds):
            for side, path in zip(_PROFILES, (first, second), strict=True):
                run = _runner(client, path, job)
                run()
                # The pause lets the standby be forked, as it would while a model writes.
                samples[side] += time_calls(run, _CELLS_PER_ROUND, pause_seconds=0.1)
    return {side: Latency.of(milliseconds) for side, milliseconds in samples.items()}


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


def benchmark(binary: Path, rounds: int) -> str:
    template = Template.build(binary)
    os.environ.update(_SETTINGS)
    figures: Figures = {}
    with tempfile.TemporaryDirectory() as folder:
        known = jobs.create(Path(folder))
        with serve(binary, template) as server:
            for job in known.values():
                figures[f"Ready sandbox, {job.name}"] = fresh_runs(server, job, rounds, settle)
            rate = partial(throughput, server, known["trivial"], seconds=rounds)
            rates = [rate(profile) for profile in _PROFILES.values()]
        os.environ["FUMEHOOD_SANDBOX__POOL_SIZE"] = "0"
        with serve(binary, template) as server:
            for job in known.values():
                figures[f"Empty pool, {job.name}"] = fresh_runs(server, job, rounds, lambda: None)
            for job in (known["trivial"], known["pandas"], *_WORK):
                figures[f"Session cell, {job.name}"] = session_cells(server, job, min(rounds, 3))
            sizes = [session_mib(server, known["pandas"], name) for name in _PROFILES.values()]

    rows = [
        [
            name,
            latency_cell(usual),
            latency_cell(other),
            f"{other.median_ms / usual.median_ms:.1f}×",
        ]
        for name, (usual, other) in ((name, sides.values()) for name, sides in figures.items())
    ]
    rows += [
        ["Trivial runs a second", *map(number, rates), f"{rates[0] / rates[1]:.1f}×"],
        ["MiB for a session with pandas", *map(number, sizes), f"{sizes[1] / sizes[0]:.1f}×"],
    ]
    return (
        "Latency in milliseconds: median / p99 (samples).\n\n"
        f"{table(['Job', 'Default', 'gVisor', 'Cost'], rows)}\n\n"
        f"Measured on {machine.describe(template)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gvisor", description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/fumehood"))
    parser.add_argument("--quick", action="store_true", help="rough figures from small counts")
    arguments = parser.parse_args()
    try:
        print(benchmark(arguments.binary, _QUICK_ROUNDS if arguments.quick else _FULL_ROUNDS))
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
