"""Installs the pinned Jupyter beside the template, which is left as it is."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from .errors import BenchError
from .template import Template, cache_dir

_LOCK = Path(__file__).resolve().with_name("requirements.txt")
_TARGET = _LOCK.parent.parent / "target"


def install(template: Template) -> Path:
    """Returns a folder for the path of the template's Python."""
    digest = hashlib.sha256(_LOCK.read_bytes() + template.python_version.encode()).hexdigest()
    folder = _TARGET / f"bench-jupyter-{digest[:16]}"
    if folder.exists():
        return folder
    print(f"Installing Jupyter into {folder}", file=sys.stderr)
    unfinished = folder.with_suffix(".partial")
    shutil.rmtree(unfinished, ignore_errors=True)
    command = [_find_uv(), "pip", "install", "--quiet", "--python", str(template.python)]
    command += ["--target", str(unfinished), "--require-hashes", "--only-binary", ":all:"]
    command += ["--compile-bytecode", "--requirement", str(_LOCK)]
    if subprocess.run(command).returncode != 0:
        raise BenchError("Jupyter could not be installed")
    return unfinished.rename(folder)


def _find_uv() -> str:
    fetched = (str(path) for path in cache_dir().glob("tools/uv-*") if os.access(path, os.X_OK))
    if uv := shutil.which("uv") or next(fetched, None):
        return uv
    raise BenchError(f"uv is neither on PATH nor in {cache_dir() / 'tools'}: install it")
