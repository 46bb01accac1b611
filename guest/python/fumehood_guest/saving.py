"""Tells the gallery what the code draws, shows and saves, with or without pyplot."""

import os
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from . import charts, rendering
from .figures import gallery
from .hooks import replaces
from .outlet import as_collected


def install(figure_module: Any) -> None:
    @replaces(FigureCanvasBase, "print_figure")
    def print_figure(original: Any, canvas: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
        path = _destination(filename, None if kwargs.get("format") else canvas)
        if path is not None:
            gallery.make_way(path)
        result = original(canvas, filename, *args, **kwargs)
        if path is not None:
            gallery.note_saved(canvas.figure, path)
        return result

    @replaces(FigureCanvasAgg, "print_png")
    def print_png(original: Any, canvas: Any, target: Any, **options: Any) -> None:
        if any(options.values()):
            original(canvas, target, **options)
        else:
            rendering.save(canvas, target)

    @replaces(figure_module.Figure, "show")
    def show(_original: Any, figure: Any, *_args: Any, **_kwargs: Any) -> None:
        gallery.show(figure)  # Also one that an earlier run closed.

    @replaces(Axes, "bxp")
    def draw_boxes(original: Any, axes: Any, bxpstats: Any, *args: Any, **kwargs: Any) -> Any:
        artists = original(axes, bxpstats, *args, **kwargs)
        charts.boxes.update(zip(artists["medians"], bxpstats, strict=False))
        return artists


def _destination(target: Any, canvas_choosing_format: Any) -> str | None:
    """Finds the file behind a path, an open file or a PdfPages."""
    if isinstance(target, str | os.PathLike):
        path = os.fsdecode(target)
        if canvas_choosing_format is not None and not os.path.splitext(path)[1][1:]:
            path = f"{path.rstrip('.')}.{canvas_choosing_format.get_default_filetype()}"
        return as_collected(path)
    name = getattr(target, "name", None) or getattr(target, "_filename", None)
    return as_collected(os.fsdecode(name)) if isinstance(name, str | os.PathLike) else None
