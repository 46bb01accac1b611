"""Adapts libraries as they are imported, be that by the fork server or by the user's code."""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from fumehood_hooks import after_import

from . import unpatched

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


@functools.cache
def install() -> None:
    for name, adapter in _ADAPTERS.items():
        after_import(name, functools.partial(_adapt, adapter))


def replaces(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Installs the decorated function in place of `owner.name`, which it receives first."""
    original = getattr(owner, name)

    def replace(replacement: Callable[..., Any]) -> None:
        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, wrapper)

    return replace


def _adapt(adapter: str, module: ModuleType) -> None:
    with unpatched.lifted():
        importlib.import_module(f"{__package__}.{adapter}").install(module)
