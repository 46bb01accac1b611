"""Scores the delimiters that `fumehood inspect` finds against a labelled folder."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from .errors import BenchError
from .template import Template, cache_dir

_TARGET = 0.97
_SIGNS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "vslash": "|",
    "nsign": "#",
    "space": " ",
    "colon": ":",
}


def _find_delimiter(binary: Path, file: Path, home: str) -> str:
    """A refusal gives its message, and so counts as wrong."""
    variables = os.environ | {"FUMEHOOD_CACHE_DIR": str(cache_dir()), "FUMEHOOD_DATA_DIR": home}
    command = [str(binary.resolve()), "inspect", str(file), "--json"]
    finished = subprocess.run(command, env=variables, capture_output=True, text=True)
    if finished.returncode == 0:
        return str(json.loads(finished.stdout)["delimiter"])
    if finished.returncode == 1:
        return finished.stderr.strip()
    raise BenchError(finished.stderr.strip())


def evaluate(binary: Path, folder: Path) -> float:
    try:
        lines = (folder / "labels.tsv").read_text().splitlines()
    except OSError as error:
        raise BenchError(f"{folder} has no readable labels.tsv") from error
    Template.build(binary)
    files: Counter[str] = Counter()
    right: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="fumehood-bench-") as home:
        for label in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            name, wanted = label["file"], _SIGNS.get(label["delimiter"], label["delimiter"])
            found = _find_delimiter(binary, folder / name, home)
            for group in ("All", *Path(name).parent.parts[:1]):
                files[group] += 1
                right[group] += found == wanted
            if found != wanted:
                print(f"{name}: {found!r} instead of {wanted!r}", file=sys.stderr)
    if not files:
        raise BenchError("labels.tsv lists no file")
    print("| Set | Right | Share |\n|---|---|---|")
    for group, count in files.items():
        print(f"| {group} | {right[group]} of {count} | {right[group] / count:.1%} |")
    return right["All"] / files["All"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.dialects", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="holds labels.tsv, with the columns file and delimiter")
    add("--binary", type=Path, default=Path("target/release/fumehood"))
    options = parser.parse_args()
    try:
        if evaluate(options.binary, options.folder) < _TARGET:
            sys.exit(f"Fewer than {_TARGET:.0%} of the delimiters are right.")
    except BenchError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
