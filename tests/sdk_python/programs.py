"""Runs Python programs as a user would."""

import sys
from subprocess import PIPE

from harness import scaled


def start(machine, *arguments, python=sys.executable, env=None):
    return machine.spawn(
        python, *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True, env=env
    )


def finish(machine, *arguments, **options):
    """The stdout and stderr of a program that succeeds."""
    process = start(machine, *arguments, **options)
    stdout, stderr = process.communicate(timeout=scaled(200))
    assert process.returncode == 0, stdout + stderr
    return stdout, stderr
