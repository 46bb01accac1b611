"""Has npm lay out the whole of the asking sandbox's `node_modules`."""

import json
import re
import shlex
from typing import Any

from . import real
from .installer import RESULT, SCRATCH, Order, Report, ToolError, run

_PROJECT = SCRATCH / "project"
_MODULES = _PROJECT / "node_modules"
_DESTINATION = "/opt/packages/node_modules"
_MISSING = re.compile(r"404\s+(?:The requested resource )?'(@?[^@']+)@")
_NOISE = re.compile(r"(?m)^npm (?:error|ERR!) (?:A complete log|Log files were|You can rerun).*")


def install(order: Order) -> Report:
    _MODULES.mkdir(parents=True)
    project = {"dependencies": order["requirements"], "overrides": order["constraints"]}
    (_PROJECT / "package.json").write_text(json.dumps(project))
    _npm(order, "install", "--ignore-scripts")
    packages = _installed()
    if order["runs_scripts"]:
        _npm(order, "rebuild")
    _replace_program_links()
    (_MODULES / ".package-lock.json").unlink(missing_ok=True)
    _MODULES.rename(RESULT)
    return {"packages": packages}


def _npm(order: Order, *arguments: str) -> None:
    if (npm := real.find("npm")) is None:
        raise ToolError("this server has no npm beside its Node.")
    options = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
    options += ["--fetch-retries=1", "--fetch-retry-mintimeout=500", "--git=/bin/false"]
    options += [f"--{name}={value}" for name, value in order["options"].items()]
    done = run(npm, *arguments, *options, cwd=_PROJECT)
    if done.returncode:
        output = re.sub(r"(?m)^npm (?:error|ERR!)", "", _NOISE.sub("", done.stderr))
        missing = _MISSING.search(output)
        raise ToolError(output, missing[1] if missing else None)


def _installed() -> list[dict[str, Any]]:
    """Fails on a dependency that is not the registry's, before any script of it can run."""
    lock = _MODULES / ".package-lock.json"
    packages = []
    for path, entry in json.loads(lock.read_bytes())["packages"].items():
        place = path.rpartition("node_modules/")[2]
        name = entry.get("name", place)
        for section in ("dependencies", "optionalDependencies", "peerDependencies"):
            for other, versions in entry.get(section, {}).items():
                if re.search(r"[:/]", versions) and not versions.startswith("npm:"):
                    raise ToolError(f"{name} takes {other} from outside the registry.")
        is_nested = path != f"node_modules/{name}"
        packages.append({"name": name, "version": entry.get("version"), "is_nested": is_nested})
    return packages


def _replace_program_links() -> None:
    """The supervisor takes no links."""
    for link in list(_MODULES.rglob(".bin/*")):
        if link.is_symlink() and (target := link.resolve()).is_relative_to(_MODULES):
            program = shlex.quote(f"{_DESTINATION}/{target.relative_to(_MODULES)}")
            link.unlink()
            link.write_text(f'#!/bin/sh\nexec {program} "$@"\n')
            link.chmod(0o755)
