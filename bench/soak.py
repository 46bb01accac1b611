"""Makes many mixed runs, and fails on a 5xx, a wrong or misdelivered result, or a leak.

python -m bench.soak --binary target/release/fumehood
"""

import argparse
import itertools
import os
import queue
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from . import machine, soak_jobs, soak_usage
from .errors import BenchError
from .server import Server, serve
from .soak_caller import SERVER_ERROR, WRONG_CALLER, WRONG_RESULT, Caller, Identity, Tally
from .soak_usage import ALLOWANCES, Sample
from .template import Template

_ROUNDS = 10
_TENANTS = ("north", "south", "east")
_USERS = ("ada", "bob")
_RETENTION_SECONDS = 15
# The server sweeps at least every 10 s.
_REST_SECONDS = _RETENTION_SECONDS + 12
_FAULTS_SHOWN = 20

_SETTINGS = (
    'log.level = "warn"\n'
    + "".join(
        f"retention.{kind}_hours = {_RETENTION_SECONDS / 3600}\n"
        for kind in ("upload", "artifact", "log", "code", "audit")
    )
    + soak_jobs.LIMITS
)


def create_callers(binary: Path, server: Server) -> list[Caller]:
    """Each has a key of its own. Its strangers share either its tenant or its user's name."""

    def identity(tenant: str, user: str) -> Identity:
        command = [str(binary.resolve()), "key", "create", "--tenant", tenant]
        variables = os.environ | {"FUMEHOOD_DATA_DIR": str(server.data_dir)}
        made = subprocess.run(
            command, cwd=server.data_dir, env=variables, capture_output=True, text=True
        )
        if made.returncode != 0:
            raise BenchError(f"a key could not be created: {made.stderr}")
        return Identity(made.stdout.strip(), tenant, user)

    everyone = list(itertools.starmap(identity, itertools.product(_TENANTS, _USERS)))
    return [
        Caller(
            server.port,
            own,
            [
                other
                for other in everyone
                if (other.tenant == own.tenant) != (other.user == own.user)
            ],
        )
        for own in everyone
    ]


def run_round(callers: Sequence[Caller], runs: Iterable[tuple[str, bool]]) -> None:
    waiting: queue.SimpleQueue[tuple[str, bool]] = queue.SimpleQueue()
    for run in runs:
        waiting.put(run)

    def work(caller: Caller) -> None:
        with suppress(queue.Empty):
            while True:
                caller.run(*waiting.get_nowait())
        caller.rest()

    with ThreadPoolExecutor(len(callers)) as pool:
        try:
            list(pool.map(work, callers))
        finally:
            # So that an interrupt does not wait for the rest of the round.
            with suppress(queue.Empty):
                while True:
                    waiting.get_nowait()


def soak(binary: Path, total: int) -> bool:
    """Prints the report, and returns whether it passed."""
    template = Template.build(binary)
    mix, samples, done, busy_seconds = soak_jobs.mix(), [], 0, 0.0
    with serve(binary, template, _SETTINGS) as server:
        callers = create_callers(binary, server)
        _print_row(["Runs", *ALLOWANCES])
        _print_row(["---"] * (len(ALLOWANCES) + 1))
        for number in range(1, _ROUNDS + 1):
            started, count = time.monotonic(), total * number // _ROUNDS - done
            known = [len(caller.tally.faults) for caller in callers]
            run_round(callers, itertools.islice(mix, count))
            done, busy_seconds = done + count, busy_seconds + time.monotonic() - started
            for caller, start in zip(callers, known, strict=True):
                for category, description in caller.tally.faults[start:_FAULTS_SHOWN]:
                    print(f"{category}: {description}", file=sys.stderr)
            time.sleep(_REST_SECONDS)
            try:
                samples.append(soak_usage.sample(server))
            except OSError as error:
                log = server.log.read_text()[-2000:]
                raise BenchError(f"the server cannot be measured ({error}):\n{log}") from error
            _print_row([f"{done:,}", *(_figure(samples[-1][name]) for name in ALLOWANCES)])
        complaints = [line for line in server.log.read_text().splitlines() if line.startswith("{")]

    is_flat = _report_usage(samples)
    is_faultless = _report_runs([caller.tally for caller in callers], busy_seconds)
    print(f"Warnings and errors in the server's log: {len(complaints):,}.")
    for line in complaints[:_FAULTS_SHOWN]:
        print(line, file=sys.stderr)
    print(f"Measured on {machine.describe(template)}.")
    return is_flat and is_faultless


def _report_usage(samples: Sequence[Sample]) -> bool:
    rises = {name: soak_usage.rise(samples, name) for name in ALLOWANCES}
    _print_row(["Rise", *map(_figure, rises.values())])
    _print_row(["Allowed", *map(_figure, ALLOWANCES.values())])
    growing = [name for name, rise in rises.items() if rise > ALLOWANCES[name]]
    print(f"\nNot flat: {', '.join(growing) or 'none'}.")
    return not growing


def _report_runs(tallies: Sequence[Tally], seconds: float) -> bool:
    runs = sum((tally.runs for tally in tallies), Counter[str]())
    limited = sum(count for kind, count in runs.items() if soak_jobs.KINDS[kind].hits_limit)
    print(
        f"{runs.total():,} runs in {seconds:,.0f} s, {limited:,} of them at a limit; "
        f"{sum(tally.sessions for tally in tallies):,} sessions; "
        f"{sum(tally.requests for tally in tallies):,} requests, of which "
        f"{sum(tally.refused_strangers for tally in tallies):,} were a stranger's and got 404."
    )
    faults = Counter(category for tally in tallies for category, _ in tally.faults)
    counts = (f"{name} {faults[name]:,}" for name in (SERVER_ERROR, WRONG_CALLER, WRONG_RESULT))
    print(f"Faults: {', '.join(counts)}.")
    return not faults


def _figure(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def _print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/fumehood"))
    parser.add_argument("--runs", type=int, default=50_000, help="in all (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.runs < _ROUNDS:
        parser.error(f"--runs must be at least {_ROUNDS}, one for each round")
    try:
        has_passed = soak(arguments.binary, arguments.runs)
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")
    if not has_passed:
        parser.exit(1, "The soak failed.\n")


if __name__ == "__main__":
    main()
