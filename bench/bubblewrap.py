"""The baseline sandbox: the template's Python under bubblewrap, read-only and offline."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from .errors import BenchError
from .template import Template

PYTHON = "/opt/template/venv/bin/python"

_SYSTEM_PATHS = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")
_VARIABLES = {
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "PATH": "/opt/template/venv/bin:/usr/bin:/bin",
    "MPLBACKEND": "agg",
    "MPLCONFIGDIR": "/tmp/.matplotlib",
    # Starting a thread pool would only slow the import down.
    "OPENBLAS_NUM_THREADS": "1",
}


def command(template: Template, inputs: Sequence[Path] = ()) -> list[str]:
    """The command that starts Python in /workspace; append Python's own arguments."""
    program = shutil.which("bwrap")
    if program is None:
        raise BenchError("bubblewrap is not installed (Debian, Ubuntu: apt install bubblewrap)")
    words = [program, "--unshare-all", "--die-with-parent", "--new-session", "--clearenv"]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/workspace"]
    for path in map(Path, _SYSTEM_PATHS):
        if path.is_symlink():
            words += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            words += _read_only(path, str(path))
    if not template.python_prefix.is_relative_to("/usr"):
        words += _read_only(template.python_prefix, str(template.python_prefix))
    words += _read_only(template.folder, "/opt/template")
    # matplotlib scans every font unless it finds its list in a writable folder.
    for font_list in template.folder.glob("venv/share/matplotlib/fontlist-*.json"):
        words += _read_only(font_list, f"{_VARIABLES['MPLCONFIGDIR']}/{font_list.name}")
    for path in inputs:
        words += _read_only(path, f"/workspace/input/{path.name}")
    for name, value in _VARIABLES.items():
        words += ["--setenv", name, value]
    words += ["--dir", "/workspace/output", "--chdir", "/workspace", "--remount-ro", "/"]
    return [*words, PYTHON]


def _read_only(source: Path, destination: str) -> list[str]:
    return ["--ro-bind", str(source), destination]
