"""Finds the programs that these tests drive."""

import os
import shutil

import pytest

from harness.environment import CHECKOUT


def require(name, package):
    """Looks on PATH, then where scripts/test installs programs, and otherwise skips the test."""
    folders = [os.environ["PATH"], *map(str, sorted(CHECKOUT.glob("target/programs/*/bin")))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(
        f"{name} is missing: install {package}"
    )
