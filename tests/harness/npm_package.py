"""The npm package as its users get it: packed, and installed in a folder of their own."""

import json
import subprocess

from .environment import CHECKOUT, inherited_variables, scaled

MODULES = CHECKOUT / "node_modules"


def call(*command, cwd, env=None):
    """Gives the output of a command that must succeed."""
    finished = subprocess.run(
        command,
        cwd=cwd,
        env=inherited_variables() | (env or {}),
        capture_output=True,
        text=True,
        timeout=scaled(200),
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def install_package(folder):
    """Makes `folder` a project of ES modules that has fumehood, Zod and Node's types."""
    quiet = ("--offline", "--no-audit", "--no-fund", "--no-update-notifier")
    call("npm", "pack", *quiet, "--pack-destination", folder, cwd=CHECKOUT / "sdk/typescript")
    [tarball] = folder.glob("fumehood-*.tgz")
    (folder / "package.json").write_text(json.dumps({"private": True, "type": "module"}))
    call("npm", "install", *quiet, tarball, cwd=folder)
    (folder / "node_modules/@types").mkdir()
    for name in ("zod", "@types/node"):
        (folder / "node_modules" / name).symlink_to(MODULES / name)


def compile_typescript(folder, *arguments):
    """Type-checks the named files, and writes the JavaScript beside them."""
    options = ("--strict", "--module", "node16", "--target", "es2022", "--skipDefaultLibCheck")
    call(MODULES / ".bin/tsc", *options, *arguments, cwd=folder)
