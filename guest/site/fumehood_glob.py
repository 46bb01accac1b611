"""Lets a pattern such as `*/*.csv` reach `input/`, which the workspace's listing leaves out.

`**` needs no help: it meets the uploads in the workspace itself.
"""

import fnmatch
import functools
import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WILDCARD = re.compile(r"[*?[]")


def install(module: "Any") -> None:
    # Either may be an uploaded module of that name.
    if module.__name__ == "glob" and hasattr(module, "iglob"):
        _extend_iglob(module)
    elif module.__name__ == "pathlib" and hasattr(module, "PurePath"):
        _extend_path_glob(module.Path)


def _extend_iglob(module: "Any") -> None:
    original = module.iglob

    @functools.wraps(original)
    def iglob(pathname: "Any", **options: "Any") -> "Any":
        found = original(pathname, **options)
        if options.get("dir_fd") is not None:
            return found
        extra = _through_input(options.get("root_dir") or "", pathname)
        return found if extra is None else _chain(found, original(extra, **options))

    module.iglob = iglob


def _extend_path_glob(path_type: "Any") -> None:
    original = path_type.glob

    @functools.wraps(original)
    def glob(self: "Any", pattern: "Any", **options: "Any") -> "Any":
        found = original(self, pattern, **options)
        extra = _through_input(self, pattern)
        return found if extra is None else _chain(found, original(self, extra, **options))

    path_type.glob = glob


def _chain(first: "Any", second: "Any") -> "Any":
    yield from first
    yield from second


def _through_input(start: "Any", pattern: "Any") -> "Any":
    """The pattern with `input` for its first wildcard, if that would have matched the folder."""
    try:
        *folders, name = os.fsdecode(pattern).split("/")
        at = next((n for n, part in enumerate(folders) if _WILDCARD.search(part)), None)
        if at is None or folders[at] == "**" or not fnmatch.fnmatchcase("input", folders[at]):
            return None
        parent = os.path.join(os.fsdecode(start), "/".join([*folders[:at], "."]))
        if not os.path.samefile(parent, "/workspace") or "input" in os.listdir(parent):
            return None
    except (OSError, TypeError, ValueError):
        return None  # The original function says what is wrong, if anything is.
    extra = "/".join([*folders[:at], "input", *folders[at + 1 :], name])
    return os.fsencode(extra) if isinstance(pattern, bytes) else extra
