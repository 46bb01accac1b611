"""Times `fumehood inspect` beside pandas.read_csv, and measures its memory on a large CSV."""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from . import machine
from .errors import BenchError
from .template import Template, cache_dir

_HEADER = b"order,date,region,product,units,price,discount,paid,comment\n"
_TYPES = ["integer", "date", "string", "string", "integer", "number", "number", "boolean", "string"]
_BLOCK_ROWS = 100_000
_FEW_ROWS = 100
_MEMORY_TARGET_MB = 200
_POLL_SECONDS = 0.02
_READ_CSV = """
import sys, time
import pandas
if len(sys.argv) > 2:
    pandas.set_option("mode.max_threads", int(sys.argv[2]))
start = time.perf_counter()
table = pandas.read_csv(sys.argv[1])
print(time.perf_counter() - start, len(table))
"""


@dataclass(frozen=True)
class Table:
    path: Path
    rows: int


def _write_table(path: Path, megabytes: int) -> Table:
    """A seeded block of orders, repeated to the size."""
    chance = random.Random(7)
    regions = ["EMEA", "Americas", "华东", "华北", "Oceania"]
    comments = ["", "", "", "gift", '"late, then returned"', "called twice"]
    block = "".join(
        f"{1_000_000 + order},2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02},"
        f"{chance.choice(regions)},SKU-{chance.randrange(5000)},{chance.randint(1, 500)},"
        f"{chance.uniform(1, 2000):.2f},{chance.random():.4f},{chance.random() < 0.9},"
        f"{chance.choice(comments)}\n"
        for order in range(_BLOCK_ROWS)
    ).encode()
    blocks = -(-megabytes * 10**6 // len(block))
    with path.open("wb") as file:
        file.write(_HEADER)
        for _ in range(blocks):
            file.write(block)
    return Table(path, blocks * _BLOCK_ROWS)


def _note_peaks(pid: int, peaks: dict[int, int]) -> None:
    """The highest resident size, in KiB, of a process and of each below it."""
    with suppress(FileNotFoundError, ProcessLookupError):
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peaks[pid] = int(peak[1])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                _note_peaks(int(child), peaks)


def _inspect(binary: Path, table: Table, *flags: str, peaks: dict[int, int] | None = None) -> float:
    """Seconds for the whole command, with the start of its jail."""
    home = table.path.parent
    variables = os.environ | {
        "FUMEHOOD_CACHE_DIR": str(cache_dir()),
        "FUMEHOOD_DATA_DIR": str(home / "data"),
    }
    command = [str(binary.resolve()), "inspect", str(table.path), "--json", *flags]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=home, env=variables, stdout=subprocess.PIPE) as process:
        while peaks is not None and process.poll() is None:
            _note_peaks(process.pid, peaks)
            time.sleep(_POLL_SECONDS)
        output, _ = process.communicate()
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise BenchError("fumehood inspect failed")
    report = json.loads(output)
    found = (report["rows"], [column["type"] for column in report["columns"]])
    if found != (table.rows, _TYPES):
        raise BenchError(f"fumehood inspect found {found}")
    return seconds


def _read_csv(template: Template, table: Table, *threads: str) -> float:
    """Seconds for the call alone, without starting Python or importing pandas."""
    command = [str(template.python), "-c", _READ_CSV, str(table.path), *threads]
    seconds, rows = subprocess.check_output(command).split()
    if int(rows) != table.rows:
        raise BenchError(f"pandas found {int(rows)} rows")
    return float(seconds)


def _compare_speed(binary: Path, template: Template, table: Table, repeats: int) -> bool:
    few = Table(table.path.with_name("few.csv"), _FEW_ROWS)
    with table.path.open("rb") as file:
        few.path.write_bytes(b"".join(islice(file, few.rows + 1)))
    contenders: dict[str, Callable[[], float]] = {
        "`pandas.read_csv`, the call alone": lambda: _read_csv(template, table),
        "`fumehood inspect`": lambda: _inspect(binary, table),
        "`pandas.read_csv` on one thread": lambda: _read_csv(template, table, "1"),
        "`fumehood inspect --clean`": lambda: _inspect(binary, table, "--clean", "clean.parquet"),
        f"`fumehood inspect` of {few.rows} rows: its start and end": lambda: _inspect(binary, few),
    }
    # In turns, so that a busy moment costs each alike. The first turn warms the caches.
    turns = [[measure() for measure in contenders.values()] for _ in range(repeats + 1)][1:]
    medians: list[float] = [statistics.median(times) for times in zip(*turns, strict=True)]
    print(f"| {_title(table)} | Median of {repeats} | Against pandas |\n|---|---|---|")
    for name, median in zip(contenders, medians, strict=True):
        print(f"| {name} | {median:.2f} s | {median / medians[0]:.2f} |")
    return medians[1] <= medians[0]


def _measure_memory(binary: Path, table: Table) -> bool:
    print(f"\n| {_title(table)} | Time | Sum of every process's peak |\n|---|---|---|")
    totals = []
    for flags in ([], ["--clean", "clean.parquet"]):
        peaks: dict[int, int] = {}
        seconds = _inspect(binary, table, *flags, peaks=peaks)
        if len(peaks) < 2:
            raise BenchError("this kernel does not list a process's children in /proc")
        totals.append(sum(peaks.values()) * 1024 / 10**6)
        name = " ".join(["fumehood inspect", *flags[:1]])
        print(f"| `{name}` | {seconds:.1f} s | {totals[-1]:.0f} MB in {len(peaks)} processes |")
    return max(totals) < _MEMORY_TARGET_MB


def _title(table: Table) -> str:
    return f"{table.path.stat().st_size / 10**6:,.0f} MB, {table.rows:,} rows"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.inspection", description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, default=Path("target/release/fumehood"))
    add("--speed-mb", type=int, default=100, help="the size of the file that is timed")
    add("--memory-mb", type=int, default=1000, help="the size of the file for peak memory")
    add("--repeats", type=int, default=5)
    options = parser.parse_args()
    try:
        template = Template.build(options.binary)
        print(machine.describe(template), end="\n\n")
        with tempfile.TemporaryDirectory(prefix="fumehood-bench-") as home:
            path = Path(home, "orders.csv")
            table = _write_table(path, options.speed_mb)
            is_fast = _compare_speed(options.binary, template, table, options.repeats)
            is_small = _measure_memory(options.binary, _write_table(path, options.memory_mb))
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")
    if not (is_fast and is_small):
        sys.exit(f"Inspection must match pandas' speed, within {_MEMORY_TARGET_MB} MB.")


if __name__ == "__main__":
    main()
