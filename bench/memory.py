"""What one more interpreter costs the machine, the kernel's side included.

The figure is a difference in /proc/meminfo, so the machine must be otherwise idle.
"""

import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .errors import BenchError
from .interpreters import Interpreter, Side
from .jobs import Job

# The page cache is left out: both sides share the libraries' pages, and it moves by itself.
# Where kernel stacks come from vmalloc they count twice, on both sides.
_FIELDS = ("AnonPages", "Shmem", "PageTables", "Slab", "KernelStack", "Percpu", "VmallocUsed")
_RESERVE_MIB = 4096
_SETTLE_SECONDS = 1.0
_SETTLE_ATTEMPTS = 4
_STEADY_MIB = 2


@dataclass(frozen=True)
class Memory:
    count: int
    mib_each: float
    mib_each_by_field: dict[str, float]


def measure(side: Side, job: Job, trial: int, count: int) -> Memory:
    """Holds `count` interpreters that have run the pandas job, after `trial` that do not count.

    The trial proves the path, and pays for whatever is set up once. Its interpreters stay until
    the end, since memory that is being freed would be taken off the figure.
    """
    with ExitStack() as stack:
        tried = _add(stack, side, job, range(trial))
        _require_room(tried.mib_each * count, f"{count} more of {side.name}")
        return _add(stack, side, job, range(trial, trial + count))


def _add(stack: ExitStack, side: Side, job: Job, numbers: range) -> Memory:
    before = settled()
    held: dict[int, Interpreter] = {}
    for number in numbers:
        _require_room(0, f"number {number + 1} of {side.name}")
        held[number] = stack.enter_context(side.start())
        cell = f"{job.statements}table.loc[0, 'units'] = {-number}\n{job.expression}"
        job.check(side.name, held[number].run(cell))
    after = settled()
    for number, interpreter in held.items():
        _require_room(0, f"a second run in {side.name}")
        answer = interpreter.run(f"[int(table.loc[0, 'units']), {job.expression}]")
        if answer != [-number, job.answer]:
            raise BenchError(f"number {number + 1} of {side.name} lost its DataFrame: {answer!r}")
    each = {field: (after[field] - before[field]) / len(held) for field in _FIELDS}
    return Memory(len(held), sum(each.values()), each)


def _meminfo_mib() -> dict[str, float]:
    lines = map(str.split, Path("/proc/meminfo").read_text().splitlines())
    return {words[0].removesuffix(":"): int(words[1]) / 1024 for words in lines}


def settled() -> dict[str, float]:
    """Waits for standbys to be forked, pools to fill and freed memory to be returned."""
    reading = _meminfo_mib()
    for _ in range(_SETTLE_ATTEMPTS):
        time.sleep(_SETTLE_SECONDS)
        previous, reading = reading, _meminfo_mib()
        if abs(sum(reading[field] - previous[field] for field in _FIELDS)) < _STEADY_MIB:
            return reading
    print("warning: something else is changing memory, so the figure is unsure", file=sys.stderr)
    return reading


def _require_room(needed_mib: float, purpose: str) -> None:
    available = _meminfo_mib()["MemAvailable"]
    if available - needed_mib < _RESERVE_MIB:
        raise BenchError(
            f"{available:,.0f} MiB is available, and {purpose} would leave less than "
            f"{_RESERVE_MIB:,} MiB: free some memory, or use --quick"
        )
