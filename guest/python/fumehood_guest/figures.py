"""Decides which figures become files and displays, so that each chart comes back once."""

import contextlib
import itertools
import os
import weakref
import zlib
from typing import TYPE_CHECKING, Any

from matplotlib._pylab_helpers import Gcf
from matplotlib.figure import Figure

from . import rendering
from .environment import WORKSPACE
from .text import shorten, valid

if TYPE_CHECKING:
    from .cell import Emit

_MAX_TEXT = 300
_MAX_FAILURES = 5


class _Chart:
    """One figure while it holds the same data. New titles or layout keep it the same chart."""

    def __init__(self, figure: Any) -> None:
        self.figure = weakref.ref(figure)
        self.marks = [weakref.ref(mark) for mark in _marks(figure)]
        self.text = ""
        self.path: str | None = None
        self.shown = False
        # The checksum of the file if we wrote it; None if the code did.
        self.checksum: int | None = None

    def is_current(self) -> bool:
        figure = self.figure()
        return figure is not None and [mark() for mark in self.marks] == _marks(figure)


class Gallery:
    """The charts of one run. Displays wait for its end, as a later save can change their file."""

    def __init__(self) -> None:
        self._latest: weakref.WeakKeyDictionary[Any, _Chart] = weakref.WeakKeyDictionary()
        self._shown: list[_Chart] = []
        self._failures: list[str] = []

    def show(self, figure: Any) -> None:
        if not (figure.axes or figure.texts or _marks(figure)):
            return
        chart = self._chart(figure)
        if chart.path is None:
            self._capture(chart)
        elif chart.checksum is not None and figure.stale:
            # Data can change in place, as it does between the frames of an animation.
            previous, chart = chart, _Chart(figure)
            if not self._capture(chart, unless=previous.checksum):
                return
            self._latest[figure] = chart
        if not chart.shown:
            chart.shown = True
            chart.text = _caption(figure)
            self._shown.append(chart)

    def make_way(self, path: str) -> None:
        """Moves a captured chart aside when the code is about to save under the same name."""
        for chart in self._shown:
            if chart.path == path and chart.checksum is not None:
                with contextlib.suppress(OSError):
                    moved = _create_file(b"")
                    os.replace(path, moved)
                    chart.path = moved

    def note_saved(self, figure: Any, path: str) -> None:
        """Lets the code's own file stand for the chart, in place of any capture."""
        if not _is_collected(path):
            return
        chart = self._chart(figure)
        if chart.path is not None and chart.checksum is not None:
            with contextlib.suppress(OSError):
                os.unlink(chart.path)
        elif chart.path is not None and chart.path.endswith(".png"):
            return  # Of several formats, a display is best served by the PNG.
        chart.path, chart.checksum = path, None

    def report(self, emit: "Emit", value: object) -> None:
        """Captures what was neither shown nor saved, then emits the run's displays."""
        if issubclass(type(value), Figure):
            self.show(value)
        for figure in open_figures():
            if figure in self._latest and not _marks(figure):
                continue  # Cleared after use.
            chart = self._chart(figure)
            if not chart.shown and not (chart.path and os.path.isfile(chart.path)):
                chart.path = None
                self.show(figure)
        for chart in self._shown:
            if chart.path and not os.path.isfile(chart.path):
                chart.path = None
                if chart.is_current():
                    self._capture(chart)
            if chart.path:
                image = valid(os.path.relpath(chart.path, WORKSPACE))
                emit("display", {"text": chart.text, "image": image})
        for message in self._failures[:_MAX_FAILURES]:
            emit("display", {"text": message})
        self._shown.clear()
        self._failures.clear()

    def clear(self) -> None:
        Gcf.destroy_all()
        self._latest.clear()
        self._shown.clear()

    def _chart(self, figure: Any) -> _Chart:
        chart = self._latest.get(figure)
        if chart is None or not chart.is_current():
            chart = self._latest[figure] = _Chart(figure)
        return chart

    def _capture(self, chart: _Chart, unless: int | None = None) -> bool:
        """Writes the chart's file. Failing is no error: outside, nothing would be drawn."""
        try:
            image = rendering.render(chart.figure())
            checksum = zlib.crc32(image)
            if checksum == unless:
                return False
            chart.path, chart.checksum = _create_file(image), checksum
        except Exception as error:
            reason = shorten(f"{type(error).__name__}: {error}", _MAX_TEXT)
            self._failures.append(f"A figure could not be saved as an image. {reason}")
            return False
        return True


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


def _is_collected(path: str) -> bool:
    return path.startswith(f"{WORKSPACE}/") and "/." not in path and os.path.isfile(path)


def _create_file(content: bytes) -> str:
    os.makedirs(f"{WORKSPACE}/output", exist_ok=True)
    names = (f"{WORKSPACE}/output/figure_{number}.png" for number in itertools.count(1))
    path = next(name for name in names if not os.path.lexists(name))
    # Not `open`, which tests often replace with a mock while they draw.
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
    try:
        while content:
            content = content[os.write(descriptor, content) :]
    except OSError:
        os.unlink(path)
        raise
    finally:
        os.close(descriptor)
    return path


gallery = Gallery()
