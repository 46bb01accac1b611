"""The systemd unit, as systemd's own tools judge it without starting anything."""

import re
import subprocess

import pytest

from container import compose
from harness import programs
from harness.environment import BINARY

from . import unit


def analyze(*arguments):
    program = programs.require("systemd-analyze", "Debian's systemd")
    done = subprocess.run([program, "--no-pager", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def installed(tmp_path):
    """A copy that names a program that exists."""
    (copy := tmp_path / unit.UNIT.name).write_text(
        unit.UNIT.read_text().replace(unit.PROGRAM, str(BINARY))
    )
    return copy


def test_systemd_finds_nothing_wrong(installed):
    done = analyze("verify", "--man=no", installed)
    assert unit.UNIT.name not in done.stdout + done.stderr


def test_its_exposure_is_low(installed):
    report = analyze("security", "--offline=true", installed).stdout
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", report)[1]) < 4


def test_its_filter_allows_what_the_container_may_call_and_no_known_danger():
    listing = analyze("syscall-filter").stdout
    groups = {
        name: re.findall(r"^ +([@\w-]+)$", members, re.MULTILINE)
        for name, members in re.findall(r"^(@\S+)\n((?: +.*\n)+)", listing, re.MULTILINE)
    }

    def expand(names):
        return {call for n in names for call in (expand(groups[n]) if n in groups else [n])}

    allowed = expand(["@default"])
    for line in unit.values("SystemCallFilter"):
        calls = expand(line.lstrip("~").split())
        allowed = allowed - calls if line.startswith("~") else allowed | calls
    assert compose.ALLOWED_CALLS - allowed == set()
    assert not allowed & compose.DANGEROUS_CALLS
