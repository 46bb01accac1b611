"""Displays the Pillow images that the code shows and, in a notebook, those that it saves."""

import os
import sys
from typing import Any

from .displays import display
from .history import is_cell
from .hooks import replaces
from .outlet import outlet


def install(module: Any) -> None:
    @replaces(module.Image, "show")
    def show(_original: Any, image: Any, *_args: Any, **_kwargs: Any) -> None:
        display(image)

    @replaces(module.Image, "save")
    def save(original: Any, image: Any, fp: Any, *args: Any, **kwargs: Any) -> Any:
        saved = original(image, fp, *args, **kwargs)
        # Libraries save too, and matplotlib's figures are displayed already.
        is_to_file = outlet.is_notebook and isinstance(fp, str | os.PathLike)
        if is_to_file and outlet.is_open() and is_cell(sys._getframe(2).f_code.co_filename):
            display(image)
        return saved
