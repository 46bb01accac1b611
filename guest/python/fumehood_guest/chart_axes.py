"""Reads positions on a chart's axis as the numbers, dates or categories that they stand for."""

import math
import sys
from collections.abc import Iterable
from typing import Any

from matplotlib import dates, ticker

from .text import shorten

_MAX_TICKS = 100
_MAX_LABEL = 200

Value = float | str | None


class Scale:
    def __init__(self, axis: Any) -> None:
        self._axis = axis
        low, high = sorted(axis.get_view_interval().tolist())
        margin = (high - low) * 1e-9
        positions = [float(position) for position in axis.get_majorticklocs()]
        formatter = axis.get_major_formatter()
        ticks = dict(zip(positions, map(label, formatter.format_ticks(positions)), strict=False))
        self._ticks = {at: ticks[at] for at in ticks if low - margin <= at <= high + margin}
        self._names: dict[float, str] = {}
        self._frequency = None
        self.name: str = axis.get_scale()

        converter = axis.get_converter() if hasattr(axis, "get_converter") else axis.converter
        kind = type(converter).__name__
        if "Period" in kind or type(formatter).__name__ == "TimeSeries_DateFormatter":
            self.name = "datetime"
            self._frequency = getattr(axis, "freq", None) or getattr(axis.axes, "freq", None)
        elif "Date" in kind:
            self.name = "datetime"
        elif "Category" in kind:
            self.name = "categorical"
            self._names = {at: label(name) for name, at in axis.units._mapping.items()}
            self._names |= {at: text for at, text in ticks.items() if text}
        elif isinstance(axis.get_major_locator(), ticker.FixedLocator) and _is_labelled(formatter):
            self._names = ticks

    def treat_as_categories(self, positions: Iterable[float] = ()) -> None:
        """Lets chosen tick labels name the data, provided that each of `positions` has one."""
        if self._names and all(self._names.get(position) for position in positions):
            self.name = "categorical"

    def describe(self) -> dict[str, Any]:
        ticks = list(self._ticks.items())[:_MAX_TICKS]
        read = self.value if self.name == "datetime" else number
        return {
            "label": label(self._axis.get_label_text()) or None,
            "scale": self.name,
            "ticks": [read(position) for position, _ in ticks],
            "tick_labels": [text for _, text in ticks],
        }

    def value(self, position: float) -> Value:
        if not math.isfinite(position):
            return None
        if self.name == "datetime":
            return self._date(position)
        name = self._names.get(position) if self.name == "categorical" else None
        return name or number(position)

    def category(self, position: float) -> Value:
        """Grouped bars stand beside their tick, not on it."""
        if self.name != "categorical" or position in self._names or not self._names:
            return self.value(position)
        return self.value(min(self._names, key=lambda tick: abs(tick - position)))

    def _date(self, position: float) -> Value:
        try:
            if self._frequency:
                period = sys.modules["pandas"].Period(ordinal=round(position), freq=self._frequency)
                moment = period.start_time
            else:
                moment = dates.num2date(position).replace(tzinfo=None)  # type: ignore[no-untyped-call]
        except (ValueError, OverflowError):
            return number(position)
        return str(moment.isoformat()).removesuffix("T00:00:00")


def number(value: float) -> float | None:
    """Drops the noise that arithmetic on positions leaves in the last digits."""
    return float(f"{value:.15g}") if math.isfinite(value) else None


def label(text: object) -> str:
    return shorten(str(text), _MAX_LABEL)


def _is_labelled(formatter: Any) -> bool:
    """Whether `set_ticklabels` made this formatter."""
    function = getattr(getattr(formatter, "func", None), "func", None)
    is_lookup = getattr(function, "__name__", "") == "_format_with_dict"
    return is_lookup or isinstance(formatter, ticker.FixedFormatter)
