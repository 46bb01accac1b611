"""Runs in a sandbox of its own, which has no user's code or data, and fills one folder.

The supervisor trusts neither that folder nor the report, since a build script may run here.
"""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

Order = dict[str, Any]
Report = dict[str, Any]

RESULT = Path("/workspace/result")
SCRATCH = Path("/workspace/scratch")

_MAX_EXPLANATION = 1000


class ToolError(Exception):
    """Holds what uv or npm said."""

    def __init__(self, output: str, missing: str | None = None) -> None:
        super().__init__(output)
        self.missing = missing


def main(text: str) -> Report:
    from . import install_npm, install_pip

    order = json.loads(text)
    SCRATCH.mkdir()
    os.environ["TMPDIR"] = os.environ["HOME"] = str(SCRATCH)
    install = install_pip.install if order["manager"] == "pip" else install_npm.install
    try:
        return install(order)
    except ToolError as error:
        is_full = re.search(r"No space left|ENOSPC|File too large|EFBIG", str(error))
        return {"failure": _brief(str(error)), "missing": error.missing, "is_full": bool(is_full)}


def run(*command: str | Path, cwd: Path = SCRATCH) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")


def _brief(output: str) -> str:
    """Keeps only the host of an address, since a mirror's paths may hold a token."""
    text = re.sub(r"(https?://[^/\s]+)/[^\s)`]*", r"\1", " ".join(output.split()))
    half = _MAX_EXPLANATION // 2
    return text if len(text) <= _MAX_EXPLANATION else f"{text[:half]} … {text[-half:]}"
