"""Answers the code's `import IPython` when the template has none. Libraries still find none."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from .displays import display

_MODULES = ("IPython", "IPython.display", "IPython.core", "IPython.core.display")


class Finder:
    """Goes last in `sys.meta_path`, so that a real IPython wins."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _MODULES or (name == "IPython" and _is_library(sys._getframe(1))):
            return None
        loader: Any = cls
        return ModuleSpec(name, loader, is_package=not name.endswith("display"))

    @staticmethod
    def create_module(_spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        if module.__name__.endswith("display"):
            objects = importlib.import_module(f"{__package__}.display_objects")
            vars(module).update({name: getattr(objects, name) for name in objects.__all__})
        elif module.__name__ == "IPython":
            # Libraries that see the module ask these two whether a shell is running.
            vars(module).update(get_ipython=lambda: None, version_info=(9, 0, 0, ""))
            vars(module).update(__version__="9.0.0")
            importlib.import_module("IPython.display")


def install(display_functions: Any) -> None:
    """Adapts a real IPython, whose `display` only prints when no shell is running."""
    display_functions.display = display


def _is_library(frame: FrameType) -> bool:
    while frame.f_back and frame.f_globals.get("__name__", "").lstrip("_").startswith(
        ("importlib", "frozen_importlib")
    ):
        frame = frame.f_back
    return "/site-packages/" in frame.f_code.co_filename
