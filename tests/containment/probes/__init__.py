"""Small programs that try one thing, inside a sandbox or outside it.

Tests name a probe and its arguments, and hold no code of their own. `../languages.py` turns them
into a program for each way of running code.

A program prints one line for each probe that finishes: MARKER, then `{"value": ...}`, or
`{"errno": "ENOENT"}` if the system refused. Any other failure ends the program, so that a broken
probe never looks like a denial.
"""

import json
from dataclasses import dataclass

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
