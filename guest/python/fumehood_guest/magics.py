"""The notebook commands that models write. `magic_syntax` turns them into calls to this module."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

from . import syscalls, unpatched
from .errors import UsageError
from .packages import REFUSAL_VARIABLE

# They configure a notebook's front end or its kernel, and neither is here.
_HARMLESS = ("matplotlib", "load_ext", "reload_ext", "autoreload", "config", "xmode", "precision")
_COMMANDS = ("ls", "cat", "cp", "mv", "rm", "mkdir", "rmdir")
_INSTALLERS = ("pip", "conda", "uv")
_INSTALL = re.compile(r"\b(?:pip3?|conda|npm)\b.*\s(?:install|i|add|ci)\b")
# Quoted text, or a requirement such as numpy>=2, which the shell would read as a redirection.
_BOUND = re.compile(r""""[^"]*"|'[^']*'|(?<=\s)([A-Za-z][\w.\[\],-]*[<>]=[\w.,*<>=!]+)""")
_SUPPORTED = (
    "%cd, %config, %env, %load_ext, %ls, %matplotlib, %pip, %pwd, %time, %timeit, "
    "%%bash, %%time, %%timeit, %%writefile and !command"
)
_PLACEHOLDER = re.compile(r"\{\{|\}\}|(?<!\$)\{([^{}]+)\}|\$\$|\$([A-Za-z_]\w*)")
_TIMEIT_OPTION = re.compile(r"\s*-(?:([nr])\s*(\d+)|[qo]\b)")
_TIMEIT_REPEATS = 7
_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))

_cell_timers: list["Timer"] = []


class Lines(list[str]):
    """A command's output, with the short names that IPython gives its forms."""

    s = property(" ".join)
    n = property("\n".join)


class Timer:
    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def __enter__(self) -> None:
        return None

    def __exit__(self, *_exception: object) -> None:
        self.stop(None)

    def stop(self, value: object) -> object:
        wall, cpu = time.perf_counter() - self._wall, time.process_time() - self._cpu
        print(f"CPU times: total: {_duration(cpu)}\nWall time: {_duration(wall)}")
        return value


def time_cell() -> None:
    _cell_timers.append(Timer())


def finish_cell() -> None:
    while _cell_timers:
        _cell_timers.pop().stop(None)


def system(command: str) -> None:
    """As in a notebook, a command that fails does not stop the code."""
    _shell(_expand(command, sys._getframe(1)))


def capture(command: str) -> Lines:
    command = _expand(command, sys._getframe(1))
    output = _shell(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return Lines(output.decode(errors="replace").splitlines())


def line(name: str, arguments: str) -> object:
    caller = sys._getframe(1)
    if name == "timeit":
        _timeit(arguments, None, caller)
        return None
    arguments = _expand(arguments, caller)
    if name in (*_INSTALLERS, *_COMMANDS):
        _shell(f"{name} {arguments}")
    elif name in _LINE_MAGICS:
        return _LINE_MAGICS[name](arguments)
    elif name not in _HARMLESS:
        raise UsageError(f"%{name} is not available. Use plain Python, or one of {_SUPPORTED}")
    return None


def cell(name: str, arguments: str, body: str) -> None:
    caller = sys._getframe(1)
    if name == "timeit":
        _timeit(arguments, body, caller)
    elif name == "writefile":
        _write_file(_split(_expand(arguments, caller)), body)
    elif name in ("bash", "sh"):
        _bash([word for word in _split(_expand(arguments, caller)) if word != "-s"], body)
    else:
        raise UsageError(f"%%{name} is not available. Use plain Python, or one of {_SUPPORTED}")


def misplaced(name: str) -> None:
    raise UsageError(f"%%{name} applies to the whole code, so it must be on the first line")


@unpatched.lifted()
def _shell(command: str, **streams: Any) -> bytes:
    if not _INSTALL.search(command):
        return subprocess.run(["bash", "-c", command], **streams).stdout or b""
    # A failed install stops the code, so that the error gives the reason and not a later import.
    command = _BOUND.sub(lambda match: shlex.quote(match[1]) if match[1] else match[0], command)
    with tempfile.NamedTemporaryFile("r") as refusal:
        variables = os.environ | {REFUSAL_VARIABLE: refusal.name}
        done = subprocess.run(["bash", "-c", command], env=variables, **streams)
        if done.returncode and (reason := refusal.read()):
            raise UsageError(reason)
    return done.stdout or b""


@unpatched.lifted()
def _bash(arguments: list[str], script: str) -> None:
    # An argument holds at most 128 KiB, and commands would consume a script on stdin.
    with open(syscalls.memfd_create("script"), "w") as file:
        file.write(script)
        file.flush()
        command = ["bash", f"/proc/self/fd/{file.fileno()}", *arguments]
        if status := subprocess.run(command, pass_fds=[file.fileno()]).returncode:
            raise subprocess.CalledProcessError(status, "bash")


def _expand(command: str, caller: FrameType) -> str:
    """Fills in `{expression}` and `$name`. If one is not Python's, all are the shell's."""
    scope = caller.f_globals | dict(caller.f_locals)

    def fill(match: re.Match[str]) -> str:
        if match[1]:
            return str(eval(match[1], scope))
        if match[2]:
            is_quoted = command.count("'", 0, match.start()) % 2
            return str(scope[match[2]]) if match[2] in scope and not is_quoted else match[0]
        return match[0][0]

    try:
        return _PLACEHOLDER.sub(fill, command)
    except Exception:
        return command


def _split(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments, comments=True)
    except ValueError as error:
        raise UsageError(f"Cannot read the arguments {arguments!r}: {error}") from None


def _change_directory(arguments: str) -> None:
    path = " ".join(word for word in _split(arguments) if word != "-q")
    os.chdir(os.path.expanduser(path or "~"))
    print(os.getcwd())


def _environment(arguments: str) -> object:
    if not arguments:
        return dict(os.environ)
    name, *value = re.split(r"\s*=\s*|\s+", arguments, maxsplit=1)
    if value:
        os.environ[name] = value[0]
        print(f"env: {name}={value[0]}")
        return None
    if name not in os.environ:
        raise UsageError(f"The variable {name} is not set. Set it with %env {name}=value")
    return os.environ[name]


@unpatched.lifted()
def _write_file(arguments: list[str], body: str) -> None:
    names = [word for word in arguments if word not in ("-a", "--append")]
    if len(names) != 1:
        raise UsageError("%%writefile takes one file name, and -a to append")
    path, appends = Path(names[0]).expanduser(), names != arguments
    action = ("Appending to" if appends else "Overwriting") if path.exists() else "Writing"
    with path.open("a" if appends else "w") as file:
        file.write(body if body.endswith("\n") or not body else f"{body}\n")
    print(action, names[0])


def _timeit(arguments: str, body: str | None, caller: FrameType) -> None:
    counts = {}
    while option := _TIMEIT_OPTION.match(arguments):
        counts[option[1]] = int(option[2] or 0)
        arguments = arguments[option.end() :]
    statement, setup = (arguments, "") if body is None else (body, arguments)
    scope = caller.f_globals | dict(caller.f_locals)
    timer = timeit.Timer(statement.strip() or "pass", setup.strip() or "pass", globals=scope)
    loops = counts.get("n") or timer.autorange()[0]
    times = [total / loops for total in timer.repeat(counts.get("r") or _TIMEIT_REPEATS, loops)]
    mean = sum(times) / len(times)
    deviation = (sum((each - mean) ** 2 for each in times) / len(times)) ** 0.5
    print(
        f"{_duration(mean)} ± {_duration(deviation)} per loop "
        f"(mean ± std. dev. of {len(times)} runs, {loops:,} loops each)"
    )


def _duration(seconds: float) -> str:
    size, unit = next((pair for pair in _UNITS if seconds >= pair[0]), _UNITS[-1])
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


_LINE_MAGICS: dict[str, Callable[[str], object]] = {
    "cd": _change_directory,
    "env": _environment,
    "set_env": _environment,
    "pwd": lambda _arguments: os.getcwd(),
}
