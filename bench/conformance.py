"""Checks that code which passes under the template's Python outside also passes inside.

python -m bench.conformance HUMAN_EVAL BIGCODEBENCH --binary target/release/fumehood
"""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from . import bubblewrap, conformance_tasks
from .client import Client
from .conformance_tasks import Task
from .errors import BenchError
from .server import serve
from .template import Template

_TARGET = 0.995
_TIMEOUT_SECONDS = 120
_DETAIL_CHARACTERS = 1500


@dataclass(frozen=True)
class Outcome:
    passed: bool
    detail: str = ""


Leg = Callable[[Task], Outcome]


def run_outside(template: Template, task: Task) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "main.py")
        script.write_text(task.script, encoding="utf-8")
        command = [*bubblewrap.command(template, [script]), "input/main.py"]
        try:
            finished = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return Outcome(False, "timeout")
    errors = finished.stderr.decode(errors="replace")
    if errors.startswith("bwrap:"):
        raise BenchError(errors)
    if finished.returncode == 0:
        return Outcome(True)
    return Outcome(False, errors[-_DETAIL_CHARACTERS:])


def run_inside(client: Client, task: Task) -> Outcome:
    result = client.run(task.script, timeout_seconds=_TIMEOUT_SECONDS)
    if result["status"] == "success":
        return Outcome(True)
    errors = result["stderr"][-_DETAIL_CHARACTERS:]
    return Outcome(False, f"{errors}\n{result['status']}: {result['error']}")


def cached_outside(template: Template, cache: Path) -> Leg:
    """The outside leg is slow, and depends only on the script, the Python and the packages."""
    lines = cache.read_text().splitlines() if cache.exists() else []
    known = {key: Outcome(**outcome) for key, outcome in map(json.loads, lines)}
    cache.parent.mkdir(parents=True, exist_ok=True)

    def run(task: Task) -> Outcome:
        identity = json.dumps([template.python_version, template.packages, task.script])
        key = hashlib.sha256(identity.encode()).hexdigest()
        if key not in known:
            known[key] = run_outside(template, task)
            if known[key].detail != "timeout":  # That may only mean a busy machine.
                with cache.open("a") as file:
                    print(json.dumps([key, asdict(known[key])]), file=file)
        return known[key]

    return run


def run_all(label: str, leg: Leg, tasks: list[Task]) -> dict[Task, Outcome]:
    outcomes = {}
    for task in tasks:
        outcomes[task] = leg(task)
        if len(outcomes) % 50 == 0 or len(outcomes) == len(tasks):
            passed = sum(outcome.passed for outcome in outcomes.values())
            print(f"{label}: {len(outcomes)} of {len(tasks)} run, {passed} pass", file=sys.stderr)
    return outcomes


def print_table(outside: dict[Task, Outcome], inside: dict[Task, Outcome]) -> None:
    print("| Suite | Tasks | Pass outside | Of those, pass inside | Pass only inside | Agree |")
    print("|---|--:|--:|--:|--:|--:|")
    for suite in [*dict.fromkeys(task.suite for task in outside), "All"]:
        tasks = [task for task in outside if suite in (task.suite, "All")]
        pairs = [(outside[task].passed, inside[task].passed) for task in tasks]
        both, neither = pairs.count((True, True)), pairs.count((False, False))
        print(
            f"| {suite} | {len(tasks)} | {both + pairs.count((True, False))} | {both} "
            f"| {pairs.count((False, True))} | {(both + neither) / len(tasks):.2%} |"
        )


def compare(arguments: argparse.Namespace) -> bool:
    tasks = conformance_tasks.human_eval(arguments.human_eval)
    tasks += conformance_tasks.big_code_bench(arguments.bigcodebench)
    if arguments.only:
        if unknown := set(arguments.only) - {task.name for task in tasks}:
            raise BenchError(f"not among the selected tasks: {', '.join(sorted(unknown))}")
        tasks = [task for task in tasks if task.name in arguments.only]
    template = Template.newest() if arguments.outside_only else Template.build(arguments.binary)
    outside = run_all("outside", cached_outside(template, arguments.cache), tasks)
    if arguments.outside_only:
        return True

    with serve(arguments.binary, template) as server, closing(server.connect()) as client:
        inside = run_all("inside", lambda task: run_inside(client, task), tasks)
        print_table(outside, inside)
        differences = [task for task in tasks if outside[task].passed != inside[task].passed]
        # Repeats tell a flaky task from a fault. They never change the table.
        repeats = range(arguments.repeats)
        for task in differences:
            out = sum(run_outside(template, task).passed for _ in repeats)
            within = sum(run_inside(client, task).passed for _ in repeats)
            print(f"\n{task.name} failed {'inside' if outside[task].passed else 'outside'}.")
            print(f"Of {len(repeats)} repeats, {out} pass outside and {within} inside.")
            print(f"```\n{(outside[task].detail or inside[task].detail).strip()}\n```", flush=True)
    return 1 - len(differences) / len(tasks) >= _TARGET


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.conformance", description=__doc__)
    add = parser.add_argument
    add("human_eval", type=Path, help="a checkout of openai/human-eval")
    add("bigcodebench", type=Path, help="a checkout of bigcode-project/bigcodebench-annotation")
    add("--binary", type=Path, default=Path("target/release/fumehood"))
    add("--cache", type=Path, default=Path("target/conformance.jsonl"), help="outside results")
    add("--outside-only", action="store_true", help="fill the cache and stop")
    add("--only", nargs="+", metavar="TASK", help="for example BigCodeBench/2")
    add("--repeats", type=int, default=10, help="runs on each side of a task that differs")
    try:
        if not compare(parser.parse_args()):
            sys.exit(f"Fewer than {_TARGET:.1%} of the tasks agree.")
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
