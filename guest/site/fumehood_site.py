"""Fits every Python in a sandbox to it. The template's `fumehood.pth` imports this."""

import os
import site
import sys
from _frozen_importlib import ModuleSpec, module_from_spec
from _frozen_importlib_external import PathFinder, spec_from_file_location

from fumehood_hooks import after_import

_WORKSPACE = "/workspace"
_INSTALLED = "/opt/packages/python"
_GUEST = "/opt/fumehood/python"
_HERE = os.path.dirname(__file__)
# The module in this folder whose `install()` runs once each library module has loaded.
_ADAPTERS = {
    "glob": "fumehood_glob",
    "pathlib": "fumehood_glob",
    "pandas.errors": "fumehood_pandas",
    "pandas.core.arrays.string_": "fumehood_pandas",
}


class _Watcher:
    """Finds no module itself: before each import, it looks for an install since the last one."""

    seen: tuple[int, int] | None = None

    @classmethod
    def find_spec(cls, *_arguments: object, **_options: object) -> None:
        try:
            status = os.stat(_INSTALLED)
        except OSError:
            return
        # Each install puts a new folder in the place of the old.
        if cls.seen != (version := (status.st_ino, status.st_ctime_ns)):
            cls.seen = version
            for finder in sys.meta_path:
                if forget := getattr(finder, "invalidate_caches", None):
                    forget()
            site.addsitedir(_INSTALLED)


class _Unlisted:
    """Python imports only what a folder lists, and the workspace leaves some names out."""

    @staticmethod
    def find_spec(name: str, path: object = None, _target: object = None) -> ModuleSpec | None:
        if path is not None or not any(map(_is_workspace, sys.path)):
            return None
        if os.path.islink(file := f"{_WORKSPACE}/{name}.py") and os.path.isfile(file):
            return spec_from_file_location(name, file)
        if not os.path.isdir(folder := f"{_WORKSPACE}/{name}"):
            return None
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [folder]
        return spec


def _is_workspace(folder: str) -> bool:
    try:
        return os.path.samefile(folder or ".", _WORKSPACE)
    except (OSError, TypeError, ValueError):
        return False


def _adapt(module: object) -> None:
    """By path, since the code may have taken this folder off `sys.path`."""
    name = _ADAPTERS[vars(module)["__name__"]]
    if name not in sys.modules and (spec := PathFinder.find_spec(name, [_HERE])) and spec.loader:
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    sys.modules[name].install(module)


def stand_in(program: str) -> None:
    """Acts as `pip`, `uv`, `conda` or `npm`, and exits."""
    sys.path.append(_GUEST)
    from fumehood_guest.packages import stand_ins

    sys.exit(stand_ins.main(program, sys.argv[1:]))


sys.path.append(_INSTALLED)
sys.meta_path.insert(0, _Watcher)
_Watcher.find_spec()
sys.meta_path.append(_Unlisted)
for _name in _ADAPTERS:
    after_import(_name, _adapt)
