"""Searches the heap for objects by the names of their classes, so that nothing is imported."""

import gc
import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

Found = dict[str, list[Any]]

_BATCH = 1000


def find(classes: Iterable[str]) -> Found:
    """Gives the instances of each `module.Class`, also those that the collector does not track."""
    wanted = set(classes)
    found: dict[str, dict[int, Any]] = defaultdict(dict)
    matches: dict[type, set[str]] = {}
    # The fork server's objects are frozen, and so not listed. `__main__` is one of them.
    modules = [module for module in sys.modules.values() if type(module) is type(sys)]
    pending = [*map(vars, modules), *gc.get_objects()]

    def note(items: list[Any]) -> None:
        for kind in set(map(type, items)):
            if kind not in matches:
                matches[kind] = wanted.intersection(map(_name, kind.__mro__))
            for name in matches[kind]:
                found[name].update((id(item), item) for item in items if type(item) is kind)

    note(pending)
    while pending:
        children = gc.get_referents(*pending[-_BATCH:])
        del pending[-_BATCH:]
        note(children)
        pending += [
            child
            for child in children
            if (type(child) is dict or type(child) is tuple) and not gc.is_tracked(child)
        ]
    return {name: list(found[name].values()) for name in wanted}


def parts(item: object) -> list[Any]:
    """Gives what an object refers to, be it directly or as an attribute."""
    direct = gc.get_referents(item)
    return direct + gc.get_referents(*(part for part in direct if type(part) is dict))


def _name(kind: type) -> str:
    return f"{getattr(kind, '__module__', '')}.{kind.__name__}"
