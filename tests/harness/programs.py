"""Finds the programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

from .environment import CHECKOUT


def require(name, package):
    """Looks on PATH, then where scripts/test installs programs, and otherwise skips the test."""
    installed = [
        *CHECKOUT.glob("target/programs/*/bin"),
        *Path("/usr/lib/postgresql").glob("*/bin"),
    ]
    folders = [os.environ["PATH"], *map(str, sorted(installed, reverse=True))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(
        f"{name} is missing: install {package}"
    )
