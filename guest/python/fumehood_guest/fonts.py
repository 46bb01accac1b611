"""Gives every matplotlib font a Chinese, Japanese and Korean fallback, and tracks what it lacks."""

import functools
import importlib
import logging
import os
import sys
from typing import Any

from .outlet import outlet

# Where the template's finish.py leaves the font list.
_CACHE = os.path.join(sys.prefix, "share", "matplotlib")
_CJK_FAMILY = "Noto Sans CJK SC"
_FIRST_CJK_CHARACTER = "\u2e80"
_MAX_LISTED_GLYPHS = 10

_missing: set[int] = set()


def install(matplotlib: Any) -> None:
    """Runs right after `import matplotlib`, before anything has looked for a font."""
    if "MPLBACKEND" not in os.environ:
        matplotlib.rcParams["backend"] = "agg"  # Saves probing for each GUI toolkit.
    font_manager = _load_font_manager(matplotlib)
    _tolerate_absent_files(font_manager)
    # Asking for SimHei or Arial is normal, and the substitute works.
    logging.getLogger("matplotlib.font_manager").addFilter(
        lambda record: not str(record.msg).startswith("findfont:")
    )
    text_helpers: Any = importlib.import_module("matplotlib._text_helpers")
    text_helpers.warn_on_missing_glyph = lambda codepoint, *_: _missing.add(codepoint)
    logging.getLogger("matplotlib.mathtext").addFilter(_note_missing_math_glyph)
    for entry in font_manager.fontManager.ttflist:
        if entry.name == _CJK_FAMILY:
            path = font_manager.FontPath(os.path.realpath(entry.fname), entry.index)
            _add_text_fallback(font_manager, path)
            _add_math_fallback(font_manager, path)
            break


def report_missing_glyphs() -> None:
    if not _missing:
        return
    codes = sorted(_missing)
    _missing.clear()
    listed = ", ".join(f"{chr(code)!r} (U+{code:04X})" for code in codes[:_MAX_LISTED_GLYPHS])
    if len(codes) > _MAX_LISTED_GLYPHS:
        listed += f" and {len(codes) - _MAX_LISTED_GLYPHS} more"
    message = (
        f"The chart's fonts have no glyph for {listed}, so it shows placeholders. "
        "Use other characters, or load a font that has them."
    )
    outlet.warn("missing_glyph", message)


def _load_font_manager(matplotlib: Any) -> Any:
    """Reads the prebuilt font list, whose folder matplotlib would refuse as read-only."""
    get_cachedir = matplotlib.get_cachedir
    if os.path.isdir(_CACHE):
        matplotlib.get_cachedir = lambda: _CACHE
    try:
        return importlib.import_module("matplotlib.font_manager")
    finally:
        matplotlib.get_cachedir = get_cachedir


def _tolerate_absent_files(font_manager: Any) -> None:
    """Treats `FontProperties(fname="C:/Windows/Fonts/simhei.ttf")` like an unknown family."""
    find = font_manager.FontManager.findfont

    @functools.wraps(find)
    def findfont(self: Any, prop: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(prop, font_manager.FontProperties):
            file = prop.get_file()
            if file is not None and not os.path.exists(file):
                prop = prop.copy()
                prop.set_file(None)
        return find(self, prop, *args, **kwargs)

    font_manager.FontManager.findfont = findfont
    font_manager.findfont = font_manager.fontManager.findfont


def _add_text_fallback(font_manager: Any, path: str) -> None:
    """Extends the result of each font search, which no rcParams setting or theme can undo."""
    find = font_manager.FontManager._find_fonts_by_props

    @functools.wraps(find)
    def find_with_fallback(
        self: Any, prop: Any, fontext: str = "ttf", *args: Any, **kwargs: Any
    ) -> Any:
        paths = find(self, prop, fontext, *args, **kwargs)
        return [*paths, path] if fontext == "ttf" and path not in paths else paths

    font_manager.FontManager._find_fonts_by_props = find_with_fallback


def _add_math_fallback(font_manager: Any, path: str) -> None:
    """Covers labels such as "面积 ($m^2$)", which mathtext sets whole, with fonts of its own."""
    fonts = importlib.import_module("matplotlib._mathtext").UnicodeFonts
    get_glyph = fonts._get_glyph

    def get_glyph_with_fallback(self: Any, name: str, font_class: str, symbol: str) -> Any:
        if len(symbol) == 1 and symbol >= _FIRST_CJK_CHARACTER:
            font = font_manager.get_font(path)
            if font.get_char_index(ord(symbol)):
                return font, ord(symbol), False
        return get_glyph(self, name, font_class, symbol)

    fonts._get_glyph = get_glyph_with_fallback


def _note_missing_math_glyph(record: logging.LogRecord) -> bool:
    match record.args:
        case (_, _, int(codepoint)) if "does not have a glyph" in str(record.msg):
            _missing.add(codepoint)
            return False
    return True
