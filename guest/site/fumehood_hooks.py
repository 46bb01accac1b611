"""Calls a function once a module has loaded. Every Python runs this, so it imports little."""

import sys
from _frozen_importlib_external import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_callbacks: "dict[str, list[Callable[[ModuleType], object]]]" = {}


def after_import(name: str, callback: "Callable[[ModuleType], object]") -> None:
    _callbacks.setdefault(name, []).append(callback)
    if name in sys.modules:
        callback(sys.modules[name])


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in _callbacks:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and spec.loader is not None:
            _call_after_loading(spec.loader, name)
        return spec


def _call_after_loading(loader: "Any", name: str) -> None:
    load = loader.exec_module

    def exec_module(module: "ModuleType") -> None:
        del loader.exec_module
        load(module)
        for callback in _callbacks[name]:
            callback(module)

    loader.exec_module = exec_module


sys.meta_path.insert(0, _Finder)
