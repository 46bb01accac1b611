"""Draws a figure as a PNG, in one pass unless something hangs over its edge."""

import builtins
import io
import struct
import zlib
from typing import Any

import matplotlib
import numpy
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from . import unpatched

_EDGE_PIXELS = 2
_COMPRESSION_LEVEL = 1
_METRES_PER_INCH = 0.0254

# Tests of plotting code often replace it with a mock.
_savefig = Figure.savefig


@unpatched.lifted()
def render(figure: Any) -> bytes:
    canvas: Any = figure.canvas
    if isinstance(figure.canvas, FigureCanvasAgg):
        canvas.draw()
        pixels = numpy.asarray(canvas.buffer_rgba())
        if _has_clear_edges(pixels) and _labels_fit(figure):
            return _encode(pixels)
    buffer = io.BytesIO()
    options = {"compress_level": _COMPRESSION_LEVEL}
    _savefig(figure, buffer, format="png", dpi="figure", bbox_inches="tight", pil_kwargs=options)
    return buffer.getvalue()


def save(canvas: Any, target: Any) -> None:
    """Writes the pixels and metadata that matplotlib's `print_png` would, in less time."""
    FigureCanvasAgg.draw(canvas)  # type: ignore[no-untyped-call]
    software = f"Software\0Matplotlib version{matplotlib.__version__}, https://matplotlib.org/"
    density = int(canvas.figure.dpi / _METRES_PER_INCH + 0.5)
    metadata = (b"tEXt", software.encode()), (b"pHYs", struct.pack(">IIB", density, density, 1))
    image = _encode(numpy.asarray(canvas.buffer_rgba()), *metadata)
    if hasattr(target, "write"):
        target.write(image)
    else:
        # The code asked for this file, so its patches apply.
        with builtins.open(target, "wb") as file:
            file.write(image)


def _has_clear_edges(pixels: Any) -> bool:
    """Finds clipped artists for a fraction of what measuring each one costs."""
    colours = pixels.view(numpy.uint32)
    width = _EDGE_PIXELS
    edges = (colours[:width], colours[-width:], colours[:, :width], colours[:, -width:])
    return all((edge == colours[0, 0]).all() for edge in edges)


def _labels_fit(figure: Any) -> bool:
    """Checks the artists that tend to lie wholly outside, where they touch no edge."""
    texts, legends = list(figure.texts), list(figure.legends)
    for axes in figure.axes:
        texts += [axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts]
        legends.append(axes.get_legend())
    artists = [text for text in texts if text.get_text()] + [*filter(None, legends)]
    boxes = (artist.get_window_extent() for artist in artists if artist.get_visible())
    return all(figure.bbox.overlaps(box) for box in boxes)


def _encode(pixels: Any, *metadata: tuple[bytes, bytes]) -> bytes:
    """Writes unfiltered rows: Pillow tries every filter on each, which flat colours do not need."""
    height, width, _ = pixels.shape
    if not pixels.size:
        raise ValueError("cannot write an empty image")
    rows = numpy.zeros((height, 1 + width * 4), numpy.uint8)
    rows[:, 1:] = pixels.reshape(height, -1)
    chunks = (
        (b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)),  # 8-bit RGBA
        *metadata,
        (b"IDAT", zlib.compress(rows.data, _COMPRESSION_LEVEL)),
        (b"IEND", b""),
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks
    )
