"""The command line of a benchmark that prints one report."""

import argparse
from collections.abc import Callable
from pathlib import Path

from .errors import BenchError


def print_report(name: str, description: str | None, measure: Callable[[Path, bool], str]) -> None:
    """`measure` is given the binary, and whether to be quick."""
    parser = argparse.ArgumentParser(prog=f"python -m bench.{name}", description=description)
    parser.add_argument("--binary", type=Path, default=Path("target/release/fumehood"))
    parser.add_argument("--quick", action="store_true", help="rough figures from small counts")
    arguments = parser.parse_args()
    try:
        print(measure(arguments.binary, arguments.quick))
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")
