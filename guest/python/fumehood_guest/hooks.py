"""Adapts libraries as they are imported, be that by the fork server or by the user's code."""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# The guest module whose `install()` runs once each library module has loaded.
_ADAPTERS = {
    "IPython.core.display_functions": "ipython",
    "PIL.Image": "pictures",
    "inspect": "history",
    "matplotlib": "fonts",
    "matplotlib.figure": "saving",
    "matplotlib.pyplot": "plotting",
    "multiprocessing.context": "start_method",
    "multiprocessing.spawn": "history",
}


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
        for name in _ADAPTERS.keys() & sys.modules.keys():
            _adapt(sys.modules[name], _ADAPTERS[name])


def replaces(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Installs the decorated function in place of `owner.name`, which it receives first."""
    original = getattr(owner, name)

    def replace(replacement: Callable[..., Any]) -> None:
        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, wrapper)

    return replace


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _ADAPTERS:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and spec.loader is not None:
            _adapt_after_loading(spec.loader, _ADAPTERS[name])
        return spec


def _adapt_after_loading(loader: Any, adapter: str) -> None:
    load = loader.exec_module

    def exec_module(module: ModuleType) -> None:
        del loader.exec_module
        load(module)
        _adapt(module, adapter)

    loader.exec_module = exec_module


def _adapt(module: ModuleType, adapter: str) -> None:
    importlib.import_module(f"{__package__}.{adapter}").install(module)
