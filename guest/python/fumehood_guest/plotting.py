"""Connects pyplot's `show` and `savefig` to the gallery.

In a notebook `show()` closes its figures, so the next plot starts afresh but a following
`savefig()` is blank. In a headless script it does nothing, so `savefig()` and `gca()` work but
the next plot lands on the last. Code is written for both. Here a shown figure stays current
until something plots through pyplot, which then gets a new one.
"""

import functools
import os
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from matplotlib._pylab_helpers import Gcf
from matplotlib.backend_bases import FigureCanvasBase, FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from .figures import gallery, open_figures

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
    _intercept_saving()
    _start_afresh_after_show(pyplot)
    _skip_draw_after_saving(pyplot)


def _replaces(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Installs the decorated function in place of `owner.name`, which it receives first."""
    original = getattr(owner, name)

    def replace(replacement: Callable[..., Any]) -> None:
        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, wrapper)

    return replace


def _intercept_show(pyplot: Any) -> None:
    @_replaces(pyplot, "show")
    def show(_original: Any, *_args: Any, block: bool | None = None, **_kwargs: Any) -> None:
        if sys._getframe(2).f_code is pause:
            return  # One file for each frame of an animation would bury the result.
        for figure in open_figures():
            gallery.show(figure)
            if block is not False and not pyplot.isinteractive():
                _shown[figure] = []

    @_replaces(FigureManagerBase, "show")
    def show_one(_original: Any, manager: Any) -> None:
        gallery.show(manager.canvas.figure)

    pause = pyplot.pause.__code__


def _intercept_saving() -> None:
    @_replaces(FigureCanvasBase, "print_figure")
    def print_figure(original: Any, canvas: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
        path = _destination(filename, None if kwargs.get("format") else canvas)
        if path is not None:
            gallery.make_way(path)
        result = original(canvas, filename, *args, **kwargs)
        if path is not None:
            gallery.note_saved(canvas.figure, path)
            _shown.get(canvas.figure, []).clear()
        return result


def _destination(target: Any, canvas_choosing_format: Any) -> str | None:
    """Finds the file behind a path, an open file or a PdfPages."""
    if isinstance(target, str | os.PathLike):
        path = os.fsdecode(target)
        if canvas_choosing_format is not None and not os.path.splitext(path)[1][1:]:
            path = f"{path.rstrip('.')}.{canvas_choosing_format.get_default_filetype()}"
        return os.path.realpath(path)
    name = getattr(target, "name", None) or getattr(target, "_filename", None)
    return os.path.realpath(os.fsdecode(name)) if isinstance(name, str | os.PathLike) else None


def _start_afresh_after_show(pyplot: Any) -> None:
    @_replaces(pyplot, "gcf")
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

    @_replaces(pyplot, "figure")
    def choose_figure(original: Any, *args: Any, **kwargs: Any) -> Any:
        figure = original(*args, **kwargs)
        _shown.pop(figure, None)  # Asked for by number, so the code means this one.
        return figure

    @_replaces(pyplot, "sca")
    def choose_axes(original: Any, ax: Any) -> None:
        original(ax)
        _shown.pop(ax.figure, None)

    def decorate(original: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if (manager := Gcf.get_active()) and manager.canvas.figure in _shown:
            _shown[manager.canvas.figure].append(functools.partial(original, *args, **kwargs))
        return result

    for name in _DECORATIONS:
        _replaces(pyplot, name)(decorate)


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

    @_replaces(pyplot, "savefig")
    def savefig(_original: Any, *args: Any, **kwargs: Any) -> None:
        figure = pyplot.gcf()
        figure.savefig(*args, **kwargs)
        _owed_a_draw.add(figure.canvas)

    @_replaces(FigureCanvasAgg, "draw")
    def draw(original: Any, canvas: Any) -> None:
        _owed_a_draw.discard(canvas)
        original(canvas)

    def read_pixels(original: Any, canvas: Any, *args: Any) -> Any:
        if canvas in _owed_a_draw:
            canvas.draw()
        return original(canvas, *args)

    for name in ("buffer_rgba", "tostring_argb", "copy_from_bbox"):
        _replaces(FigureCanvasAgg, name)(read_pixels)
