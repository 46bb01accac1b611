"""Measures what syncing costs: the default settings beside `storage.fsync = false`.

python -m bench.durability --binary target/release/fumehood

The data folders are in TMPDIR, which must be on the disk in question.
"""

import itertools
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median

from . import machine
from .client import Client
from .command import print_report
from .errors import BenchError
from .measure import Latency, calls_per_second, time_calls
from .report import latency_cell, table
from .server import serve
from .template import Template

_SIDES = ("", "storage.fsync = false")
_FULL_ROUNDS, _QUICK_ROUNDS = 10, 2
_CALLS_PER_ROUND = 20
# Lets the pool refill, so that no run waits for a sandbox.
_PAUSE_SECONDS = 0.03
_CLIENTS = 16

Call = Callable[[], None]


def operations(client: Client, folder: Path) -> dict[str, Call]:
    def create_session() -> str:
        created = client.post("/v1/sessions", b'{"profile": "agent"}')
        return f"/v1/sessions/{created['id']}"

    def run(code: str, path: str = "/v1/runs") -> None:
        result = client.post(path, json.dumps({"code": code}).encode())
        if result["status"] != "success":
            raise BenchError(f"a run ended in {result['status']}: {result['error']}")

    def change(method: str, path: str, body: bytes = b"") -> None:
        status, reply = client.request(method, path, body, "application/octet-stream")
        if status >= 300:
            raise BenchError(f"{method} {path} answered {status}: {reply[:500]!r}")

    def upload(name: str) -> None:
        client.upload(folder / name)

    session = create_session()
    return {
        "Trivial run": lambda: run("x = 1 + 1"),
        "Trivial run in a session": lambda: run("x = 1 + 1", f"{session}/runs"),
        "Run that returns a file": lambda: run("open('output/a.txt', 'w').write('a' * 4096)"),
        "Upload of 4 KiB": lambda: upload("small"),
        "Upload of 8 MiB": lambda: upload("large"),
        "Workspace write of 4 KiB": lambda: change(
            "PUT", f"{session}/workspace/content?path=a", bytes(4096)
        ),
        "Session created and deleted": lambda: change("DELETE", create_session()),
    }


def compare(sides: list[Call], rounds: int) -> list[Latency]:
    """The sides take turns, so that a change in the machine's load falls on both."""
    samples: list[list[float]] = [[] for _ in sides]
    for _, (call, own) in itertools.product(range(rounds), zip(sides, samples, strict=True)):
        own += time_calls(call, 1 + _CALLS_PER_ROUND, _PAUSE_SECONDS)[1:]
    return [Latency.of(own) for own in samples]


def one_sync(folder: Path) -> Latency:
    """What this disk takes to append 4 KiB and sync it, on which every ratio depends."""
    with (folder / "probe").open("wb", buffering=0) as file:

        def append() -> None:
            file.write(bytes(4096))
            os.fsync(file.fileno())

        return Latency.of(time_calls(append, 100))


def benchmark(binary: Path, is_quick: bool) -> str:
    rounds = _QUICK_ROUNDS if is_quick else _FULL_ROUNDS
    template = Template.build(binary)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "small").write_bytes(os.urandom(4096))
        (folder / "large").write_bytes(os.urandom(8 * 2**20))
        servers = [stack.enter_context(serve(binary, template, side)) for side in _SIDES]
        synced, unsynced = (
            operations(stack.enter_context(closing(server.connect())), folder) for server in servers
        )
        rows = []
        for name in synced:
            on, off = compare([synced[name], unsynced[name]], rounds)
            ratio = on.median_ms / off.median_ms
            rows.append([name, latency_cell(on), latency_cell(off), f"{ratio:.2f}×"])

        rates: list[list[float]] = [[], []]
        for _, (server, own) in itertools.product(range(rounds), zip(servers, rates, strict=True)):
            with ExitStack() as connections:
                clients = [
                    connections.enter_context(closing(server.connect())) for _ in range(_CLIENTS)
                ]
                uploads = [partial(client.upload, folder / "small") for client in clients]
                own.append(calls_per_second(uploads, 0.2, 1))
        fast, faster = map(median, rates)
        name = f"Uploads of 4 KiB a second, {_CLIENTS} clients"
        rows.append([name, f"{fast:.0f}", f"{faster:.0f}", f"{fast / faster:.2f}×"])
        disk = one_sync(folder)

    return (
        "Latency in milliseconds: median / p99 (samples).\n\n"
        f"{table(['Operation', 'Default', '`storage.fsync = false`', 'Ratio'], rows)}\n\n"
        f"Measured on {machine.describe(template)}. "
        f"The disk syncs 4 KiB in {disk.median_ms:.2f} ms."
    )


if __name__ == "__main__":
    print_report("durability", __doc__, benchmark)
