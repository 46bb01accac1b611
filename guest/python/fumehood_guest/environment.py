"""Makes the process look like `python script.py` started in the workspace."""

import os
import re
import sys
import time
from types import ModuleType

WORKSPACE = "/workspace"

# Each variable's earlier value, and the one that replaced it.
Replaced = dict[str, tuple[str | None, str]]

_SCRIPT = f"{WORKSPACE}/.main.py"
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_CODING_LINE = r"\A((?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+"


def set_up(variables: dict[str, str] | None, directory: str | None) -> None:
    """Gives a session's context its lasting variables and its first directory."""
    set_variables(variables)
    os.chdir(WORKSPACE)
    if directory:
        try:
            os.makedirs(directory, exist_ok=True)
            os.chdir(directory)
        except (OSError, ValueError) as error:
            print(f"Starting in {WORKSPACE}, since {directory!r} failed: {error}", file=sys.stderr)


def set_variables(variables: dict[str, str] | None) -> Replaced:
    if not variables:
        return {}
    replaced = {name: (os.environ.get(name), value) for name, value in variables.items()}
    os.environ.update(variables)
    if "TZ" in variables:
        time.tzset()
    return replaced


def restore_variables(replaced: Replaced) -> None:
    """Undoes `set_variables`, except where the code has since chosen a value of its own."""
    for name, (before, given) in replaced.items():
        if os.environ.get(name) != given:
            continue
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before
    if "TZ" in replaced:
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


def become_main(module: ModuleType) -> None:
    sys.modules["__main__"] = module
    if "__mp_main__" in sys.modules:
        sys.modules["__mp_main__"] = module
    sys.argv = [_SCRIPT]
    if sys.path[:1] != [WORKSPACE]:
        sys.path.insert(0, WORKSPACE)
    module.__file__ = _SCRIPT


def write_script(text: str) -> None:
    """Saves the code for those who read it back: spawned processes and `inspect`."""
    if "coding" in text:
        # The text is already decoded, and is saved as UTF-8 whatever it declares.
        text = re.sub(_CODING_LINE, r"\1utf-8", text)
    try:
        with open(_SCRIPT, "wb", buffering=0) as script:
            script.write(text.encode(errors="replace"))
    except OSError:
        pass  # Most code never reads it, so a full workspace is no reason to refuse.
