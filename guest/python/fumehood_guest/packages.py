"""Answers `pip` commands from what the template holds, since a sandbox can install nothing."""

import re
import shlex
from importlib import metadata
from pathlib import Path

from .errors import UsageError

_PIP = re.compile(
    r"(?:(?:\S*python[\d.]*\s+-m\s+|uv\s+)?pip[\d.]*|conda)\s+(?:-\S+\s+)*"
    r"(?P<action>install|list|freeze|show)\b"
    r"""(?P<arguments>(?:"[^"]*"|'[^']*'|[<>]=|(?!\s[\d&]?>)[^;&|])*)"""
    r"(?:\s*[\d&]?>+\s*&?[^\s;&|]+)*\s*(?P<operator>&&|\|\||[;|])?(?P<rest>.*)"
)
_TAKE_A_VALUE = {
    "-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--trusted-host", "-t",
    "--target", "-c", "--constraint", "--channel", "--timeout", "--progress-bar", "--only-binary",
}  # fmt: skip
_NAME = re.compile(r"[\w.-]*")
# Requests that are met without a package of that name.
_ALIASES = {"sklearn": "scikit-learn"}
_BUILT_IN = ("pip", "setuptools", "wheel", "ipython")


def answer(command: str) -> tuple[str, str]:
    """Gives pip's output, if `command` starts with pip, and what is left for the shell."""
    if not (match := _PIP.match(command)):
        return "", command
    requirements = _requirements(match["arguments"])
    if match["action"] == "install":
        output = _install(requirements)
    elif match["action"] == "show":
        output = "".join(map(_show, requirements))
    else:
        separator = "==" if match["action"] == "freeze" else " "
        lines = (f"{each.name}{separator}{each.version}\n" for each in metadata.distributions())
        output = "".join(sorted(lines, key=str.lower))
    if match["operator"] == "|":
        return "", f"printf %s {shlex.quote(output)} | {match['rest']}"
    return output, match["rest"] if match["operator"] in ("&&", ";") else ""


def _requirements(arguments: str) -> list[str]:
    requirements = []
    words = iter(shlex.split(arguments, comments=True))
    for word in words:
        if word in ("-r", "--requirement"):
            lines = (line.partition("#")[0].strip() for line in _lines(next(words, "")))
            requirements += [line for line in lines if line and line[0] != "-"]
        elif word in _TAKE_A_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            requirements.append(word)
    return requirements


def _lines(path: str) -> list[str]:
    try:
        return Path(path).read_text().splitlines()
    except OSError as error:
        raise UsageError(f"Cannot read the requirements in {path!r}: {error.strerror}") from None


def _install(requirements: list[str]) -> str:
    if not requirements:
        raise UsageError("pip install needs the name of a package")
    notes, missing = [], []
    for requirement in requirements:
        name, version = _look_up(requirement)
        if version and _allows(requirement, version):
            notes.append(f"Requirement already satisfied: {name} {version}\n")
        elif version:
            missing.append(f"{requirement} (the template has {version})")
        elif name.lower() in _BUILT_IN:
            notes.append(f"Not needed here: {name}\n")
        else:
            missing.append(requirement)
    if missing:
        raise UsageError(
            f"Cannot install {', '.join(missing)}: the sandbox has no network and no pip. "
            "Use the packages that `%pip list` shows, or ask for a template that has more."
        )
    return "".join(notes)


def _show(requirement: str) -> str:
    name, version = _look_up(requirement)
    return f"Name: {name}\nVersion: {version}\n" if version else f"Package not found: {name}\n"


def _look_up(requirement: str) -> tuple[str, str | None]:
    name = _NAME.findall(requirement)[0]
    name = _ALIASES.get(name, name)
    try:
        return name, metadata.version(name)
    except (metadata.PackageNotFoundError, ValueError):
        return name, None


def _allows(requirement: str, version: str) -> bool:
    try:
        from packaging.requirements import Requirement

        return Requirement(requirement).specifier.contains(version, prereleases=True)
    except (ImportError, ValueError):
        return True  # The note still gives the version.
