"""Decides which figures become files and displays, so that each chart comes back once."""

import contextlib
import os
import re
import sys
import weakref
import zlib
from typing import Any

from matplotlib._pylab_helpers import Gcf
from matplotlib.figure import Figure

from . import charts, rendering
from .outlet import Display, create_file, is_collected, outlet, relative
from .text import shorten

_MAX_TEXT = 300
_MAX_FAILURES = 5
# The formats that a display can hold, best first.
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg")
_MAY_SAVE = re.compile("savefig|print_figure")
_MAY_MOVE = re.compile("move|unlink|rename|os.replace|rmtree")


class _Chart:
    """One figure while it holds the same data. New titles or layout keep it the same chart."""

    def __init__(self, figure: Any) -> None:
        self.figure = weakref.ref(figure)
        self.marks = [weakref.ref(mark) for mark in _marks(figure)]
        self.display: Display = {}
        self.path: str | None = None
        self.shown = False
        self.sent = False
        # The checksum of the file if we wrote it; None if the code did.
        self.checksum: int | None = None

    def is_current(self) -> bool:
        figure = self.figure()
        return figure is not None and [mark() for mark in self.marks] == _marks(figure)

    def is_settled(self) -> bool:
        """Whether its file is final, as far as the text of the code tells."""
        is_saved = self.checksum is None and _rank(self.path) == 0
        return not (_MAY_MOVE if is_saved else _MAY_SAVE).search(outlet.code)


class Gallery:
    """The charts of one run. A display waits only while a later save could change its file."""

    def __init__(self) -> None:
        self._latest: weakref.WeakKeyDictionary[Any, _Chart] = weakref.WeakKeyDictionary()
        self._waiting: list[_Chart] = []
        self._failures = 0

    def show(self, figure: Any, *, is_value: bool = False) -> None:
        if not (figure.axes or figure.texts or _marks(figure)):
            return
        chart = self._chart(figure)
        if chart.sent and not chart.shown and _rank(chart.path) == len(_IMAGE_SUFFIXES):
            chart = self._latest[figure] = _Chart(figure)
        if _rank(chart.path) == len(_IMAGE_SUFFIXES):
            if not chart.shown:
                self._capture(chart)
        elif chart.checksum is not None and figure.stale:
            # Data can change in place, as it does between the frames of an animation.
            previous, chart = chart, _Chart(figure)
            if not self._capture(chart, unless=previous.checksum):
                return
            self._latest[figure] = chart
        chart.shown = True
        if chart.path and not chart.display:
            self._enqueue(chart, figure)
        if is_value and chart.display:
            chart.display["is_value"] = True
        if outlet.is_open() and all(waiting.is_settled() for waiting in self._waiting):
            self.send()

    def make_way(self, path: str) -> None:
        """Moves a captured chart aside when the code is about to save under the same name."""
        for chart in self._waiting:
            if chart.path == path and chart.checksum is not None:
                with contextlib.suppress(OSError):
                    moved = create_file("figure", "png", b"")
                    os.replace(path, moved)
                    chart.path = moved

    def note_saved(self, figure: Any, path: str) -> None:
        """Lets the code's own file stand for the chart, in place of any capture."""
        if not is_collected(path):
            return
        chart = self._chart(figure)
        if chart.sent:
            return
        is_image = _rank(path) < len(_IMAGE_SUFFIXES)
        if chart.path and chart.checksum is not None and is_image:
            with contextlib.suppress(OSError):
                os.unlink(chart.path)
        elif chart.path and chart.path != path and _rank(chart.path) <= _rank(path):
            return
        if is_image:  # Whatever was only saved under this name is gone.
            self._waiting = [c for c in self._waiting if c is chart or c.shown or c.path != path]
        chart.path, chart.checksum = path, None
        self._enqueue(chart, figure)

    def capture_the_rest(self) -> None:
        """Shows the open figures that were neither shown nor saved."""
        for figure in open_figures():
            if figure in self._latest and not _marks(figure):
                continue  # Cleared after use.
            chart = self._chart(figure)
            if not chart.shown and not (chart.path and os.path.isfile(chart.path)):
                chart.path = None
                self.show(figure)

    def send(self) -> None:
        waiting, self._waiting = self._waiting, []
        for chart in waiting:
            if chart.path and not os.path.isfile(chart.path):
                chart.path = None
                if chart.shown and chart.is_current():
                    self._capture(chart)
            if chart.path:
                chart.sent = True
                if _rank(chart.path) < len(_IMAGE_SUFFIXES):
                    chart.display["image"] = relative(chart.path)
                outlet.display(chart.display)
            else:
                chart.display = {}

    def clear(self) -> None:
        """Leaves the next run of a session without a figure, as a notebook does."""
        Gcf.destroy_all()
        self._latest.clear()
        self._waiting.clear()
        self._failures = 0

    def _chart(self, figure: Any) -> _Chart:
        chart = self._latest.get(figure)
        if chart is None or not chart.is_current():
            chart = self._latest[figure] = _Chart(figure)
        return chart

    def _enqueue(self, chart: _Chart, figure: Any) -> None:
        if not chart.display:
            self._waiting.append(chart)
        chart.display |= {"text": _caption(figure), "chart": charts.describe(figure)}

    def _capture(self, chart: _Chart, unless: int | None = None) -> bool:
        """Writes the chart's file. Failing is no error: outside, nothing would be drawn."""
        try:
            image = rendering.render(chart.figure())
            checksum = zlib.crc32(image)
            if checksum == unless:
                return False
            chart.path, chart.checksum = create_file("figure", "png", image), checksum
        except Exception as error:
            self._failures += 1
            if self._failures <= _MAX_FAILURES:
                reason = shorten(f"{type(error).__name__}: {error}", _MAX_TEXT)
                outlet.display({"text": f"A figure could not be saved as an image. {reason}"})
            return False
        return True


def figure_of(value: Any) -> Any:
    if issubclass(type(value), Figure):
        return value
    grids = sys.modules.get("seaborn.axisgrid")
    is_grid = grids and issubclass(type(value), (grids.Grid, grids.JointGrid))
    return value.figure if is_grid else None


def open_figures() -> list[Any]:
    managers = sorted(Gcf.get_all_fig_managers(), key=lambda manager: manager.num)
    return [manager.canvas.figure for manager in managers]


def _marks(figure: Any) -> list[Any]:
    """Lists the artists that carry a figure's data."""
    marks = [*figure.images, *figure.lines, *figure.patches, *figure.artists]
    for axes in figure.axes:
        drawn = [*axes.lines, *axes.patches, *axes.collections, *axes.images, *axes.tables]
        marks += drawn or axes.texts
    return marks or list(figure.texts)


def _caption(figure: Any) -> str:
    titles = [figure.get_suptitle(), *(axes.get_title() for axes in figure.axes)]
    title = next(filter(None, titles), None)
    return shorten(f"Figure: {title}", _MAX_TEXT) if title else "Figure"


def _rank(path: str | None) -> int:
    suffix = os.path.splitext(path or "")[1].lower()
    return _IMAGE_SUFFIXES.index(suffix) if suffix in _IMAGE_SUFFIXES else len(_IMAGE_SUFFIXES)


gallery = Gallery()
