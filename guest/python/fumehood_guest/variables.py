"""Lists the code's variables without running any of the code."""

import itertools
import sys
from collections import deque
from types import ModuleType
from typing import Any

from .text import valid

_MAX_VARIABLES = 1000
_MAX_NAME = 200
_SIZED: tuple[Any, ...] = (list, tuple, dict, set, frozenset, str, bytes, bytearray, deque)
_SHAPED = (
    ("numpy", "ndarray"),
    ("pandas", "DataFrame"),
    ("pandas", "Series"),
    ("pandas", "Index"),
    ("polars", "DataFrame"),
    ("polars", "Series"),
    ("pyarrow", "Table"),
    ("scipy.sparse", "spmatrix"),
    ("scipy.sparse", "sparray"),
    ("torch", "Tensor"),
)
# A metaclass can override `__name__`.
_type_name = vars(type)["__name__"].__get__


def describe(namespace: dict[str, Any]) -> list[dict[str, Any]]:
    """Leaves out modules and names that start with an underscore."""
    own = (
        {
            "name": valid(name[:_MAX_NAME]),
            "type": valid(_type_name(type(value))[:_MAX_NAME]),
            "shape": _shape(value),
        }
        for name, value in list(namespace.items())
        if type(name) is str and name[:1] != "_" and not issubclass(type(value), ModuleType)
    )
    return list(itertools.islice(own, _MAX_VARIABLES))


def _shape(value: object) -> list[int] | None:
    kind = type(value)
    for base in _SIZED:
        if issubclass(kind, base):
            return [base.__len__(value)]
    for module, name in _SHAPED:
        base = getattr(sys.modules.get(module), name, None)
        if base is None or not type.__subclasscheck__(base, kind):
            continue
        try:
            if module == "numpy":
                return list(base.shape.__get__(value))
            # The attributes of a subclass from elsewhere could be the code's own.
            if type(kind) is type(base) and kind.__module__.startswith(module):
                return [int(size) for size in value.shape]  # type: ignore[attr-defined]
        except Exception:
            break
    return None
