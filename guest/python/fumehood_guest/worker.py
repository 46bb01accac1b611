"""The life of one confined interpreter: it answers the supervisor's frames until it is killed."""

import os
from typing import Any

from . import environment, launch, preload
from .cell import Interpreter
from .channel import Frames
from .signals import gate
from .standby import Standby

# Out of the way of code that assumes the low numbers are its own, yet below any sane file limit.
CONTROL_FILE = 15


class Worker:
    """Built in the fork server, so that no fork pays for it."""

    def __init__(self) -> None:
        self._frames = Frames(CONTROL_FILE)
        self._interpreter = Interpreter(self._send_for_run, self._frames)
        self._standby = Standby(CONTROL_FILE, self._announce_waking)
        self._shell: Any = None
        self._run_id = 0
        self._in_session = False

    def serve(self) -> None:
        os.chdir(environment.WORKSPACE)
        preload.after_fork()
        kind = None
        while True:
            if self._in_session:
                gate.close()
                gate.idle_until_readable(CONTROL_FILE, was_busy=kind == "checkpoint")
            kind, body = self._frames.receive()
            self._answer(kind, body)

    def _answer(self, kind: str, body: dict[str, Any]) -> None:
        if kind == "run":
            self._run(body)
        elif kind == "checkpoint":
            self._checkpoint()
        elif kind == "rehearse":
            preload.rehearse(body["modules"])
            self._frames.send("rehearsed", {})
        elif kind == "setup":
            self._in_session = True
            environment.set_up(body.get("env"), body.get("cwd"))
        elif kind == "variables":
            context = self._shell or self._interpreter
            self._frames.send("variables", {"variables": context.variables()})
        elif kind == "node":
            gate.open()
            launch.become_node(body)
        elif kind == "exec":
            gate.open()
            launch.become_command(body)
        elif kind != "tool_result":  # That is late: its run was interrupted, or did not wait.
            raise ValueError(f"unknown request {kind!r}")

    def _send_for_run(self, kind: str, body: dict[str, Any]) -> None:
        self._frames.send(kind, body, self._run_id)

    def _run(self, request: dict[str, Any]) -> None:
        self._run_id = request["id"]
        if request.get("language") == "bash":
            self._run_bash(request)
            return
        self._in_session = not request["one_shot"]
        self._send_for_run("done", self._interpreter.run(request))

    def _run_bash(self, request: dict[str, Any]) -> None:
        if self._shell is None:
            # The shell handles signals itself from here on.
            self._in_session = False
            gate.open()
            from .shell import Shell

            self._shell = Shell()
        self._send_for_run("done", self._shell.run(request))

    def _checkpoint(self) -> None:
        while (report := self._standby.fork()) is None:
            self._interpreter.recover()
        self._frames.send("standby", report)
        self._standby.dismiss_previous()

    def _announce_waking(self, report: dict[str, Any]) -> None:
        self._frames.send("awake", report)
