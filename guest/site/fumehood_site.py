"""Shows a sandbox's installed packages to Python. The template's `fumehood.pth` imports this."""

import os
import site
import sys

_INSTALLED = "/opt/packages/python"
_GUEST = "/opt/fumehood/python"


class _Watcher:
    """Finds no module itself: before each import, it looks for an install since the last one."""

    seen: tuple[int, int] | None = None

    @classmethod
    def find_spec(cls, *_arguments: object, **_options: object) -> None:
        try:
            status = os.stat(_INSTALLED)
        except OSError:
            return
        # Each install puts a new folder in the place of the old.
        if cls.seen != (version := (status.st_ino, status.st_ctime_ns)):
            cls.seen = version
            for finder in sys.meta_path:
                if forget := getattr(finder, "invalidate_caches", None):
                    forget()
            site.addsitedir(_INSTALLED)


def stand_in(program: str) -> None:
    """Acts as `pip`, `uv`, `conda` or `npm`, and exits."""
    sys.path.append(_GUEST)
    from fumehood_guest.packages import stand_ins

    sys.exit(stand_ins.main(program, sys.argv[1:]))


sys.path.append(_INSTALLED)
sys.meta_path.insert(0, _Watcher)
_Watcher.find_spec()
