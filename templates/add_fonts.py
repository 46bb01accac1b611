"""Adds the fonts of a template's Debian packages and root filesystem to matplotlib's list.

Usage: <template>/venv/bin/python -I add_fonts.py <template>, after the default's finish.py
"""

import contextlib
import dataclasses
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

FOLDERS = ("system/usr/share/fonts", "system/usr/local/share/fonts")
ENDINGS = {".otf", ".ttc", ".ttf"}


def font_files(template: Path) -> Iterator[Path]:
    for folder in FOLDERS:
        for path in sorted((template / folder).rglob("*")):
            # Outside a sandbox, a link may lead to one of the host's files.
            if path.suffix.lower() in ENDINGS and path.resolve() == path:
                yield path


def extend_font_list(template: Path, files: list[Path]) -> None:
    import matplotlib
    from matplotlib import font_manager

    [font_list] = template.glob("venv/share/matplotlib/fontlist-*.json")
    manager = font_manager.json_load(font_list)
    for path in files:
        with contextlib.suppress(OSError, RuntimeError, NotImplementedError):
            manager.addfont(path)
    # The template moves after this runs.
    data = Path(matplotlib.get_data_path()).resolve()
    for fonts in (manager.ttflist, manager.afmlist):
        fonts[:] = [
            dataclasses.replace(font, fname=os.path.relpath(Path(font.fname).resolve(), data))
            for font in fonts
        ]
    font_manager.json_dump(manager, font_list)


def main() -> None:
    template = Path(sys.argv[1]).resolve()
    if files := list(font_files(template)):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.update(MPLCONFIGDIR=scratch, MPL_IGNORE_SYSTEM_FONTS="1")
            extend_font_list(template, files)


if __name__ == "__main__":
    main()
