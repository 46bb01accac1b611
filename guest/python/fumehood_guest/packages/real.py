"""Finds the programs that the stand-ins hide. They have only the sandbox's own network."""

import glob
import importlib.util
import os
import runpy
import shutil
import signal
import sys
import sysconfig
from typing import NoReturn

from . import RefusalError

_STAND_INS = "/opt/fumehood/bin"
_STAND_IN_MODULES = "/opt/fumehood/site"


def find(program: str) -> str | None:
    folders = (folder for folder in os.get_exec_path() if os.path.realpath(folder) != _STAND_INS)
    return shutil.which(program, path=os.pathsep.join(folders))


def become(program: str, arguments: list[str], advice: str) -> NoReturn:
    if path := find(program):
        os.execv(path, [path, *arguments])
    raise RefusalError(f"This sandbox has only a stand-in for {program}. {advice}")


def become_pip(arguments: list[str]) -> NoReturn:
    """pip runs straight from the wheel that Python, or Debian, keeps for new environments."""
    sys.path[:] = [path for path in sys.path if path != _STAND_IN_MODULES]
    sys.modules.pop("pip", None)
    if importlib.util.find_spec("pip") is None:
        folders = (f"{sysconfig.get_path('stdlib')}/ensurepip/_bundled", "/usr/share/python-wheels")
        wheels = [wheel for folder in folders for wheel in glob.glob(f"{folder}/pip-*.whl")]
        if not wheels:
            raise RefusalError(
                "This sandbox has only a stand-in for pip. Use install, list, show or freeze."
            )
        sys.path.insert(0, wheels[0])
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    os.environ.setdefault("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    sys.argv[1:] = arguments
    runpy.run_module("pip", run_name="__main__", alter_sys=True)
    sys.exit(0)
