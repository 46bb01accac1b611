"""The life of one confined interpreter: it answers the supervisor's frames until it is killed."""

import os

from . import preload
from .cell import Interpreter
from .channel import Frames

# Out of the way of code that assumes the low numbers are its own, yet below any sane file limit.
CONTROL_FILE = 15


class Worker:
    """Built in the fork server, so that no fork pays for it."""

    def __init__(self) -> None:
        self._frames = Frames(CONTROL_FILE)
        self._interpreter = Interpreter(self._frames.send)

    def serve(self) -> None:
        os.chdir("/workspace")
        preload.after_fork()
        while True:
            kind, body = self._frames.receive()
            if kind == "rehearse":
                preload.rehearse()
                self._frames.send("rehearsed", {})
            else:
                self._frames.send("done", self._interpreter.run(body))
