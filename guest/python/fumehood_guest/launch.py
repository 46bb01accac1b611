"""Replaces a confined Python process with Node or a command, which inherits its confinement."""

import fcntl
import os
import signal
import termios
from typing import Any, NoReturn

_CONTROL_FILE = 15
_CANNOT_START = 127
_GUEST = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))

_NODE_OPTIONS = (
    # For Node's timers and watchdog, and for import() in a cell.
    "--expose-internals",
    "--experimental-vm-modules",
    # The sandbox's limit is the only one. V8 would take a heap this large as leave to let
    # garbage grow to four times the live data, so its growth is set too.
    "--max-old-space-size=1048576",
    "--heap-growing-percent=15",
    # Threads count against the process limit.
    "--v8-pool-size=2",
    # An interrupt unwinds a callback without the bookkeeping that these checks expect.
    "--no-force-async-hooks-checks",
)


def become_node(body: dict[str, Any]) -> NoReturn:
    """Hands the control socket to Node, which answers every later frame."""
    path = body["path"]
    try:
        os.set_inheritable(_CONTROL_FILE, True)
        _reset_signals()
        os.execv(path, [path, *_NODE_OPTIONS, f"{_GUEST}/node/main.js"])
    except (OSError, ValueError) as error:
        _fail(f"cannot start Node at {path}", error)


def become_command(body: dict[str, Any]) -> NoReturn:
    """Runs `argv` as a shell would. Exits with 127 if that cannot be done."""
    argv, directory = body["argv"], body.get("cwd")
    action = "cannot set the command's variables"
    try:
        os.environ.update(body.get("env") or {})
        if directory:
            action = f"cannot enter {directory}"
            os.chdir(directory)
        if body.get("terminal"):
            action = "cannot attach the terminal"
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        action = f"cannot run {argv[0]}" if argv else "cannot run an empty command"
        _reset_signals()
        os.execvp(argv[0] if argv else "", argv)
    except (OSError, ValueError) as error:
        _fail(action, error)


def _reset_signals() -> None:
    """Ignored and blocked signals outlive an exec, and Python ignores some from the start."""
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def _fail(action: str, error: Exception) -> NoReturn:
    try:
        reason = getattr(error, "strerror", None) or error
        os.write(2, f"fumehood: {action}: {reason}\n".encode(errors="replace"))
    finally:
        os._exit(_CANNOT_START)
