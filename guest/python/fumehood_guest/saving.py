"""Tells the gallery where the code saves its figures, with or without pyplot."""

import os
from typing import Any

from matplotlib.backend_bases import FigureCanvasBase

from .figures import gallery
from .hooks import replaces


def install(_figure_module: Any) -> None:
    @replaces(FigureCanvasBase, "print_figure")
    def print_figure(original: Any, canvas: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
        path = _destination(filename, None if kwargs.get("format") else canvas)
        if path is not None:
            gallery.make_way(path)
        result = original(canvas, filename, *args, **kwargs)
        if path is not None:
            gallery.note_saved(canvas.figure, path)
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
