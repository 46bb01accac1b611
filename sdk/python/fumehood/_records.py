"""Turns the server's JSON into dataclasses. Fields that this client does not know stay in `raw`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import datetime
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, TypeVar, Union, get_args, get_origin, get_type_hints

from ._dual import Bound

if TYPE_CHECKING:
    from ._api import Api

R = TypeVar("R", bound="Record")
_Reader = Callable[[Any, "Api[Any]"], Any]
_readers: dict[type, list[tuple[str, _Reader]]] = {}


@dataclass(frozen=True)
class Record:
    raw: dict[str, Any] = field(repr=False, compare=False)
    """The JSON as it came."""

    def __getstate__(self) -> dict[str, Any]:
        """A copy holds the data, and neither the connection nor the key."""
        return {name: value for name, value in vars(self).items() if name != "_api"}


def load(kind: type[R], data: dict[str, Any], api: "Api[Any]") -> R:
    if kind not in _readers:
        _readers[kind] = _readers_of(kind)
    record = kind(data, **{name: read(data.get(name), api) for name, read in _readers[kind]})
    if isinstance(record, Bound):
        object.__setattr__(record, "_api", api)
    return record


def _readers_of(kind: type[Record]) -> list[tuple[str, _Reader]]:
    hints = get_type_hints(kind, localns={"Api": list})  # `_api` is not a field.
    return [(each.name, _reader(hints[each.name])) for each in fields(kind) if each.name != "raw"]


def _reader(hint: Any) -> _Reader:
    origin = get_origin(hint) or hint
    if origin in (Union, UnionType):
        return _reader(next(member for member in get_args(hint) if member is not NoneType))
    if origin is list:
        read = _reader(get_args(hint)[0])
        return lambda items, api: [read(item, api) for item in items or ()]
    if origin is datetime:
        return lambda text, _: text and parse_time(text)
    if isinstance(origin, type) and issubclass(origin, Record):
        return lambda data, api: None if data is None else load(origin, data, api)
    return lambda value, _: value


def parse_time(text: str) -> datetime:
    # Python 3.10 reads neither `Z` nor a fraction of any length.
    exact = re.sub(r"\.(\d+)", lambda digits: f".{digits[1]:0<6.6}", text)
    return datetime.fromisoformat(re.sub("[Zz]$", "+00:00", exact))
