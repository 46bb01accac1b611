"""What `IPython.display` offers. Imported only when the code asks for it."""

import binascii
import html
import io
import json
import os
from pathlib import Path
from typing import Any

from .displays import DisplayHandle, display

__all__ = [
    "HTML", "JSON", "SVG", "Audio", "Code", "DisplayHandle", "DisplayObject", "FileLink", "IFrame",
    "Image", "Javascript", "Latex", "Markdown", "Math", "Pretty", "Video", "clear_output",
    "display", "display_html", "display_json", "display_latex", "display_markdown", "display_png",
    "display_svg", "update_display",
]  # fmt: skip

_URL_SCHEMES = ("http://", "https://")
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8": "image/jpeg"}


class DisplayObject:
    """Content given directly, by file name or by address. Addresses are never fetched."""

    _media_type = "text/plain"

    def __init__(
        self, data: Any = None, url: str | None = None, filename: Any = None, **_options: Any
    ) -> None:
        if isinstance(data, os.PathLike) or (isinstance(data, str) and os.path.isfile(data)):
            data, filename = None, data
        self.url, self.filename = url, filename
        self.data = data if filename is None else self._read(Path(filename))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.filename or self.url or 'object'}>"

    def _read(self, path: Path) -> Any:
        return path.read_text(errors="replace")

    def _text(self) -> str:
        return self.data.decode(errors="replace") if type(self.data) is bytes else str(self.data)

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        if self.data is None:
            return {"text/plain": repr(self)}
        return dict.fromkeys(("text/plain", self._media_type), self._text())


class Pretty(DisplayObject):
    pass


class Javascript(DisplayObject):
    """Shown as text: nothing runs it."""


class HTML(DisplayObject):
    _media_type = "text/html"

    def _text(self) -> str:
        return str(self.data.__html__()) if hasattr(self.data, "__html__") else super()._text()


class Markdown(DisplayObject):
    _media_type = "text/markdown"


class Latex(DisplayObject):
    _media_type = "text/latex"


class Math(Latex):
    def _text(self) -> str:
        return f"$\\displaystyle {super()._text().strip('$')}$"


class Code(Markdown):
    def __init__(self, *source: Any, language: str | None = None, **options: Any) -> None:
        super().__init__(*source, **options)
        self.language = language

    def _text(self) -> str:
        return f"```{self.language or ''}\n{super()._text()}\n```"


class JSON(DisplayObject):
    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        data = json.loads(self.data) if isinstance(self.data, str) else self.data
        return {"text/plain": repr(data), "application/json": data}


class SVG(DisplayObject):
    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        return {"text/plain": repr(self), "image/svg+xml": self.data}


class Image(DisplayObject):
    def __init__(
        self, data: Any = None, url: str | None = None, filename: Any = None, **options: Any
    ) -> None:
        if isinstance(data, str) and data.startswith(_URL_SCHEMES):
            data, url = None, data
        elif isinstance(data, str) and "." in data:  # Base64 has no dots.
            data, filename = None, data
        super().__init__(data, url, filename, **options)
        if isinstance(self.data, str):
            self.data = binascii.a2b_base64(self.data)

    def _read(self, path: Path) -> bytes:
        return path.read_bytes()

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        bundle: dict[str, Any] = {"text/plain": repr(self)}
        if self.data is None:
            return bundle | {"text/html": f'<img src="{html.escape(self.url or "")}">'}
        for signature, media_type in _SIGNATURES.items():
            if self.data[: len(signature)] == signature:
                return bundle | {media_type: self.data}
        import PIL.Image

        converted = io.BytesIO()
        PIL.Image.open(io.BytesIO(self.data)).convert("RGBA").save(converted, "png")
        return bundle | {"image/png": converted.getvalue()}


class _Reference:
    """Media that a display cannot hold. Its file comes back as an artifact."""

    def __init__(self, data: Any = None, *_arguments: Any, **options: Any) -> None:
        given = [data, *map(options.get, ("filename", "path", "src", "url"))]
        self.target = next((item for item in given if isinstance(item, str | os.PathLike)), None)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.target or 'object'}>"


class Audio(_Reference):
    pass


class Video(_Reference):
    pass


class IFrame(_Reference):
    pass


class FileLink(_Reference):
    pass


def clear_output(wait: bool = False) -> None:
    """Output that has been sent cannot be taken back, so all of it stays."""


def update_display(item: object, **options: Any) -> None:
    display(item, raw=options.get("raw", False))


def _displayer(media_type: str) -> Any:
    def display_as(*items: Any, raw: bool = False, **_options: Any) -> None:
        for item in items:
            display({media_type: item} if raw else item, raw=raw)

    return display_as


display_html = _displayer("text/html")
display_json = _displayer("application/json")
display_latex = _displayer("text/latex")
display_markdown = _displayer("text/markdown")
display_png = _displayer("image/png")
display_svg = _displayer("image/svg+xml")
