"""Runs a library's clean-up in a thread that the kernel does not let change a file by its name.

A database that closes removes its journal, which may by now hold rows that it has never seen.
"""

import _thread
import errno
import os
import struct
import time
from collections.abc import Callable

from . import confine

_TIMEOUT_SECONDS = 5
_POLL_SECONDS = 0.001

# For each machine: the calls that remove, rename, truncate or create by name, and the calls that
# open, with the position of their flags.
_CALLS = {
    "x86_64": ((76, 82, 84, 85, 87, 263, 264, 316, 437), {2: 1, 257: 2}),
    "aarch64": ((35, 38, 45, 276, 437), {56: 2}),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EROFS
_NUMBER_OFFSET, _ARGUMENTS_OFFSET = 0, 16


def run(action: Callable[[], object]) -> None:
    """Raises what `action` raises, or TimeoutError while it is still running."""
    rules = confine.Filter(_program())
    outcome: list[tuple[int, BaseException | None]] = []

    def work() -> None:
        try:
            confine.apply(rules)  # A filter binds only the thread that takes it on.
            action()
            outcome.append((_thread.get_native_id(), None))
        except BaseException as error:
            outcome.append((_thread.get_native_id(), error))

    _thread.start_new_thread(work, ())
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    # Until the thread itself has gone, the next fork would count it as lost.
    while not outcome or os.path.exists(f"/proc/self/task/{outcome[0][0]}"):
        if time.monotonic() > deadline:
            raise TimeoutError(f"closing took more than {_TIMEOUT_SECONDS} s")
        time.sleep(_POLL_SECONDS)
    if error := outcome[0][1]:
        raise error


def _program() -> bytes:
    refused, opening = _CALLS[os.uname().machine]
    refuse, allow = (_RETURN, 0, 0, _REFUSE), (_RETURN, 0, 0, _ALLOW)
    program = [(_LOAD, 0, 0, _NUMBER_OFFSET)]
    for number in refused:
        program += [(_JUMP_IF_EQUAL, 0, 1, number), refuse]
    for number, position in opening.items():
        program += [
            (_JUMP_IF_EQUAL, 0, 4, number),
            (_LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * position),
            (_JUMP_IF_ANY_BIT, 0, 1, _WRITING),
            refuse,
            allow,
        ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in (*program, allow))
