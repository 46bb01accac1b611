"""Decides which JSON shape a Python object takes, one level at a time.

Libraries are looked up in `sys.modules`, never imported: no value has a type from a module
that nobody loaded.
"""

import signal
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, MappingView
from types import SimpleNamespace
from typing import Any, NoReturn

from .text import shorten

# Fewer digits than the lowest limit that sys.set_int_max_str_digits accepts.
PLAIN_INTEGER_BITS = 2048

_MAX_ROWS = 1000
_MAX_COLUMNS = 200
_MAX_REPR = 10_000
_MAX_SORTED_SET = 100_000
_MAX_DECIMAL_EXPONENT = 300
_REPR_SECONDS = 2.0
_ARRAY_CHUNK = 4096


class Number:
    """The text of a JSON number."""

    def __init__(self, text: str) -> None:
        self.text = text


class Items:
    """The contents of a JSON array, produced on demand."""

    def __init__(self, items: Iterable[object]) -> None:
        self.items = items


class Members:
    """The contents of a JSON object, produced on demand."""

    def __init__(self, pairs: Iterable[tuple[object, object]]) -> None:
        self.pairs = pairs


Plain = None | bool | int | float | str | Number | Items | Members


class Converter:
    """Converts the parts of one value, and remembers whether it left anything out."""

    def __init__(self) -> None:
        self.shortened = False
        self._repr_seconds_left = _REPR_SECONDS

    def convert(self, value: Any, room: int) -> Plain:
        """Converts `value`. Text may be cut, but only to something longer than `room`."""
        if value is None or isinstance(value, bool | Items | Members):
            return value
        if isinstance(value, dict):
            return Members(value.items())
        if isinstance(value, list | tuple):
            return Items(value)
        if _is(value, "numpy", "generic", "ndarray"):
            return self._from_numpy(value, room)
        if isinstance(value, str):
            return str.__getitem__(value, slice(room + 1))
        if isinstance(value, int):
            return int.__index__(value)
        if isinstance(value, float):
            return float.__float__(value)
        if isinstance(value, set | frozenset):
            return Items(_ordered(value))
        if isinstance(value, bytes | bytearray):
            return _from_bytes(value, room)
        if isinstance(value, Mapping):
            return Members(value.items())
        if isinstance(value, deque | range | MappingView) or _is(value, "array", "array"):
            return Items(value)
        if type(value).__module__.startswith("pandas") or _is(value, "pandas", "DataFrame"):
            return self._from_pandas(value, room)
        return self._from_standard_library(value, room)

    def describe(self, value: object) -> str:
        """Gives a bounded repr, whatever the object's own `__repr__` does."""
        try:
            text = self._timed_repr(value)
        except BaseException:
            return shorten(object.__repr__(value), _MAX_REPR)
        self.shortened |= len(text) > _MAX_REPR
        return shorten(text, _MAX_REPR)

    def _timed_repr(self, value: object) -> str:
        if self._repr_seconds_left <= 0:
            self.shortened = True
            raise TimeoutError
        started = time.monotonic()
        handler = signal.signal(signal.SIGALRM, _interrupt_repr)
        try:
            signal.setitimer(signal.ITIMER_REAL, self._repr_seconds_left)
            return str.__str__(repr(value))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
            self._repr_seconds_left -= time.monotonic() - started

    def _from_standard_library(self, value: Any, room: int) -> Plain:
        if _is(value, "datetime", "date", "time"):
            return str(value.isoformat())
        if _is(value, "datetime", "timedelta"):
            return _duration(value)
        if _is(value, "decimal", "Decimal"):
            if not value.is_finite():
                return None
            text = sys.modules["decimal"].Decimal.__str__(value)
            # Most parsers would turn a number this far out into infinity or zero.
            return Number(text) if abs(value.adjusted()) <= _MAX_DECIMAL_EXPONENT else str(text)
        if _is(value, "enum", "Enum"):
            return self.convert(value.value, room)
        if _is(value, "uuid", "UUID") or _is(value, "pathlib", "PurePath"):
            return str(value)
        if isinstance(value, SimpleNamespace):
            return Members(vars(value).items())
        if hasattr(type(value), "__dataclass_fields__"):
            fields = sys.modules["dataclasses"].fields(value)
            return Members((field.name, getattr(value, field.name)) for field in fields)
        return self.describe(value)

    def _from_numpy(self, value: Any, room: int) -> Plain:
        numpy = sys.modules["numpy"]
        if isinstance(value, numpy.ndarray):
            if value.ndim:
                return Items(_array_items(value))
            if _is(value, "numpy.ma", "MaskedArray") and value.mask.any():
                return None
            return self.convert(value[()], room)
        kind = value.dtype.kind
        if kind == "f":
            return float(str(value)) if value.itemsize < 8 else float(value)  # 0.1 stays 0.1.
        if kind in "Mm" and numpy.isnat(value):
            return None
        if kind == "M":
            in_seconds = value.astype("datetime64[s]")
            has_fraction_unit = numpy.datetime_data(value.dtype)[0] in ("ms", "us", "ns")
            return str(in_seconds if has_fraction_unit and in_seconds == value else value)
        if kind == "m":
            return _duration(value.astype("timedelta64[us]").item())
        if value.dtype.names:
            return Members((name, value[name]) for name in value.dtype.names)
        return self.describe(value) if kind == "c" else self.convert(value.item(), room)

    def _from_pandas(self, value: Any, room: int) -> Plain:
        pandas = sys.modules["pandas"]
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.DataFrame):
            head = value.iloc[:_MAX_ROWS, :_MAX_COLUMNS]
            self.shortened |= head.shape != value.shape
            rows = Items(head.itertuples(index=False, name=None))
            table = {"shape": value.shape, "columns": head.columns, "index": head.index}
            return Members([*table.items(), ("data", rows)])
        if isinstance(value, pandas.Series):
            self.shortened |= len(value) > _MAX_ROWS
            return Members(value.iloc[:_MAX_ROWS].items())
        if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
            return Items(value)
        if isinstance(value, pandas.Period | pandas.Interval) or _is(
            value, "pandas.api.extensions", "ExtensionDtype"
        ):
            return str(value)
        return self._from_standard_library(value, room)


def digits(number: int) -> str:
    """Writes an integer in decimal, free of `str`'s digit limit and its quadratic time."""
    import decimal

    context = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX)
    powers: dict[int, decimal.Decimal] = {}

    def convert(part: int, bits: int) -> decimal.Decimal:
        if bits <= PLAIN_INTEGER_BITS:
            return decimal.Decimal(part)
        half = bits // 2
        if half not in powers:
            powers[half] = context.power(2, half)
        high, low = convert(part >> half, bits - half), convert(part & ((1 << half) - 1), half)
        return context.fma(high, powers[half], low)

    return str(convert(number, number.bit_length()))


def _is(value: object, module_name: str, *class_names: str) -> bool:
    module = sys.modules.get(module_name)
    return module is not None and any(
        isinstance(value, getattr(module, name, ())) for name in class_names
    )


def _interrupt_repr(_number: int, _frame: object) -> NoReturn:
    raise KeyboardInterrupt  # Unlike TimeoutError, it passes through `except Exception`.


def _ordered(members: set[Any] | frozenset[Any]) -> Iterable[object]:
    try:
        return sorted(members) if len(members) <= _MAX_SORTED_SET else members
    except Exception:
        return members


def _from_bytes(data: bytes | bytearray, room: int) -> str:
    """Gives UTF-8 as text, and anything else as a Python literal."""
    limit = 4 * (room + 1)
    head = bytes(data[:limit])
    try:
        return head.decode()
    except UnicodeDecodeError as error:
        cut_a_character = len(data) > limit and error.end == limit
        return head[: error.start].decode() if cut_a_character else repr(head)


def _duration(delta: Any) -> str:
    """Writes a timedelta in ISO 8601."""
    sign = "-" if delta.days < 0 else ""
    delta = abs(delta)
    minutes, seconds = divmod(delta.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    fraction = f".{delta.microseconds:06}".rstrip("0.")
    return f"{sign}P{delta.days}DT{hours}H{minutes}M{seconds}{fraction}S"


def _array_items(array: Any) -> Iterator[object]:
    if _is(array, "numpy", "matrix"):
        array = array.A  # A matrix's rows are matrices too, without end.
    if array.ndim == 1 and (array.dtype.kind in "biu" or array.dtype == float):
        for start in range(0, len(array), _ARRAY_CHUNK):
            yield from array[start : start + _ARRAY_CHUNK].tolist()
    else:
        yield from array
