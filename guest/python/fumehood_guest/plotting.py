"""Connects pyplot's `show` to the gallery.

In a notebook `show()` closes its figures, so the next plot starts afresh but a following
`savefig()` is blank. In a headless script it does nothing, so `savefig()` and `gca()` work but
the next plot lands on the last. Code is written for both. Here a shown figure stays current
until something plots through pyplot, which then gets a new one.
"""

import functools
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from matplotlib._pylab_helpers import Gcf
from matplotlib.backend_bases import FigureCanvasBase, FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from .figures import gallery, open_figures
from .hooks import replaces

# After show(), these either finish the shown chart or begin the next: what follows decides.
_DECORATIONS = {
    "title", "suptitle", "xlabel", "ylabel", "xlim", "ylim", "xscale", "yscale", "xticks",
    "yticks", "axis", "grid", "tick_params", "ticklabel_format", "margins", "minorticks_on",
    "subplots_adjust", "axhline", "axvline", "axhspan", "axvspan", "text", "figtext", "annotate",
}  # fmt: skip
_KEEP_THE_FIGURE = _DECORATIONS | {
    "savefig", "legend", "figlegend", "colorbar", "clim", "gci", "sci", "sca", "set_cmap",
    "tight_layout", "draw", "clf", "cla", "twinx", "twiny", "box", "autoscale", "findobj",
}  # fmt: skip
_PLOTTING_LIBRARIES = {
    "pandas", "seaborn", "statsmodels", "sklearn", "scipy", "networkx", "geopandas", "squarify",
}  # fmt: skip

# Each shown figure, with the decorations applied to it since.
_shown: weakref.WeakKeyDictionary[Any, list[Callable[[], object]]] = weakref.WeakKeyDictionary()
_owed_a_draw: weakref.WeakSet[Any] = weakref.WeakSet()


def install(pyplot: Any) -> None:
    _intercept_show(pyplot)
    _start_afresh_after_show(pyplot)
    _skip_draw_after_saving(pyplot)


def _intercept_show(pyplot: Any) -> None:
    @replaces(pyplot, "show")
    def show(_original: Any, *_args: Any, block: bool | None = None, **_kwargs: Any) -> None:
        if sys._getframe(2).f_code is pause:
            return  # One file for each frame of an animation would bury the result.
        for figure in open_figures():
            gallery.show(figure)
            if block is not False and not pyplot.isinteractive():
                _shown[figure] = []

    @replaces(FigureManagerBase, "show")
    def show_one(_original: Any, manager: Any) -> None:
        gallery.show(manager.canvas.figure)

    pause = pyplot.pause.__code__


def _start_afresh_after_show(pyplot: Any) -> None:
    @replaces(pyplot, "gcf")
    def gcf(original: Any) -> Any:
        figure = original()
        if figure not in _shown or not _is_plotting(sys._getframe(2), pyplot):
            return figure
        decorations = _shown.pop(figure)
        if not any(axes.has_data() for axes in figure.axes):
            return figure  # Cleared for reuse.
        pyplot.close(figure)
        figure = pyplot.figure()
        for decorate in decorations:
            decorate()
        return figure

    @replaces(pyplot, "figure")
    def choose_figure(original: Any, *args: Any, **kwargs: Any) -> Any:
        figure = original(*args, **kwargs)
        _shown.pop(figure, None)  # Asked for by number, so the code means this one.
        return figure

    @replaces(pyplot, "sca")
    def choose_axes(original: Any, ax: Any) -> None:
        original(ax)
        _shown.pop(ax.figure, None)

    @replaces(FigureCanvasBase, "print_figure")
    def keep_decorations(original: Any, canvas: Any, *args: Any, **kwargs: Any) -> Any:
        _shown.get(canvas.figure, []).clear()  # They finished this chart.
        return original(canvas, *args, **kwargs)

    def decorate(original: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if (manager := Gcf.get_active()) and manager.canvas.figure in _shown:
            _shown[manager.canvas.figure].append(functools.partial(original, *args, **kwargs))
        return result

    for name in _DECORATIONS:
        replaces(pyplot, name)(decorate)


def _is_plotting(frame: FrameType, pyplot: Any) -> bool:
    """Whether the current figure is wanted for a new plot, judging by who asks for it."""
    function = "gcf"
    while frame.f_globals is vars(pyplot) and frame.f_back is not None:
        function, frame = frame.f_code.co_name, frame.f_back
    if function in ("gcf", "gca"):
        return frame.f_globals.get("__name__", "").partition(".")[0] in _PLOTTING_LIBRARIES
    return function not in _KEEP_THE_FIGURE


def _skip_draw_after_saving(pyplot: Any) -> None:
    """pyplot.savefig draws again to refresh a window. Put that off until pixels are read."""

    @replaces(pyplot, "savefig")
    def savefig(_original: Any, *args: Any, **kwargs: Any) -> None:
        figure = pyplot.gcf()
        figure.savefig(*args, **kwargs)
        _owed_a_draw.add(figure.canvas)

    @replaces(FigureCanvasAgg, "draw")
    def draw(original: Any, canvas: Any) -> None:
        _owed_a_draw.discard(canvas)
        original(canvas)

    def read_pixels(original: Any, canvas: Any, *args: Any) -> Any:
        if canvas in _owed_a_draw:
            canvas.draw()
        return original(canvas, *args)

    for name in ("buffer_rgba", "tostring_argb", "copy_from_bbox"):
        replaces(FigureCanvasAgg, name)(read_pixels)
