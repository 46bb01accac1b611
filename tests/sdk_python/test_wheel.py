"""Wheels from the package's own backend, installed in an environment of their own."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

from harness.environment import BINARY, CHECKOUT

from .programs import finish

BUILD = """
import sys, fumehood_backend as backend
print(*backend.get_requires_for_build_wheel())
backend.build_wheel(sys.argv[1])
"""
EXAMPLE = """
import fumehood
with fumehood.Fumehood.local() as hood:
    print(fumehood.__file__, hood.run("6 * 7").value)
"""


def build(folder, prelude="", **variables):
    """The wheel, and what the backend asked to have installed."""
    variables = os.environ | {"PYTHONPATH": str(CHECKOUT / "sdk/python/backend")} | variables
    command = [sys.executable, "-c", prelude + BUILD, folder]
    built = subprocess.run(command, cwd=CHECKOUT, env=variables, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    [wheel] = folder.glob("*.whl")
    return wheel, built.stdout.splitlines()[0]


def names_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return set(archive.namelist())


def test_the_linux_wheel_carries_the_binary_and_finds_it(machine, tmp_path):
    stand_in = [sys.executable, Path(__file__).with_name("prebuilt_cargo.py")]
    stand_in += [shutil.which("cargo"), BINARY, tmp_path / "fumehood"]
    cargo = tmp_path / "cargo"
    cargo.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, stand_in))} "$@"\n')
    cargo.chmod(0o755)
    wheel, needs = build(
        tmp_path,
        CARGO=str(cargo),
        CARGO_TARGET_DIR=str(tmp_path / "target"),
        MATURIN_PEP517_ARGS="--compression-method stored",
        PATH=os.pathsep.join([str(tmp_path), sysconfig.get_path("scripts"), os.environ["PATH"]]),
    )
    venv = machine.home / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = "import sys, installer.__main__ as m; m._main(sys.argv[1:])"
    # httpx comes from the tests' own environment, so that nothing is downloaded.
    borrowed = {"PYTHONPATH": sysconfig.get_path("purelib"), "FUMEHOOD_BINARY": ""}
    finish(machine, "-c", install, wheel, python=venv / "bin/python", env=borrowed)

    stdout, _ = finish(machine, "-c", EXAMPLE, python=venv / "bin/python", env=borrowed)

    assert needs.startswith("maturin")
    assert "-py3-none-linux_" in wheel.name
    assert "fumehood/py.typed" in names_in(wheel)
    assert stdout.startswith(str(venv))
    assert stdout.endswith(" 42\n")


def test_elsewhere_the_wheel_is_a_client_that_needs_no_rust(tmp_path):
    as_on_a_mac = "import hatchling.builders.wheel, sys; sys.platform = 'darwin'"
    wheel, needs = build(tmp_path, as_on_a_mac, PATH="")

    source = CHECKOUT / "sdk/python/fumehood"
    modules = {f"fumehood/{path.name}" for path in source.iterdir() if path.is_file()}
    version = tomllib.loads((CHECKOUT / "Cargo.toml").read_text())["workspace"]["package"][
        "version"
    ]
    assert needs.startswith("hatchling")
    assert wheel.name == f"fumehood-{version}-py3-none-any.whl"
    assert {name for name in names_in(wheel) if ".dist-info/" not in name} == modules
