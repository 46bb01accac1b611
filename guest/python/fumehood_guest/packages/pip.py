"""The stand-in for pip."""

import difflib
import json
import re
import sys
from importlib import metadata

from . import RefusalError, options, real, requirements, supervisor
from .requirements import Command, name_of, version_of

COMMANDS = ("install", "uninstall", "list", "freeze", "show")

_INSTALLED = "/opt/packages/"
# Requests that are met without a package of that name.
_ALIASES = {"sklearn": "scikit-learn"}
_NEEDLESS = ("pip", "uv")
# Scripts ask for these out of habit, so it is no error if they cannot be had.
_HABITUAL = ("setuptools", "wheel", "ipython")


def main(arguments: list[str], valued: frozenset[str] = options.PIP) -> int:
    """`valued` are the options that take a value, in the installer that was typed."""
    action, rest = requirements.split_command(arguments, valued)
    if not action and {"-V", "--version"} & set(rest):
        python = f"{sys.version_info.major}.{sys.version_info.minor}"
        print(f"pip (Fumehood's stand-in, python {python})")
        return 0
    if action not in COMMANDS:
        real.become_pip(arguments)
    command = requirements.parse(
        rest, valued if action == "install" else valued - options.INSTALL_ONLY
    )
    # For conda, a prefix names the environment, and a sandbox has only one.
    is_elsewhere = valued is not options.CONDA and command.has(
        "-t", "--target", "--prefix", "--root"
    )
    if is_elsewhere or command.has("-h", "--help"):
        real.become_pip(arguments)
    if action == "uninstall":
        raise RefusalError("Nothing can be uninstalled here. Install NAME==VERSION to replace it.")
    if action == "install":
        _install(command, is_conda=valued is options.CONDA)
    elif action == "show":
        return _show(command.requirements)
    else:
        _list("freeze" if action == "freeze" else command.options.get("--format"))
    return 0


def _install(command: Command, *, is_conda: bool) -> None:
    if command.has("-e", "--editable"):
        raise RefusalError(
            "A local project cannot be installed here. Put its folder on PYTHONPATH or sys.path."
        )
    if command.has("--require-hashes"):
        raise RefusalError("Hashes cannot be checked here. Leave out --require-hashes.")
    if command.has("--requirements-from-script"):
        raise RefusalError("A script's requirements cannot be read here. Name the packages.")
    if not command.requirements and not command.has("--group", *requirements.FILE_OPTIONS):
        raise RefusalError("pip install needs the name of a package.")
    for note in sorted(command.notes):
        print(f"WARNING: {note}", file=sys.stderr)
    upgrade = command.has("-U", "--upgrade")
    asked = map(_from_conda, command.requirements) if is_conda else command.requirements
    wanted = [each for text in asked if (each := _still_wanted(text, upgrade))]
    if command.has("--dry-run") or (is_conda and command.has("-d")):
        print("Would ask for:", " ".join(wanted) or "nothing")
        return
    for name in [each for each in wanted if each.lower() in _HABITUAL]:
        wanted.remove(name)
        try:
            _ask_for([name], upgrade)
        except RefusalError:
            print(f"Not needed here: {name}")
    if wanted:
        _ask_for(wanted, upgrade)


def _from_conda(requirement: str) -> str:
    """conda writes `name=1.2` where pip writes `name==1.2.*`."""
    return re.sub(r"^(\w[\w.-]*)=([\d.]+)$", r"\1==\2.*", requirement)


def _ask_for(wanted: list[str], upgrade: bool) -> None:
    try:
        installed = supervisor.install("pip", wanted, upgrade)
    except supervisor.InstallsDisabledError:
        raise supervisor.InstallsDisabledError(
            "pip", wanted, "".join(map(_hint, wanted[:5]))
        ) from None
    if installed:
        print("Successfully installed", *(f"{p['name']}-{p['version']}" for p in installed))
    else:
        print("Requirement already satisfied:", *wanted)


def _hint(requirement: str) -> str:
    """What the template has that the asker may have meant."""
    if version := version_of(name := name_of(requirement)):
        return f"Of {name}, the template has {version}. "
    present = [each.name.lower() for each in metadata.distributions()]
    meant = metadata.packages_distributions().get(name)
    meant = meant or difflib.get_close_matches(name.lower(), present, 1, 0.8)
    return f"Did you mean {meant[0]}? It is installed already. " if meant else ""


def _still_wanted(text: str, upgrade: bool) -> str | None:
    """Says why, if there is no need to ask for it."""
    requirement, _, marker = (part.strip() for part in text.partition(";"))
    requirement = _ALIASES.get(requirement, requirement)
    name = name_of(requirement)
    version = version_of(name)
    if marker and not requirements.applies(marker):
        print(f"Ignoring {name}: its marker does not match this environment")
    elif version and requirements.is_met_by(requirement, version):
        if upgrade and _location(metadata.distribution(name)).startswith(_INSTALLED):
            return requirement
        print(f"Requirement already satisfied: {name} {version}")
    elif name.lower() in _NEEDLESS:
        print(f"Not needed here: {name}")
    elif requirement in sys.stdlib_module_names:
        print(f"Not needed here: {name} is part of Python")
    else:
        return requirement
    return None


def _list(form: str | None) -> None:
    found = {each.name: each.version for each in metadata.distributions() if each.name}
    rows = sorted(found.items(), key=lambda row: row[0].lower())
    if form == "json":
        print(json.dumps([{"name": name, "version": version} for name, version in rows]))
    elif form == "freeze":
        print("".join(f"{name}=={version}\n" for name, version in rows), end="")
    else:
        width = max(map(len, [*found, "Package"]))
        rows = [("Package", "Version"), ("-" * width, "-------"), *rows]
        print("\n".join(f"{name:{width}} {version}" for name, version in rows))


def _show(names: list[str]) -> int:
    sections = []
    for name in names:
        if not version_of(name):
            print(f"WARNING: Package(s) not found: {name}", file=sys.stderr)
            continue
        found = metadata.distribution(name)
        needs = sorted({name_of(each) for each in found.requires or [] if "extra" not in each})
        summary = (found.metadata.get_all("Summary") or [""])[0]
        sections.append(
            f"Name: {found.name}\nVersion: {found.version}\nSummary: {summary}\n"
            f"Location: {_location(found)}\nRequires: {', '.join(needs)}\n"
        )
    print("---\n".join(sections), end="")
    return 0 if sections else 1


def _location(distribution: metadata.Distribution) -> str:
    return str(distribution.locate_file(""))
