"""Prebuilds matplotlib's font list, with a CJK font, so that no sandbox has to.

Usage: <template>/venv/bin/python -I finish.py <template>

The template moves after this runs, so the list holds only paths relative to matplotlib's data.
"""

import dataclasses
import importlib.metadata
import os
import sys
import tempfile
from pathlib import Path

CJK_PACKAGE = "noto-cjk-sans-otc"
CJK_FILE = "noto_cjk_sans_otc/NotoSansCJK-Regular.ttc"
CJK_FAMILY = "Noto Sans CJK SC"


def write_font_list(folder: Path) -> None:
    import matplotlib
    from matplotlib import font_manager

    data = Path(matplotlib.get_data_path())
    manager = font_manager.fontManager
    # The host's fonts would make charts differ from one machine to the next.
    manager.ttflist = [font for font in manager.ttflist if data in Path(font.fname).parents]
    manager.afmlist = [font for font in manager.afmlist if data in Path(font.fname).parents]
    manager.addfont(str(importlib.metadata.distribution(CJK_PACKAGE).locate_file(CJK_FILE)))
    if CJK_FAMILY not in manager.get_font_names():
        sys.exit(f"{CJK_FAMILY} is not in {CJK_FILE}; reading it needs matplotlib 3.11 or later")
    for fonts in (manager.ttflist, manager.afmlist):
        fonts[:] = [
            dataclasses.replace(font, fname=os.path.relpath(font.fname, data)) for font in fonts
        ]
    folder.mkdir(parents=True, exist_ok=True)
    font_manager.json_dump(manager, folder / f"fontlist-v{manager.__version__}.json")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: finish.py TEMPLATE_DIRECTORY")
    with tempfile.TemporaryDirectory() as scratch:
        # Keeps matplotlib away from the host user's settings, cache and fonts.
        os.environ.update(MPLCONFIGDIR=scratch, MPL_IGNORE_SYSTEM_FONTS="1")
        write_font_list(Path(sys.argv[1], "venv", "share", "matplotlib"))


if __name__ == "__main__":
    main()
