"""Measures what each adapter adds to the native call that does the same.

python -m bench.adapters --binary target/release/fumehood
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from . import adapter_e2b, adapter_opensandbox, adapter_workflow, machine
from .errors import BenchError
from .measure import Latency, time_calls
from .report import latency_cell, table
from .server import serve
from .template import Template

_ADAPTERS = (adapter_workflow, adapter_e2b, adapter_opensandbox)
_MOST_ADDED = 0.2
_WARM_UP_CALLS = 5
# Long enough for the pool to refill, and for a session's standby to be forked.
_PAUSE_SECONDS = 0.04


def compare(name: str, sides: tuple[Callable[[], None], ...], count: int) -> list[str]:
    """The two take turns call by call, so that a busy spell on the machine falls on both."""
    samples: list[list[float]] = [[] for _ in sides]
    for _ in range(_WARM_UP_CALLS + count):
        for call, milliseconds in zip(sides, samples, strict=True):
            milliseconds += time_calls(call, 1, _PAUSE_SECONDS)
    adapted, native = (Latency.of(milliseconds[_WARM_UP_CALLS:]) for milliseconds in samples)
    added = adapted.median_ms / native.median_ms - 1
    target = f"{_MOST_ADDED:.0%} ({'met' if added <= _MOST_ADDED else 'missed'})"
    return [name, latency_cell(adapted), latency_cell(native), f"{added:+.0%}", target]


def benchmark(binary: Path, count: int) -> None:
    template, rows = Template.build(binary), []
    with serve(binary, template) as server:
        for adapter in _ADAPTERS:
            with adapter.calls(server) as pairs:
                rows += [compare(name, sides, count) for name, sides in pairs.items()]
    print("Latency in milliseconds: median / p99 (samples).\n")
    print(table(["Call", "Adapter", "Native", "Added", "At most"], rows))
    print(f"\nMeasured on {machine.describe(template)}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.adapters", description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/fumehood"))
    parser.add_argument("--count", type=int, default=100, help="calls of each kind")
    arguments = parser.parse_args()
    try:
        benchmark(arguments.binary, arguments.count)
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
