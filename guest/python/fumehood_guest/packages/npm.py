"""The stand-in for npm. It installs for the whole sandbox, and leaves the rest to the real npm."""

import json
import sys
from pathlib import Path
from typing import Any

from . import RefusalError, real, supervisor
from .options import NPM

_MODULES = Path("/node_modules")
_INSTALL = ("install", "i", "add", "ci")
_ALIASES = {"-C": "--prefix", "--reg": "--registry"}


def main(arguments: list[str]) -> int:
    words, options = _parse(arguments)
    action, names = (words[0], words[1:]) if words else ("", [])
    if action in _INSTALL:
        _install(names, options)
    elif action in ("ls", "list"):
        return _list(names, options)
    elif action in ("uninstall", "remove", "rm", "update"):
        raise RefusalError(f"npm {action} is not available. Install NAME@VERSION to replace it.")
    else:
        real.become("npm", arguments, "Use `npm install` and `npm list`.")
    return 0


def _parse(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    words: list[str] = []
    options: dict[str, str] = {}
    rest = list(arguments)
    while rest:
        word = rest.pop(0)
        if word == "--":
            return words + rest, options
        if not word.startswith("-"):
            words.append(word)
            continue
        option, has_value, value = word.partition("=")
        # A switch takes the next word too, if that is one of its values.
        switch_values = ("true", "false", "always") if option == "--color" else ("true", "false")
        if not has_value and rest and (option in NPM or rest[0] in switch_values):
            value = rest.pop(0)
        if option in NPM or value != "false":
            options[_ALIASES.get(option, option)] = value
        elif option == "--save":
            options["--no-save"] = ""
    return words, options


def _install(requirements: list[str], options: dict[str, str]) -> None:
    if "--registry" in options:
        print("npm warn --registry is ignored: the operator chooses it", file=sys.stderr)
    path = _find_project(Path(options.get("--prefix", ".")).resolve())
    project = _read_project(path) if path else None
    wanted = requirements or _dependencies(project, options)
    installed = supervisor.install("npm", wanted) if wanted else []
    for package in installed:
        print(f"+ {package['name']}@{package['version']}")
    count = len(installed)
    print(f"added {count} package{'s' * (count != 1)}" if count else "up to date")
    saves = requirements and not options.keys() & {"-g", "--global", "--no-save"}
    if saves and path and project is not None:
        section = "devDependencies" if options.keys() & {"-D", "--save-dev"} else "dependencies"
        prefix = "" if options.keys() & {"-E", "--save-exact"} else "^"
        saved = {name: f"{prefix}{_version_of(name)}" for name in map(_name_of, requirements)}
        project[section] = dict(sorted((project.get(section, {}) | saved).items()))
        try:
            path.write_text(json.dumps(project, indent=2, ensure_ascii=False) + "\n")
        except OSError as error:
            print(f"npm warn could not update {path}: {error.strerror}", file=sys.stderr)


def _find_project(folder: Path) -> Path | None:
    paths = (each / "package.json" for each in (folder, *folder.parents))
    return next((path for path in paths if path.is_file()), None)


def _read_project(path: Path) -> dict[str, Any]:
    try:
        project: dict[str, Any] = json.loads(path.read_bytes())
        for section in ("dependencies", "devDependencies"):
            project.get(section, {}).items()
    except (OSError, ValueError, AttributeError) as error:
        raise RefusalError(f"{path} is not a usable package.json: {error}") from None
    return project


def _dependencies(project: dict[str, Any] | None, options: dict[str, str]) -> list[str]:
    if project is None:
        raise RefusalError("npm install needs the name of a package, or a package.json.")
    omits_dev = options.get("--omit") == "dev" or "--production" in options
    found = ({} if omits_dev else project.get("devDependencies", {})) | project.get(
        "dependencies", {}
    )
    return [f"{name}@{versions or '*'}" for name, versions in found.items()]


def _list(names: list[str], options: dict[str, str]) -> int:
    folders = [*_MODULES.glob("[!@.]*"), *_MODULES.glob("@*/*")]
    present = sorted(str(folder.relative_to(_MODULES)) for folder in folders)
    found = {name: _version_of(name) for name in present if not names or name in names}
    if "--json" in options:
        listed = {name: {"version": version} for name, version in found.items()}
        print(json.dumps({"dependencies": listed}, indent=2))
    else:
        print("\n".join(f"{name}@{version}" for name, version in found.items()) or "(empty)")
    return 1 if names and not found else 0


def _name_of(requirement: str) -> str:
    return requirement[0] + requirement[1:].partition("@")[0]


def _version_of(name: str) -> str:
    try:
        return str(json.loads((_MODULES / name / "package.json").read_bytes())["version"])
    except (OSError, ValueError, LookupError, TypeError):
        return "0.0.0"
