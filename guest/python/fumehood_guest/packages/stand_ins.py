"""What `pip`, `uv`, `conda` and `npm` are in a sandbox."""

import contextlib
import os
import re
import signal
import sys
from pathlib import Path

from . import REFUSAL_VARIABLE, RefusalError, npm, pip, real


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
    command, rest = pip.split_command(arguments)
    if command != "pip" or pip.split_command(rest)[0] not in pip.COMMANDS:
        real.become("uv", arguments, "Use `uv pip install NAME` for packages, and `python` to run.")
    return pip.main(rest)


def _conda(arguments: list[str]) -> int:
    if pip.split_command(arguments)[0] not in ("install", "list"):
        real.become("conda", arguments, "Use `pip install NAME`.")
    # conda writes `name=1.2` where pip writes `name==1.2.*`.
    return pip.main([re.sub(r"^(\w[\w.-]*)=([\d.]+)$", r"\1==\2.*", w) for w in arguments])
