"""Makes the process look like `python script.py` started in the workspace."""

import os
import re
import sys
import time
from types import ModuleType

WORKSPACE = "/workspace"

_SCRIPT = f"{WORKSPACE}/.main.py"
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_CODING_LINE = r"\A((?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+"


def set_variables(variables: dict[str, str] | None) -> None:
    if variables:
        os.environ.update(variables)
        if "TZ" in variables:
            time.tzset()


def set_threads(threads: int | None) -> None:
    """Sizes the thread pools of numerical libraries, whether loaded already or later."""
    if not threads or os.environ.get("OPENBLAS_NUM_THREADS") == str(threads):
        return
    for name in _THREAD_VARIABLES:
        os.environ[name] = str(threads)
    if "numpy" in sys.modules:
        try:
            import threadpoolctl
        except ImportError:
            return  # The pools keep their size; the CPU limit holds regardless.
        threadpoolctl.threadpool_limits(threads)


def become_main(module: ModuleType, text: str) -> None:
    """Installs `module` as `__main__`, with `text` as its script."""
    sys.modules["__main__"] = module
    if "__mp_main__" in sys.modules:
        sys.modules["__mp_main__"] = module
    sys.argv = [_SCRIPT]
    if sys.path[:1] != [WORKSPACE]:
        sys.path.insert(0, WORKSPACE)
    sys.path_importer_cache.pop(WORKSPACE, None)
    module.__file__ = _SCRIPT
    _write_script(text)


def _write_script(text: str) -> None:
    """Saves the code for those who read it back: spawned processes and `inspect`."""
    if "coding" in text:
        # The text is already decoded, and is saved as UTF-8 whatever it declares.
        text = re.sub(_CODING_LINE, r"\1utf-8", text)
    try:
        with open(_SCRIPT, "wb", buffering=0) as script:
            script.write(text.encode(errors="replace"))
    except OSError:
        pass  # Most code never reads it, so a full workspace is no reason to refuse.
