"""Turns objects into displays, by the protocols that libraries implement for notebooks."""

import binascii
import json
import sys
from typing import Any

from . import tables, values
from .outlet import Display, create_file, outlet, relative
from .text import shorten, valid

FIGURES = f"{__package__}.figures"

_MAX_TEXT = 20_000
_MAX_JSON_BYTES = 1 << 20
_MAX_JSON_DEPTH = 60
_MAX_EXACT_DIGITS = 18

# Each media type's method, and its field or file extension.
_TEXTS = {
    "text/html": ("_repr_html_", "html"),
    "text/markdown": ("_repr_markdown_", "markdown"),
    "text/latex": ("_repr_latex_", "latex"),
}
_JSON = {"application/json": ("_repr_json_", "json")}
_IMAGES = {
    "image/png": ("_repr_png_", "png"),
    "image/jpeg": ("_repr_jpeg_", "jpg"),
    "image/svg+xml": ("_repr_svg_", "svg"),
}
_PLAIN = frozenset(map(id, (bool, int, float, str, bytes, list, tuple, dict, set, type(None))))


class DisplayHandle:
    """A result cannot be redrawn, so an update is one more display."""

    def __init__(self, display_id: object = None) -> None:
        self.display_id = display_id

    def display(self, item: object, **options: Any) -> None:
        display(item, raw=options.get("raw", False))

    update = display


def display(
    *items: Any, raw: bool = False, display_id: object = None, **_options: Any
) -> DisplayHandle | None:
    """Adds each object to the run's displays, in the richest forms that it has."""
    for item in items:
        if not outlet.is_open():
            print(_text(item))
        elif raw:
            _publish({"text": "" if outlet.is_notebook else _text(item)} | _from_bundle(dict(item)))
        elif not _show_rich(item, is_value=False):
            _publish({"text": _text(item)})
    return DisplayHandle(display_id) if display_id else None


def show_value(value: object) -> None:
    """Displays the last expression if it has a rich form, and in a notebook whatever it is."""
    is_shown = id(type(value)) not in _PLAIN and _show_rich(value, is_value=True)
    if outlet.is_notebook and not is_shown:
        _publish({"text": _text(value, sys.maxsize), "is_value": True})


def _show_rich(item: Any, *, is_value: bool) -> bool:
    figures = sys.modules.get(FIGURES)
    if figures and (figure := figures.figure_of(item)) is not None:
        figures.gallery.show(figure, is_value=is_value)
        return True
    try:
        rich = tables.describe(item, in_full=outlet.is_notebook) or {}
        if not rich or outlet.is_notebook:
            rich |= _from_bundle(_bundle(item))
    except Exception as error:
        _complain(item, "Displaying", error)
        return False
    if not rich:
        return _call(item, "_ipython_display_", answer=True) is True
    rich["text"] = shorten(rich["text"], _MAX_TEXT) if "text" in rich else _text(item)
    _publish(rich | {"is_value": True} if is_value else rich)
    return True


def _publish(content: Display) -> None:
    if figures := sys.modules.get(FIGURES):
        figures.gallery.send()
    outlet.display(content)


def _bundle(item: object) -> dict[str, Any]:
    bundle = dict(_call(item, "_repr_mimebundle_", include=None, exclude=None) or {})
    for media_type, (method, _) in (_TEXTS | _JSON | _IMAGES).items():
        # One image is enough, and each costs an encoding.
        has_image = media_type in _IMAGES and not bundle.keys().isdisjoint(_IMAGES)
        is_wanted = media_type not in bundle and not has_image
        if is_wanted and (data := _call(item, method)) is not None:
            bundle[media_type] = data
    return bundle


def _call(item: object, method: str, answer: object = None, **arguments: None) -> Any:
    """Asks the type first, as a mock or a proxy claims to have every method."""
    try:
        if getattr(type(item), method, None) is None:
            return None
        result = getattr(item, method)(**arguments)
    except NotImplementedError:
        return None
    except Exception as error:
        _complain(item, f"{method} of", error)
        return None
    has_metadata = type(result) is tuple and len(result) == 2
    return answer or (result[0] if has_metadata else result)


def _from_bundle(bundle: dict[str, Any]) -> Display:
    content: Display = {}
    for media_type, (_, field) in _TEXTS.items():
        if isinstance(text := bundle.get(media_type), str):
            content[field] = valid(text)
    if (data := bundle.get("application/json")) is not None:
        encoded, _ = values.encode(data, _MAX_JSON_BYTES, _MAX_JSON_DEPTH)
        content["json"] = json.loads(encoded, parse_int=_parse_integer)
    for media_type, (_, extension) in _IMAGES.items():
        if image := bundle.get(media_type):
            if isinstance(image, str):
                image = valid(image).encode() if extension == "svg" else binascii.a2b_base64(image)
            content["image"] = relative(create_file("image", extension, bytes(image)))
            break
    if isinstance(text := bundle.get("text/plain"), str):
        content["text"] = shorten(text, _MAX_TEXT)
    return content


def _parse_integer(digits: str) -> int | str:
    """The supervisor would round a longer one."""
    return int(digits) if len(digits.lstrip("-")) <= _MAX_EXACT_DIGITS else digits


def _text(item: object, limit: int = _MAX_TEXT) -> str:
    try:
        return shorten(repr(item), limit)
    except Exception:
        return shorten(object.__repr__(item), _MAX_TEXT)


def _complain(item: object, action: str, error: Exception) -> None:
    message = f"{action} {type(item).__name__} failed: {type(error).__name__}: {error}"
    print(shorten(message, 500), file=sys.stderr)
