"""Reads what a `pip install` command asks for. The supervisor checks it all again."""

import json
import re
import tomllib
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from . import RefusalError, options

FILE_OPTIONS = ("-r", "--requirement", "--requirements", "--file")

_MAX_NESTING = 8
_SOURCES = {
    "-i", "--index-url", "--pypi-url", "--extra-index-url", "--index", "--default-index", "-f",
    "--find-links", "--trusted-host", "--channel", "--proxy", "-c", "--constraint", "--constraints",
    "--override", "--overrides",
}  # fmt: skip
_TARGETS = {"--platform", "--python-platform", "--python-version", "--implementation", "--abi"}


@dataclass
class Command:
    requirements: list[str] = field(default_factory=list)
    # Those that take no value have an empty one.
    options: dict[str, str] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def has(self, *options: str) -> bool:
        return any(option in self.options for option in options)


def split_command(arguments: list[str], valued: frozenset[str]) -> tuple[str, list[str]]:
    """The first word that is neither an option nor a value, and the other words."""
    words = enumerate(arguments)
    for index, word in words:
        if not word.startswith("-"):
            return word, arguments[:index] + arguments[index + 1 :]
        option, value = _split_option(word, valued, Command())
        if option in valued and value is None:
            next(words, None)
    return "", arguments


def parse(arguments: list[str], valued: frozenset[str]) -> Command:
    """`valued` are the options that take a value."""
    command = Command()
    _read_words(command, arguments, valued, Path(), 0)
    return command


def _read_words(
    command: Command, arguments: list[str], valued: frozenset[str], folder: Path, depth: int
) -> None:
    words = iter(arguments)
    for word in words:
        if word == "--":
            command.requirements.extend(words)
        elif not word.startswith("-"):
            command.requirements.append(word)
        else:
            option, value = _split_option(word, valued, command)
            if option in valued and value is None and (value := next(words, None)) is None:
                raise RefusalError(f"{option} needs a value.")
            command.options[option] = value or ""
            if option in valued:
                _apply(command, option, value or "", folder, depth)


def _apply(command: Command, option: str, value: str, folder: Path, depth: int) -> None:
    if option in FILE_OPTIONS:
        _read_file(command, folder / value, depth + 1)
    elif option == "--group":
        path, _, group = value.rpartition(":")
        command.requirements += _read_group(Path(path or "pyproject.toml"), group)
    elif option in _SOURCES:
        command.notes.add(f"{option} is ignored: the operator chooses sources and versions")
    elif option in _TARGETS:
        command.notes.add(f"{option} is ignored: packages are installed for this sandbox")


def _split_option(word: str, valued: frozenset[str], command: Command) -> tuple[str, str | None]:
    """Short options may run together, as in `-qUr requirements.txt`."""
    if word.startswith("--"):
        option, has_value, value = word.partition("=")
        return _in_full(option, valued), value if has_value else None
    while len(word) > 2 and word[:2] not in valued:
        command.options[word[:2]] = ""
        word = f"-{word[2:]}"
    return word[:2], word[2:] or None


def _in_full(option: str, valued: frozenset[str]) -> str:
    """Reads `--extra-index` as pip does."""
    if option in valued or option in options.FLAGS_THAT_START_OTHERS:
        return option
    return min((each for each in valued if each.startswith(option)), key=len, default=option)


def _read_group(path: Path, group: str) -> list[str]:
    try:
        groups = tomllib.loads(path.read_text("utf-8")).get("dependency-groups", {})
        return _members({_normal(name): held for name, held in groups.items()}, group, 0)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise RefusalError(f"Cannot read the group {group} in {path}: {reason}.") from None


def _members(groups: dict[str, Any], group: str, depth: int) -> list[str]:
    if depth > _MAX_NESTING:
        raise ValueError(f"groups include each other over {_MAX_NESTING} deep")
    if not isinstance(entries := groups.get(_normal(group)), list):
        raise ValueError(f"[dependency-groups] has no list named {group}")
    members = []
    for entry in entries:
        if isinstance(entry, str):
            members.append(entry)
        else:
            members += _members(groups, entry.get("include-group"), depth + 1)
    return members


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _read_file(command: Command, path: Path, depth: int) -> None:
    if depth > _MAX_NESTING:
        raise RefusalError(f"Requirements files include each other over {_MAX_NESTING} deep.")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise RefusalError(f"Cannot read the requirements in {path}: {error.strerror}.") from None
    # PowerShell's `pip freeze > requirements.txt` writes UTF-16.
    text = content.decode(json.detect_encoding(content), "replace")
    for raw in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        if line.startswith("-"):
            _read_words(command, line.split(), options.PIP, path.parent, depth)
        elif line:
            requirement, *hashes = re.split(r"\s+--hash\b", line)
            command.requirements.append(requirement)
            if hashes:
                command.notes.add("--hash is ignored: hashes in a requirements file go unchecked")


def name_of(requirement: str) -> str:
    return re.split(r"[\s\[<>=!~;@(]", requirement.strip(), maxsplit=1)[0]


def version_of(name: str) -> str | None:
    try:
        return metadata.version(name)
    except (metadata.PackageNotFoundError, ValueError):
        return None


def applies(marker: str) -> bool:
    """Whether a marker such as `sys_platform == "win32"` holds. One that is unreadable does."""
    try:
        from packaging.markers import Marker

        return Marker(marker).evaluate()
    except (ImportError, ValueError):
        return True


def is_met_by(requirement: str, version: str) -> bool:
    """False where only the supervisor can tell."""
    if requirement == name_of(requirement):
        return True
    try:
        from packaging.requirements import Requirement

        parsed = Requirement(requirement)
    except (ImportError, ValueError):
        return False
    is_plain = not (parsed.extras or parsed.url)
    return is_plain and parsed.specifier.contains(version, prereleases=True)
