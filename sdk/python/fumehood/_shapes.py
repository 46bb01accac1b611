"""A type hint as a JSON Schema, and the way back from JSON to that type."""

import dataclasses
from collections import abc
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from ._records import parse_time

Schema = dict[str, Any]

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_TEXTS: dict[Any, tuple[Schema, Callable[[str], Any]]] = {
    datetime: ({"format": "date-time"}, parse_time),
    date: ({"format": "date"}, date.fromisoformat),
    time: ({"format": "time"}, time.fromisoformat),
    UUID: ({"format": "uuid"}, UUID),
    Decimal: ({"description": "A decimal number"}, Decimal),
    Path: ({}, Path),
}
_ARRAYS: dict[Any, Callable[[Any], Any]] = {
    **dict.fromkeys((list, abc.Sequence, abc.Collection, abc.Iterable), list),
    **{kind: kind for kind in (set, frozenset, tuple)},
}


class Shape(NamedTuple):
    schema: Schema
    load: Callable[[Any], Any]
    """Raises one of `MISFITS` if the value is of another shape."""


MISFITS = (TypeError, ValueError, ArithmeticError)


class Shapes:
    """The shapes of one tool. `definitions` gathers the `$defs` that they refer to."""

    def __init__(self) -> None:
        self.definitions: Schema = {}
        self._under_way: set[type] = set()

    def of(self, hint: Any) -> Shape:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint in (Any, object):
            return Shape({}, lambda value: value)
        if origin is Annotated:
            return self._annotated(*arguments)
        if origin in (Union, UnionType):
            return _union([self.of(member) for member in arguments])
        if origin is Literal:
            return _choice(arguments)
        if hint is None or origin in _SCALARS:
            return _scalar(hint or NoneType)
        if origin in _TEXTS:
            keywords, parse = _TEXTS[origin]
            return Shape({"type": "string", **keywords}, lambda text: parse(_expect(text, str)))
        if origin is tuple and arguments and ... not in arguments:
            return _row([self.of(member) for member in arguments])
        if origin in _ARRAYS:
            item, build = self.of(arguments[0] if arguments else Any), _ARRAYS[origin]
            schema = {"type": "array", "items": item.schema}
            return Shape(schema, lambda items: build(map(item.load, _expect(items, list))))
        if origin in (dict, abc.Mapping, abc.MutableMapping):
            return self._mapping(*arguments)
        # typing and typing_extensions each have their own of these.
        if getattr(origin, "_name", None) in ("Required", "NotRequired", "ReadOnly"):
            return self.of(arguments[0])
        if hasattr(hint, "__supertype__"):  # NewType
            return self.of(hint.__supertype__)
        if hasattr(hint, "__value__"):  # type X = ...
            return self.of(hint.__value__)
        return self._class(hint)

    def of_fields(self, hints: Mapping[str, Any], required: abc.Container[str]) -> Shape:
        shapes = {name: self.of(hint) for name, hint in hints.items()}
        needed = [name for name in shapes if name in required]

        def load(members: Any) -> dict[str, Any]:
            if not {*needed} <= _expect(members, dict).keys() <= shapes.keys():
                raise ValueError(f"expected the keys {', '.join(shapes)}")
            return {name: shapes[name].load(value) for name, value in members.items()}

        properties = {name: shape.schema for name, shape in shapes.items()}
        schema = {"type": "object", "properties": properties, "required": needed}
        return Shape(schema | {"additionalProperties": False}, load)

    def _annotated(self, hint: Any, *notes: Any) -> Shape:
        schema, load = self.of(hint)
        for note in notes:
            text = note if isinstance(note, str) else getattr(note, "description", None)
            extra = note if isinstance(note, dict) else {"description": text} if text else {}
            schema = schema | extra
        return Shape(schema, load)

    def _mapping(self, key_hint: Any = str, value_hint: Any = Any) -> Shape:
        key, value = self.of(key_hint), self.of(value_hint)
        if key.schema.get("type", "string") != "string":
            raise TypeError(f"JSON's keys are strings, and cannot be {key_hint!r}")
        return Shape(
            {"type": "object", "additionalProperties": value.schema},
            lambda members: {key.load(k): value.load(v) for k, v in _expect(members, dict).items()},
        )

    def _class(self, kind: Any) -> Shape:
        if isinstance(kind, type) and issubclass(kind, Enum):
            return _choice(tuple(kind))
        if hasattr(kind, "model_json_schema"):  # Pydantic
            schema = kind.model_json_schema()
            self.definitions |= schema.pop("$defs", {})
            return Shape(schema, kind.model_validate)
        is_dataclass = isinstance(kind, type) and dataclasses.is_dataclass(kind)
        if kind in self._under_way or not (is_dataclass or hasattr(kind, "__required_keys__")):
            raise TypeError(f"no JSON Schema can be made for {kind!r}")
        hints = get_type_hints(kind, include_extras=True)
        if is_dataclass:
            fields = [field for field in dataclasses.fields(kind) if field.init]
            hints = {field.name: hints[field.name] for field in fields}
            required = {f.name for f in fields if f.default is f.default_factory}  # Both missing.
        else:
            required = kind.__required_keys__
        self._under_way.add(kind)
        schema, load = self.of_fields(hints, required)
        self._under_way.remove(kind)
        return Shape(schema, lambda members: kind(**load(members)))


def _expect(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, and got {type(value).__name__}")
    return value


def _scalar(kind: type) -> Shape:
    def load(value: Any) -> Any:
        # JSON Schema counts 2 as a number, and 2.0 as an integer.
        is_whole = type(value) is float and value.is_integer()
        if kind is float and type(value) is int:
            return value
        return int(value) if kind is int and is_whole else _expect(value, kind)

    return Shape({"type": _SCALARS[kind]}, load)


def _choice(options: tuple[Any, ...]) -> Shape:
    values = [option.value if isinstance(option, Enum) else option for option in options]
    kinds = {_SCALARS.get(type(value)) for value in values}
    typed = {"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}
    return Shape({**typed, "enum": values}, lambda value: options[values.index(value)])


def _row(members: list[Shape]) -> Shape:
    def load(items: Any) -> tuple[Any, ...]:
        pairs = zip(members, _expect(items, list), strict=True)
        return tuple(member.load(item) for member, item in pairs)

    schema = {"type": "array", "prefixItems": [member.schema for member in members]}
    return Shape(schema | {"minItems": len(members), "maxItems": len(members)}, load)


def _union(members: list[Shape]) -> Shape:
    def load(value: Any) -> Any:
        for member in members:
            try:
                return member.load(value)
            except MISFITS:
                continue
        raise ValueError(f"{value!r:.100} fits none of the allowed types")

    return Shape({"anyOf": [member.schema for member in members]}, load)
