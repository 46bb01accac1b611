"""Describes what a figure shows as bounded data, for a reader who cannot see its image."""

import itertools
import math
import weakref
from typing import Any

import numpy
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.patches import Wedge

from .chart_axes import Scale, label, number

Chart = dict[str, Any]

_MAX_SUBPLOTS = 16
_MAX_SERIES = 50
_MAX_POINTS = 2000
_MAX_OUTLIERS = 50
_BOX_FIELDS = {
    "min": "whislo", "first_quartile": "q1", "median": "med", "third_quartile": "q3",
    "max": "whishi",
}  # fmt: skip

# The statistics behind each box, by the line that marks its median.
boxes: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()


def describe(figure: Any) -> Chart:
    plots = [axes for axes in figure.axes if _is_plot(axes)]
    title = label(figure.get_suptitle()) or None
    share = _MAX_POINTS // max(1, min(len(plots), _MAX_SUBPLOTS))
    charts = [_describe_plot(axes, share) for axes in plots[:_MAX_SUBPLOTS]]
    if len(charts) == 1:
        return charts[0] | {"title": charts[0]["title"] or title}
    if not charts:
        return _bare("unknown", title)
    truncated = len(plots) > len(charts) or any(chart["truncated"] for chart in charts)
    return _bare("subplots", title) | {"truncated": truncated, "subplots": charts}


def _is_plot(axes: Any) -> bool:
    return bool(axes.get_visible() and not hasattr(axes, "_colorbar") and axes.has_data())


def _bare(kind: str, title: str | None) -> Chart:
    empty: Chart = {"x_axis": None, "y_axis": None, "series": [], "truncated": False}
    return {"kind": kind, "title": title} | empty


def _describe_plot(axes: Any, max_points: int) -> Chart:
    titles = (axes.get_title(place) for place in ("center", "left", "right"))
    chart = _bare("unknown", label(next(filter(None, titles), "")) or None)
    try:
        return chart | _Plot(axes, max_points).describe() if axes.name == "rectilinear" else chart
    except Exception:
        return chart  # Artists can be anything, and the image is still right.


class _Plot:
    def __init__(self, axes: Any, max_points: int) -> None:
        self._axes = axes
        self._room = max_points
        self._truncated = False
        self._horizontal = False
        self._x, self._y = Scale(axes.xaxis), Scale(axes.yaxis)

    def describe(self) -> Chart:
        chart: Chart
        if slices := self._slices():
            return {"kind": "pie", "series": slices, "truncated": self._truncated}
        if series := self._boxes():
            chart = {"kind": "box"}
        else:
            series = self._series()
            chart = {"kind": series[0]["kind"] if series else "unknown"}
        if chart["kind"] in ("bar", "box"):
            chart["orientation"] = "horizontal" if self._horizontal else "vertical"
        axes = {"x_axis": self._x.describe(), "y_axis": self._y.describe()}
        return chart | axes | {"series": series, "truncated": self._truncated}

    def _first(self, items: Any, count: int) -> Any:
        self._truncated |= len(items) > count
        return items[:count]

    def _sample(self, items: Any) -> Any:
        """Keeps evenly spaced items, the first and last among them."""
        if len(items) <= self._room:
            return items
        self._truncated = True
        return [items[at] for at in numpy.linspace(0, len(items) - 1, self._room, dtype=int)]

    def _slices(self) -> list[Chart]:
        wedges = [patch for patch in self._axes.patches if isinstance(patch, Wedge)]
        return [
            {
                "label": self._name(wedge, wedge.get_facecolor()),
                "fraction": round(float(wedge.theta2 - wedge.theta1) / 360, 6),
                "angle": round(float(wedge.theta2 - wedge.theta1), 4),
                "radius": number(wedge.r),
            }
            for wedge in self._first(wedges, _MAX_SERIES)
        ]

    def _boxes(self) -> list[Chart]:
        series = []
        for median in self._first(
            [line for line in self._axes.lines if line in boxes], _MAX_SERIES
        ):
            (x1, y1), (x2, y2) = median.get_xydata()[[0, -1]].tolist()
            self._horizontal = y1 != y2
            base, position = (self._y, y1 + y2) if self._horizontal else (self._x, x1 + x2)
            base.treat_as_categories()
            statistics = boxes[median]
            outliers = self._first(statistics.get("fliers", ()), _MAX_OUTLIERS)
            series.append(
                {"label": str(base.category(position / 2))}
                | {field: number(statistics[key]) for field, key in _BOX_FIELDS.items()}
                | {"outliers": [number(outlier) for outlier in outliers]}
            )
        return series

    def _series(self) -> list[Chart]:
        axes = self._axes
        bars = [each for each in axes.containers if isinstance(each, BarContainer) and len(each)]
        clouds = [each for each in axes.collections if isinstance(each, PathCollection)]
        clouds = [cloud for cloud in clouds if numpy.size(cloud.get_offsets())]
        readers = [
            *((self._bars, each) for each in bars),
            *((self._cloud, each) for each in clouds),
            *((self._line, each) for each in self._data_lines(beside_bars=bool(bars))),
        ]
        readers = self._first(readers, _MAX_SERIES)
        self._room = max(2, self._room // max(1, len(readers)))
        return [read(artist) for read, artist in readers]

    def _data_lines(self, *, beside_bars: bool) -> list[Any]:
        """Leaves out rules, error bars, and the empty lines that stand in a legend."""
        errors = [each for each in self._axes.containers if isinstance(each, ErrorbarContainer)]
        caps = {cap for container in errors for cap in container.lines[1]}
        return [
            line
            for line in self._axes.lines
            if line.get_visible() and line not in caps and len(line.get_xydata())
            if line.get_transform() is self._axes.transData
            if not (beside_bars and _is_error_bar(line))
        ]

    def _bars(self, container: Any) -> Chart:
        self._horizontal = container.orientation == "horizontal"
        base = self._y if self._horizontal else self._x
        base.treat_as_categories()
        spans = [
            (bar.get_y(), bar.get_height(), bar.get_width())
            if self._horizontal
            else (bar.get_x(), bar.get_width(), bar.get_height())
            for bar in self._sample(container)
        ]
        colour = container[0].get_facecolor()
        series: Chart = {
            "kind": "bar",
            "label": _own_label(container) or self._name(container[0], colour),
            "points": [[base.category(at + width / 2), number(size)] for at, width, size in spans],
        }
        edges = [*(at for at, _, _ in spans), spans[-1][0] + spans[-1][1]]
        touching = all(
            math.isclose(at + width, following, abs_tol=abs(width) * 1e-6)
            for (at, width, _), (following, _, _) in itertools.pairwise(spans)
        )
        if touching and len(spans) > 1 and base.name != "categorical":
            series["bin_edges"] = [base.value(edge) for edge in edges]
        return series

    def _cloud(self, cloud: Any) -> Chart:
        offsets = numpy.ma.filled(cloud.get_offsets(), numpy.nan)
        return {"kind": "scatter", "label": _own_label(cloud), "points": self._points(offsets)}

    def _line(self, line: Any) -> Chart:
        return {
            "kind": "scatter" if line.get_linestyle() == "None" else "line",
            "label": self._name(line, line.get_color()),
            "points": self._points(line.get_xydata()),
        }

    def _points(self, pairs: Any) -> list[list[Any]]:
        pairs = numpy.asarray(self._sample(pairs), float).tolist()
        self._x.treat_as_categories(x for x, _ in pairs)
        return [[self._x.value(x), self._y.value(y)] for x, y in pairs]

    def _name(self, artist: Any, colour: Any) -> str | None:
        """Seaborn and `legend([...])` leave only a colour to tie an artist to its name."""
        legend = self._axes.get_legend()
        if (name := _own_label(artist)) or legend is None:
            return name
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=False):
            read = getattr(handle, "get_facecolor", None) or getattr(handle, "get_color", None)
            if read and numpy.size(read()) in (1, 3, 4) and to_hex(read()) == to_hex(colour):
                return label(text.get_text())
        return None


def _own_label(artist: Any) -> str | None:
    text = str(artist.get_label() or "")
    return label(text) if text and not text.startswith("_") else None


def _is_error_bar(line: Any) -> bool:
    points = line.get_xydata()
    has_gaps = bool(numpy.isnan(points).any())
    is_straight = len(points) == 2 and bool((points[0] == points[1]).any())
    return _own_label(line) is None and (has_gaps or is_straight)
