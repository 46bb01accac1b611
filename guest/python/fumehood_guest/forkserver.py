"""Imports a template's libraries once, then forks an interpreter into each new sandbox.

It never sees code or data: those go to the fork, over a socket that this process does not read.
"""

import _socket
import gc
import os
import select
import sys
from typing import Any, NoReturn

from . import channel, confine, preload, syscalls
from .worker import CONTROL_FILE, Worker


def main() -> NoReturn:
    """The arguments are a seccomp program in hexadecimal, then the modules to preload."""
    supervisor = _socket.socket(fileno=os.dup(0))
    os.dup2(null := os.open(os.devnull, os.O_RDONLY), 0)
    os.close(null)
    del sys.path[0]
    seccomp = confine.Filter(bytes.fromhex(sys.argv[1]))
    preload.preload(sys.argv[2:])
    server = ForkServer(supervisor, seccomp)
    _check_safe_to_fork()
    # The collector would otherwise write to every old object, and so copy every page.
    gc.freeze()
    channel.report(supervisor.fileno(), 0)
    server.serve()
    os._exit(0)


def _check_safe_to_fork() -> None:
    # OpenBLAS stops its threads at the first fork, and restarts them in whoever needs them.
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    with open("/proc/self/maps") as maps:
        if any(line.split()[1] in ("rw-s", "rwxs") for line in maps):
            raise RuntimeError("a preloaded module mapped memory that sandboxes would share")
    for _ in range(100):
        if len(os.listdir("/proc/self/task")) == 1:
            return
        select.select([], [], [], 0.01)  # A joined thread stays listed for a moment.
    raise RuntimeError("a preloaded module started a thread, which would not survive a fork")


class ForkServer:
    def __init__(self, supervisor: _socket.socket, seccomp: confine.Filter) -> None:
        self._supervisor = supervisor
        self._seccomp = seccomp
        self._worker = Worker()
        self._events = select.epoll()
        # Each child's process id and status channel, by process descriptor.
        self._children: dict[int, tuple[int, int]] = {}

    def serve(self) -> None:
        """Forks until the supervisor hangs up, then stays to report how its children end."""
        self._events.register(self._supervisor, select.EPOLLIN)
        accepting = True
        while accepting or self._children:
            for file, _ in self._events.poll(-1, 16):
                if file in self._children:
                    self._reap(file)
                    continue
                request, files = channel.receive_packet(self._supervisor)
                if request is None:
                    self._events.unregister(self._supervisor)
                    accepting = False
                else:
                    self._fork(request, files)

    def _fork(self, request: dict[str, Any], files: channel.Descriptors) -> None:
        named = dict(files)
        status = named["status"]
        try:
            # A PID namespace takes effect for the next child, not for the caller.
            confine.enter_namespace(named["pid"])
            pid = os.fork()
            if pid == 0:
                self._become_interpreter(request, files)
            process = syscalls.pidfd_open(pid)
            self._events.register(process, select.EPOLLIN)
            self._children[process] = pid, status
        except OSError as error:
            channel.report_failure(status, error)
            os.close(status)
        for _, file in files:
            if file != status:
                os.close(file)

    def _reap(self, process: int) -> None:
        pid, status = self._children.pop(process)
        self._events.unregister(process)
        os.close(process)
        channel.report(status, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os.close(status)

    def _become_interpreter(self, request: dict[str, Any], files: channel.Descriptors) -> NoReturn:
        try:
            self._confine(request, files)
            self._worker.serve()
        finally:
            os._exit(1)

    def _confine(self, request: dict[str, Any], files: channel.Descriptors) -> None:
        named = dict(files)
        status = named["status"]
        try:
            # Their finalisers must not close numbers that the code reuses.
            self._supervisor.close()
            self._events.close()
            confine.redirect_streams(named)
            cgroups = [file for name, file in files if name == "cgroup"]
            namespaces = [named[name] for name in confine.NAMESPACES]
            confine.enter_sandbox(cgroups, namespaces, named.get("landlock"), self._seccomp)
            confine.keep_only(named["control"], status, at=CONTROL_FILE)
            status = CONTROL_FILE - 1
            if request["restriction"]:
                confine.restrict(bytes.fromhex(request["restriction"]))
            confine.drop_privileges(request["rlimits"])
            process = syscalls.pidfd_open(os.getpid())
        except OSError as error:
            channel.report_failure(status, error)
            raise
        channel.report(status, os.getpid(), process)
        os.close(process)
        os.close(status)
