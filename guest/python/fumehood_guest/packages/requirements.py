"""Reads what a `pip install` command asks for. The supervisor checks it all again."""

import re
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from . import RefusalError

_MAX_NESTING = 8
_SOURCES = {"-i", "--index-url", "--extra-index-url", "--index", "--default-index", "--find-links"}
_SOURCES |= {"-f", "--trusted-host", "--channel", "--proxy"}
TAKE_A_VALUE = _SOURCES | {
    "-r", "--requirement", "--requirements", "-c", "--constraint", "-e", "--editable", "-t",
    "--target", "--prefix", "--root", "--timeout", "--default-timeout", "--retries", "--cache-dir",
    "--progress-bar", "--only-binary", "--no-binary", "--upgrade-strategy", "--root-user-action",
    "--python", "-p", "-n", "--name", "--log", "--cert", "--exists-action", "--link-mode",
    "--format", "--color", "--use-feature", "--use-deprecated",
}  # fmt: skip


@dataclass
class Command:
    requirements: list[str] = field(default_factory=list)
    # By the name that was typed. Those that take no value have an empty one.
    options: dict[str, str] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)

    def has(self, *options: str) -> bool:
        return any(option in self.options for option in options)


def parse(arguments: list[str]) -> Command:
    command = Command()
    _read_words(command, arguments, Path(), 0)
    return command


def _read_words(command: Command, arguments: list[str], folder: Path, depth: int) -> None:
    words = iter(arguments)
    for word in words:
        if not word.startswith("-"):
            command.requirements.append(word)
            continue
        option, value = _split_option(word, command)
        if option in TAKE_A_VALUE and not value:
            value = next(words, "")
        command.options[option] = value
        if option in ("-r", "--requirement", "--requirements"):
            _read_file(command, folder / value, depth + 1)
        elif option in _SOURCES or option in ("-c", "--constraint"):
            command.notes.add(f"{option} is ignored: the operator chooses sources and versions")


def _split_option(word: str, command: Command) -> tuple[str, str]:
    """Short options may run together, as in `-qUr requirements.txt`."""
    if word.startswith("--"):
        option, _, value = word.partition("=")
        return option, value
    while len(word) > 2 and word[:2] not in TAKE_A_VALUE:
        command.options[word[:2]] = ""
        word = f"-{word[2:]}"
    return word[:2], word[2:]


def _read_file(command: Command, path: Path, depth: int) -> None:
    if depth > _MAX_NESTING:
        raise RefusalError(f"Requirements files include each other over {_MAX_NESTING} deep.")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise RefusalError(f"Cannot read the requirements in {path}: {error.strerror}.") from None
    # PowerShell's `pip freeze > requirements.txt` writes UTF-16.
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    for raw in re.sub(r"\\\r?\n", " ", content.decode(encoding, "replace")).splitlines():
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        if line.startswith("-"):
            _read_words(command, line.split(), path.parent, depth)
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
