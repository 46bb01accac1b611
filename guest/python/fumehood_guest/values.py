"""Writes any Python value as strict JSON of bounded size and depth."""

import math
import sys
from collections.abc import Iterable
from json.encoder import encode_basestring

from . import conversions
from .conversions import Items, Members, Number
from .text import valid

MAX_DEPTH = 64

_MAX_KEY_BYTES = 1024
# Python's own JSON parser refuses longer integers, so those travel as strings of digits.
_NUMBER_BOUND = 10**4300
_STACK_ALLOWANCE = 500


class _FullError(Exception):
    """Nothing more fits."""


def encode(value: object, max_bytes: int, max_depth: int = MAX_DEPTH) -> tuple[str, bool]:
    """Gives JSON text of at most `max_bytes`, and whether part of the value was left out."""
    recursion_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(recursion_limit, _STACK_ALLOWANCE))
    writer = _Writer(max_bytes, max_depth, conversions.Converter())
    try:
        writer.write(value)
    except _FullError:
        writer.truncated = True
    finally:
        sys.setrecursionlimit(recursion_limit)
    return "".join(writer.parts) or "null", writer.truncated or writer.converter.shortened


class _Writer:
    """Visits only as much of a value as fits, and leaves valid JSON wherever it stops."""

    def __init__(self, room: int, max_depth: int, converter: conversions.Converter) -> None:
        self.parts: list[str] = []
        self.truncated = False
        self.converter = converter
        self._room = room
        self._max_depth = max_depth
        self._ancestors: list[int] = []

    def write(self, value: object, prefix: str = "") -> None:
        """Writes `prefix` (a comma, a key) only if some of `value` fits after it."""
        if value is None:
            self._append(prefix + "null")
        elif type(value) is str:
            self._write_string(value, prefix)
        elif type(value) is bool:
            self._append(prefix + ("true" if value else "false"))
        elif type(value) is int:
            self._write_integer(value, prefix)
        elif type(value) is float:
            self._append(prefix + (repr(value) if math.isfinite(value) else "null"))
        else:
            self._write_converted(value, prefix)

    def _append(self, text: str) -> None:
        size = _size(text)
        if size > self._room:
            raise _FullError
        self._room -= size
        self.parts.append(text)

    def _write_string(self, text: str, prefix: str) -> None:
        room = self._room - _size(prefix)
        if len(text) <= room and _size(quoted := encode_basestring(valid(text))) <= room:
            self._append(prefix + quoted)
            return
        text = valid(text[: max(room, 0)])
        while text and (size := _size(encode_basestring(text + "…"))) > room:
            text = text[: len(text) * room // size]
        if text:
            self._append(prefix + encode_basestring(text + "…"))
        raise _FullError

    def _write_integer(self, number: int, prefix: str) -> None:
        if number.bit_length() <= conversions.PLAIN_INTEGER_BITS:
            self._append(prefix + repr(number))
        elif number.bit_length() * math.log10(2) + 4 > self._room - _size(prefix):
            # Leading digits alone would read as a different number.
            self.truncated = True
            self._write_string(f"<int of {number.bit_length()} bits>", prefix)
        elif abs(number) < _NUMBER_BOUND:
            self._append(prefix + conversions.digits(number))
        else:
            self._write_string(conversions.digits(number), prefix)

    def _write_converted(self, value: object, prefix: str) -> None:
        if id(value) in self._ancestors:
            self._write_string("<circular reference>", prefix)
            return
        parts, room = len(self.parts), self._room
        try:
            plain = self.converter.convert(value, room)
            if isinstance(plain, Number):
                self._append(prefix + plain.text)
            elif isinstance(plain, Items | Members):
                self._write_container(plain, id(value), prefix)
            else:
                self.write(plain, prefix)
        except _FullError:
            raise
        except BaseException:
            # The value's own methods failed, or a thread changed it under us.
            del self.parts[parts:]
            self._room = room
            self._write_string(self.converter.describe(value), prefix)

    def _write_container(self, container: Items | Members, identity: int, prefix: str) -> None:
        if len(self._ancestors) == self._max_depth:
            self.truncated = True
            self._write_string("<nested too deeply>", prefix)
            return
        is_array = isinstance(container, Items)
        self._room -= 1  # Keeps space for the closing bracket.
        self._append(prefix + ("[" if is_array else "{"))
        self._ancestors.append(identity)
        try:
            if isinstance(container, Items):
                for position, item in enumerate(container.items):
                    self.write(item, "," if position else "")
            else:
                self._write_members(container.pairs)
        finally:
            self._ancestors.pop()
            self.parts.append("]" if is_array else "}")

    def _write_members(self, pairs: Iterable[tuple[object, object]]) -> None:
        uses: dict[str, int] = {}
        for key, value in pairs:
            separator = "," if uses else ""
            name = stem = self._key(key)
            while name in uses:  # 1 and "1" are different keys in Python.
                uses[stem] += 1
                name = f"{stem} ({uses[stem]})"
            uses[name] = 1
            self.write(value, f"{separator}{encode_basestring(name)}:")

    def _key(self, key: object) -> str:
        """Gives a key that is not a string the text that it would have as a value."""
        if type(key) is not str:
            try:
                plain = self.converter.convert(key, _MAX_KEY_BYTES)
            except BaseException:
                plain = self.converter.describe(key)
            if type(plain) is not str:
                return self._json_key(key)
            key = plain
        if len(key) > self._room:
            raise _FullError
        return valid(key)

    def _json_key(self, key: object) -> str:
        writer = _Writer(_MAX_KEY_BYTES, self._max_depth, self.converter)
        writer._ancestors = self._ancestors
        try:
            writer.write(key)
        except _FullError:
            writer.truncated = True
        self.truncated |= writer.truncated
        return "".join(writer.parts)


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())
