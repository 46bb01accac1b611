"""Describes a DataFrame or a Series as text and as a bounded table."""

import math
import sys
from typing import Any

from .conversions import Converter, Items, Members, Number
from .text import shorten

_MAX_ROWS = 100
_MAX_COLUMNS = 50
_MAX_CELL = 200
_MAX_CELLS_IN_FULL = 50_000
_MAX_CELL_IN_FULL = 20_000
_MAX_EXACT_BITS = 63
# What pandas prints in a notebook. Elsewhere it squeezes the columns into a terminal.
_TEXT_COLUMNS = 20


def describe(value: Any, *, in_full: bool = False) -> dict[str, Any] | None:
    pandas = sys.modules.get("pandas")
    if pandas is None or not issubclass(type(value), pandas.DataFrame | pandas.Series):
        return None
    height, width, room = _MAX_ROWS, _MAX_COLUMNS, _MAX_CELL
    if in_full and 0 < value.size <= _MAX_CELLS_IN_FULL:
        height, width, room = value.size, value.size, _MAX_CELL_IN_FULL
    if value.ndim == 1:
        head = value.iloc[:height].to_frame("value" if value.name is None else value.name)
    else:
        head = value.iloc[:height, :width]
    converter = Converter()
    rows = head.itertuples(index=False, name=None) if head.shape[1] else [()] * len(head)
    table = {
        "columns": [_heading(column) for column in head.columns],
        "rows": [[_cell(converter, cell, room) for cell in row] for row in rows],
        "index": [
            [_cell(converter, part) for part in label]
            if isinstance(label, tuple)
            else _cell(converter, label)
            for label in head.index
        ],
        "total_rows": len(value),
        "total_columns": 1 if value.ndim == 1 else value.shape[1],
    }
    return {"text": _text(pandas, value), "table": table}


def _text(pandas: Any, value: Any) -> str:
    if pandas.get_option("display.max_columns") != 0:
        return repr(value)
    with pandas.option_context("display.max_columns", _TEXT_COLUMNS):
        return repr(value)


def _heading(column: object) -> str:
    parts = column if isinstance(column, tuple) else (column,)
    return shorten(" / ".join(filter(None, map(str, parts))), _MAX_CELL)


def _cell(converter: Converter, value: object, room: int = _MAX_CELL) -> object:
    plain = converter.convert(value, room)
    if isinstance(plain, Items | Members):
        plain = str(value)
    elif isinstance(plain, Number):
        plain = float(plain.text)
    elif isinstance(plain, int) and plain.bit_length() > _MAX_EXACT_BITS:
        plain = str(plain)
    if isinstance(plain, float) and not math.isfinite(plain):
        return None
    if isinstance(plain, str):
        return shorten(plain if len(plain) <= room else f"{plain[:room]}…", room + 1)
    return plain
