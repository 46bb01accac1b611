"""The figures of `bench.runs`, and their Markdown tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from .measure import Latency

# How many times better than bubblewrap Fumehood means to be.
LATENCY_TARGETS = {"trivial": 5, "pandas": 25, "chart": 10}
THROUGHPUT_TARGETS = {"trivial": 2, "pandas": 15}


@dataclass(frozen=True)
class Latencies:
    fumehood: Latency
    fumehood_back_to_back: Latency
    bubblewrap: Latency
    warm_process: Latency
    pause_seconds: float


@dataclass(frozen=True)
class Throughputs:
    fumehood_per_second: float
    bubblewrap_per_second: float
    clients: int
    seconds: float


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def latency_cell(latency: Latency) -> str:
    return f"{number(latency.median_ms)} / {number(latency.p99_ms)} ({latency.samples})"


def latency_table(jobs: dict[str, Latencies]) -> str:
    rows = [
        [
            name,
            *map(
                latency_cell,
                (job.fumehood, job.fumehood_back_to_back, job.bubblewrap, job.warm_process),
            ),
            *against(job.bubblewrap.median_ms / job.fumehood.median_ms, LATENCY_TARGETS[name]),
        ]
        for name, job in jobs.items()
    ]
    header = ["Job", "Fumehood", "Back to back", "bubblewrap", "Warm process", "Ratio", "Target"]
    return f"Latency in milliseconds: median / p99 (samples).\n\n{table(header, rows)}"


def throughput_table(jobs: dict[str, Throughputs]) -> str:
    rows = [
        [
            name,
            job.clients,
            number(job.fumehood_per_second),
            number(job.bubblewrap_per_second),
            *against(job.fumehood_per_second / job.bubblewrap_per_second, THROUGHPUT_TARGETS[name]),
        ]
        for name, job in jobs.items()
    ]
    header = ["Job", "Clients", "Fumehood", "bubblewrap", "Ratio", "Target"]
    return f"Sustained sandboxes a second.\n\n{table(header, rows)}"


def against(ratio: float, target: int) -> tuple[str, str]:
    return f"{ratio:.1f}×", f"{target}× ({'met' if ratio >= target else 'missed'})"
