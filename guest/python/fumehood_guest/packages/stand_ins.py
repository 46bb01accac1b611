"""What `pip`, `uv`, `conda` and `npm` are in a sandbox."""

import contextlib
import os
import signal
import sys
from pathlib import Path

from . import REFUSAL_VARIABLE, RefusalError, npm, options, pip, real
from .requirements import split_command


def main(program: str, arguments: list[str]) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return {"pip": pip.main, "uv": _uv, "conda": _conda, "npm": npm.main}[program](arguments)
    except RefusalError as refusal:
        print(f"ERROR: {refusal}", file=sys.stderr)
        if path := os.environ.get(REFUSAL_VARIABLE):
            with contextlib.suppress(OSError):
                Path(path).write_text(str(refusal), errors="replace")
        return 1


def _uv(arguments: list[str]) -> int:
    command, rest = split_command(arguments, options.UV)
    if command != "pip" or split_command(rest, options.UV)[0] not in pip.COMMANDS:
        real.become("uv", arguments, "Use `uv pip install NAME` for packages, and `python` to run.")
    return pip.main(rest, options.UV)


def _conda(arguments: list[str]) -> int:
    if split_command(arguments, options.CONDA)[0] not in ("install", "list"):
        real.become("conda", arguments, "Use `pip install NAME`.")
    return pip.main(arguments, options.CONDA)
