"""Keeps the code's patches of the standard library out of Fumehood's own work.

The modules of this package get builtins of their own, and `import os` gives them a copy of `os`
made before any code ran. That costs a run nothing, and no call site has to remember it. Libraries
that work for us still use the real modules, so those calls go inside `lifted()`.
"""

import _thread
import builtins
import contextlib
import importlib
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

from fumehood_hooks import after_import

# None has state that a copy would miss changes to.
_COPIED = (
    "stat", "genericpath", "posixpath", "os", "io", "time", "json", "re", "math", "struct",
    "select", "fcntl", "resource", "gc", "zlib", "binascii", "itertools", "functools",
    "contextlib", "importlib", "linecache", "ast",
)  # fmt: skip
# Too large to load into every fork.
_COPIED_ONCE_LOADED = ("signal", "subprocess", "shlex")
_PREFIX = f"{__package__}."

# A function takes its builtins from this name when it is defined.
_builtins = globals()["__builtins__"] = dict(vars(builtins))
_real_import = builtins.__import__

# By the identity of the real module's namespace.
_copies: dict[int, ModuleType] = {}
_originals: dict[ModuleType, dict[str, Any]] = {}


def install() -> None:
    _remember(builtins)
    modules = [importlib.import_module(name) for name in _COPIED]
    for module in modules:
        _copies[id(vars(module))] = _Copy(module.__name__)
    for module in modules:
        _copy(module)
    for name in _COPIED_ONCE_LOADED:
        after_import(name, _copy)
    _builtins["__import__"] = _import
    sys.meta_path.insert(0, _Finder)


@contextlib.contextmanager
def lifted() -> Iterator[None]:
    """Undoes the code's patches for a while, unless a thread of its own may be relying on them."""
    patches = [
        (vars(module), name, patch, original)
        for module, originals in ({} if _thread._count() else _originals).items()
        for name, original in originals.items()
        if (patch := vars(module).get(name, original)) is not original
    ]
    try:
        for namespace, name, _, original in patches:
            namespace[name] = original
        yield
    finally:
        for namespace, name, patch, _ in patches:
            namespace[name] = patch


class _Copy(ModuleType):
    def __getattr__(self, name: str) -> object:
        """For what the module has gained since, such as `importlib.util`."""
        return getattr(sys.modules[self.__name__], name)

    def __setattr__(self, name: str, value: object) -> None:
        """A change that we make is meant for the code, and is no patch to lift."""
        real = sys.modules[self.__name__]
        setattr(real, name, value)
        _originals[real].pop(name, None)


def _remember(module: ModuleType) -> None:
    _originals[module] = {name: value for name, value in vars(module).items() if callable(value)}


def _copy(module: ModuleType) -> None:
    _remember(module)
    copy = _copies.setdefault(id(vars(module)), _Copy(module.__name__))
    vars(copy)["__builtins__"] = _builtins
    vars(copy).update(
        {name: _rebind(value) for name, value in vars(module).items() if name != "__builtins__"}
    )


def _rebind(value: object) -> object:
    """Makes `os.makedirs` call the copy's `mkdir`, and so on."""
    if type(value) is ModuleType:
        return _copies.get(id(vars(value)), value)
    if type(value) is not FunctionType or not (home := _copies.get(id(value.__globals__))):
        return value
    vars(home)["__builtins__"] = _builtins
    function = FunctionType(value.__code__, vars(home), None, value.__defaults__, value.__closure__)
    function.__kwdefaults__ = value.__kwdefaults__
    vars(function).update(vars(value))
    return function


def _import(*args: Any, **kwargs: Any) -> object:
    return _rebind(_real_import(*args, **kwargs))


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _builtins
        with lifted():
            super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name.startswith(_PREFIX) else None
        if spec is not None and spec.origin is not None:
            spec.loader = _Loader(name, spec.origin)
        return spec
