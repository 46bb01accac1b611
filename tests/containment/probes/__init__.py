"""Small programs that try one thing, inside a sandbox or outside it.

Tests name a probe and its arguments, and hold no code of their own. To repeat the suite for
another language, write the same probes in a folder beside `python/` and add it to LANGUAGES.

A program prints one line for each probe that finishes: MARKER, then `{"value": ...}`, or
`{"errno": "ENOENT"}` if the system refused. Any other failure ends the program, so that a broken
probe never looks like a denial.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from harness.installation import template_pythons

MARKER = "outcome: "


@dataclass(frozen=True)
class Probe:
    name: str
    arguments: dict
    # Let a refusal end the program, as it would in code that does not expect one.
    uncaught: bool = False


def probe(name, /, *, uncaught=False, **arguments):
    return Probe(name, arguments, uncaught)


def outcomes(stdout):
    lines = stdout.splitlines()
    return [json.loads(line.removeprefix(MARKER)) for line in lines if line.startswith(MARKER)]


class Python:
    name = "python"
    sources = tuple(path.read_text() for path in Path(__file__).with_name(name).glob("*.py"))
    reporter = f"""
import errno, json
def report(probe, arguments, uncaught):
    try:
        outcome = {{"value": probe(**arguments)}}
    except OSError as error:
        if uncaught:
            raise
        outcome = {{"errno": errno.errorcode[error.errno]}}
    print({MARKER!r} + json.dumps(outcome), flush=True)
"""

    def program(self, probes):
        needed = [s for s in self.sources if any(f"\ndef {p.name}(" in s for p in probes)]
        calls = [f"report({p.name}, {p.arguments!r}, {p.uncaught})" for p in probes]
        return "\n".join([*needed, self.reporter, *calls])

    def host_command(self, program):
        return [template_pythons()[0], "-I", "-S", "-c", program]


LANGUAGES = [Python()]
