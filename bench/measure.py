"""Latency and throughput of anything that can be called."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass


@dataclass(frozen=True)
class Latency:
    median_ms: float
    p99_ms: float
    samples: int

    @classmethod
    def of(cls, milliseconds: Sequence[float]) -> "Latency":
        """p99 is by nearest rank, so it is the maximum of fewer than 100 samples."""
        ordered = sorted(milliseconds)
        p99 = ordered[math.ceil(0.99 * len(ordered)) - 1]
        return cls(statistics.median(ordered), p99, len(ordered))


def time_calls(run: Callable[[], None], count: int, pause_seconds: float = 0) -> list[float]:
    """Milliseconds for each call. The pause that follows a call is not counted."""
    milliseconds = []
    for _ in range(count):
        started = time.perf_counter()
        run()
        milliseconds.append((time.perf_counter() - started) * 1000)
        if pause_seconds:
            time.sleep(pause_seconds)
    return milliseconds


def calls_per_second(
    workers: Sequence[Callable[[], object]], lead_in_seconds: float, seconds: float
) -> float:
    """The sustained rate with every worker calling in a loop.

    The lead-in is not counted: it uses up whatever was prepared beforehand. Each worker is timed
    over whole calls, and keeps calling until all have been timed, so none has an easier end.
    """
    start = time.perf_counter() + lead_in_seconds
    finished: list[None] = []

    def work(run: Callable[[], object]) -> float:
        try:
            run()
            while (first := time.perf_counter()) < start:
                run()
            calls = 0
            while (elapsed := time.perf_counter() - first) < seconds:
                run()
                calls += 1
        finally:
            finished.append(None)
        while len(finished) < len(workers):
            run()
        return calls / elapsed

    with ThreadPoolExecutor(len(workers)) as pool:
        return sum(pool.map(work, workers))
