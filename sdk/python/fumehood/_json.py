"""Strict JSON, with exact integers."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Set
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID


def decode(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return json.loads(content, parse_int=_integer_or_digits)


def _integer_or_digits(digits: str) -> int | str:
    """Python refuses very long integers. A run's value gives them as strings too."""
    try:
        return int(digits)
    except ValueError:
        return digits


def encode(value: object) -> bytes:
    """NaN and the infinities become null."""
    try:
        return _STRICT.encode(value).encode()
    except ValueError:
        lenient = json.dumps(value, default=_plain)
        return json.dumps(json.loads(lenient, parse_constant=lambda _: None)).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set | Iterator | range):
        return list(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):  # Pydantic
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # NumPy
        return value.tolist()
    raise TypeError(f"a value of type {type(value).__name__} cannot be sent as JSON")


_STRICT = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
)
