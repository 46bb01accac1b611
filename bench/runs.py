"""Measures a fresh sandbox for each job, beside bubblewrap and a warm process.

python -m bench.runs --binary target/release/fumehood
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from . import jobs, machine, report, runners
from .errors import BenchError
from .measure import Latency, calls_per_second, time_calls
from .report import Latencies, Throughputs
from .runners import Run
from .server import serve
from .template import Template

Runner = Callable[[], AbstractContextManager[Run]]

# After each paced request, so that the pool has replaced its sandbox before the next.
_PAUSE_SECONDS = {"trivial": 0.03, "pandas": 0.12, "chart": 0.4}
# Lets a pool that a burst has emptied fill again.
_SETTLE_SECONDS = 1.5
_SAMPLES_PER_ROUND = 20
# A cold import takes about a second, and varies little.
_SLOW_SAMPLES_PER_ROUND = 4


@dataclass(frozen=True)
class Effort:
    latency_rounds: int
    throughput_rounds: int
    lead_in_seconds: float
    throughput_seconds: float


_FULL = Effort(latency_rounds=10, throughput_rounds=3, lead_in_seconds=2, throughput_seconds=10)
_QUICK = Effort(latency_rounds=1, throughput_rounds=1, lead_in_seconds=1, throughput_seconds=3)


def measure_latency(name: str, fresh: Runner, cold: Runner, warm: Runner, rounds: int) -> Latencies:
    """The runners take turns, so that a change in the machine's load falls on all of them."""
    pause = _PAUSE_SECONDS[name]
    cold_samples = _SAMPLES_PER_ROUND if name == "trivial" else _SLOW_SAMPLES_PER_ROUND
    paced, burst, baseline, limit = [], [], [], []
    with fresh() as run_fresh, cold() as run_cold, warm() as run_warm:
        for run in (run_fresh, run_cold, run_warm):
            time_calls(run, 3)
        for _ in range(rounds):
            time.sleep(_SETTLE_SECONDS)
            paced += time_calls(run_fresh, _SAMPLES_PER_ROUND, pause)
            baseline += time_calls(run_cold, cold_samples, pause)
            limit += time_calls(run_warm, _SAMPLES_PER_ROUND)
            time_calls(run_fresh, _SAMPLES_PER_ROUND)  # Uses up the sandboxes that were waiting.
            burst += time_calls(run_fresh, _SAMPLES_PER_ROUND)
    return Latencies(
        Latency.of(paced), Latency.of(burst), Latency.of(baseline), Latency.of(limit), pause
    )


def measure_throughput(fresh: Runner, cold: Runner, effort: Effort) -> Throughputs:
    # Two clients a core keep every core busy while a reply is on its way.
    clients = 2 * machine.cores()

    def rate(runner: Runner) -> float:
        time.sleep(_SETTLE_SECONDS)
        with ExitStack() as stack:
            workers = [stack.enter_context(runner()) for _ in range(clients)]
            return calls_per_second(workers, effort.lead_in_seconds, effort.throughput_seconds)

    rounds = [(rate(fresh), rate(cold)) for _ in range(effort.throughput_rounds)]
    fumehood, bubblewrap = map(statistics.mean, zip(*rounds, strict=True))
    return Throughputs(fumehood, bubblewrap, clients, effort.throughput_seconds * len(rounds))


def benchmark(binary: Path, names: list[str], effort: Effort, as_json: bool) -> None:
    template = Template.build(binary)
    latencies: dict[str, Latencies] = {}
    throughputs: dict[str, Throughputs] = {}
    with tempfile.TemporaryDirectory() as folder, serve(binary, template) as server:
        known = jobs.create(Path(folder))
        with closing(server.connect()) as client:
            inputs = {path for job in known.values() for path in job.inputs}
            uploads = {path: client.upload(path) for path in inputs}
        for name in names:
            print(f"Measuring {name}", file=sys.stderr)
            job = known[name]
            fresh = partial(runners.fresh_sandbox, server, job, [uploads[p] for p in job.inputs])
            cold = partial(runners.cold_bubblewrap, template, job)
            warm = partial(runners.warm_process, template, job)
            latencies[name] = measure_latency(name, fresh, cold, warm, effort.latency_rounds)
            if name in report.THROUGHPUT_TARGETS:
                throughputs[name] = measure_throughput(fresh, cold, effort)

    if as_json:
        figures = {
            "machine": machine.describe(template),
            "latency": {name: asdict(job) for name, job in latencies.items()},
            "throughput": {name: asdict(job) for name, job in throughputs.items()},
        }
        print(json.dumps(figures, indent=2))
        return
    print(report.latency_table(latencies), end="\n\n")
    if throughputs:
        print(report.throughput_table(throughputs), end="\n\n")
    print(f"Measured on {machine.describe(template)}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.runs", description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/fumehood"))
    parser.add_argument("--jobs", nargs="+", choices=jobs.NAMES, default=list(jobs.NAMES))
    parser.add_argument("--quick", action="store_true", help="a rough figure in about a minute")
    parser.add_argument("--json", action="store_true", help="print JSON in place of Markdown")
    arguments = parser.parse_args()
    effort = _QUICK if arguments.quick else _FULL
    try:
        benchmark(arguments.binary, arguments.jobs, effort, arguments.json)
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
