"""PID 1 under a sandbox's own kernel: starts, signals and lists processes for the supervisor.

The host sees none of them. Like a fork server, this never sees code or data. Each request is a
packet on standard input, and one that has an answer brings a channel for it, `status`.
"""

import _socket
import contextlib
import gc
import os
import resource
import select
import signal
import sys
from typing import Any, NoReturn

from . import channel, confine, hooks, processes
from .worker import CONTROL_FILE, Worker

# The one id that can own a file. Code has it too, and knows it as the guest's id.
_OWNER = 0
_GUEST_ID = 1000
# gVisor does not shield PID 1 from signals, so this process has a real id that code lacks.
_OWN_ID = 1
# It kept gVisor from covering /tmp. If it is missing, that failed, and so must this.
_PLACEHOLDER = "/tmp/.starting"
# So that the list fits in a packet.
_MAX_LISTED = 1000
_CONFINED = (b"CapPrm:\t0000000000000000", b"CapBnd:\t0000000000000000", b"Seccomp:\t2")


def main() -> NoReturn:
    """The arguments are two seccomp programs in hexadecimal: for all, and for code."""
    supervisor = _socket.socket(fileno=os.dup(0))
    del sys.path[0]
    allow_list, seccomp = (confine.Filter(bytes.fromhex(text)) for text in sys.argv[1:])
    os.remove(_PLACEHOLDER)
    _take_devices()
    os.setresuid(_OWN_ID, _OWNER, _OWN_ID)
    confine.drop_privileges([])
    confine.apply(allow_list)
    hooks.install()
    init = Init(supervisor, seccomp)
    gc.freeze()
    # Code could open what this process holds through /proc, unless it is a socket.
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)
    os.close(null)
    init.serve()
    os._exit(0)


def _take_devices() -> None:
    """Code would own gVisor's /dev, and could keep files there beyond the disk limit."""
    folders = {entry.path for entry in os.scandir("/dev") if entry.is_dir(follow_symlinks=False)}
    for folder in folders - {"/dev/shm", "/dev/pts"} | {"/dev"}:
        os.chown(folder, _OWN_ID, _OWN_ID)


class Init:
    def __init__(self, supervisor: _socket.socket, seccomp: confine.Filter) -> None:
        self._supervisor = supervisor
        self._seccomp = seccomp
        self._worker = Worker()
        self._exits, self._alarm = _socket.socketpair()
        # The channel on which to report each process's end.
        self._watched: dict[int, int] = {}

    def serve(self) -> None:
        self._alarm.setblocking(False)
        signal.set_wakeup_fd(self._alarm.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        events = select.poll()
        events.register(self._exits, select.POLLIN)
        events.register(self._supervisor, select.POLLIN)
        while True:
            for file, _ in events.poll():
                if file == self._exits.fileno():
                    self._reap()
                    continue
                request, received = channel.receive_packet(self._supervisor)
                if request is None:
                    return
                ((kind, body),) = request.items()
                files = dict(received)
                try:
                    self._answer(kind, body, files)
                except OSError as error:
                    if "status" in files:
                        channel.report_failure(files["status"], error)
                for number in files.values():
                    os.close(number)

    def _answer(self, kind: str, body: dict[str, Any], files: dict[str, int]) -> None:
        if kind == "signal":
            os.kill(body["target"], body["signal"])
        elif kind == "kill_family":
            _kill_family(body["leader"])
        elif kind == "list":
            channel.report_value(files["status"], _list_processes())
        elif kind == "watch":
            self._watch(body["pid"], files["status"])
        elif kind == "fork":
            self._fork(body, files)

    def _reap(self) -> None:
        self._exits.recv(4096)
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if (status := self._watched.pop(ended[0], None)) is not None:
                    channel.report(status, os.waitstatus_to_exitcode(ended[1]))
                    os.close(status)

    def _watch(self, pid: int, status: int) -> None:
        lines = processes.read(f"/proc/{pid}/status").splitlines()
        if pid == 1 or pid in self._watched or not all(line in lines for line in _CONFINED):
            raise OSError("the process is gone, or is not confined")
        self._watched[pid] = os.dup(status)
        channel.report(status, pid)

    def _fork(self, request: dict[str, Any], files: dict[str, int]) -> None:
        """Forks twice, since the limit on processes counts each under its parent's real id."""
        if os.fork():
            return
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            # Their finalisers must not close numbers that the code reuses.
            for socket in (self._supervisor, self._exits, self._alarm):
                socket.close()
            if self._confine(request, files):
                self._worker.serve()
        finally:
            os._exit(1)

    def _confine(self, request: dict[str, Any], files: dict[str, int]) -> bool:
        """False in the process in between."""
        status = files["status"]
        try:
            os.setresuid(_OWNER, _OWNER, _OWNER)
            for kind, value in request["rlimits"]:
                resource.setrlimit(kind, (value, value))
            if os.fork():
                return False
            os.setsid()
            confine.redirect_streams(files)
            confine.rename_user(_OWNER, _GUEST_ID)
            confine.apply(self._seccomp)
            confine.keep_only(files["control"], status, at=CONTROL_FILE)
            status = CONTROL_FILE - 1
            if request["restriction"]:
                confine.restrict(bytes.fromhex(request["restriction"]))
            confine.drop_privileges([])
        except OSError as error:
            channel.report_failure(status, error)
            raise
        channel.report(status, os.getpid())
        os.close(status)
        return True


def _living() -> dict[int, processes.Process]:
    found = {pid: processes.describe(pid) for pid in processes.list_ids() - {1}}
    return {pid: process for pid, process in found.items() if process and not process.exited}


def _list_processes() -> list[dict[str, Any]]:
    largest = sorted(_living().items(), key=lambda item: -item[1].resident_pages)[:_MAX_LISTED]
    return [
        {
            "pid": pid,
            "session": process.session,
            "name": process.name.decode("ascii", "ignore"),
            "is_exiting": process.resident_pages == 0,
            "resident_bytes": process.resident_pages * resource.getpagesize(),
        }
        for pid, process in largest
    ]


def _kill_family(leader: int) -> None:
    processes.kill(-leader)
    for pid, process in _living().items():
        if process.session == leader:
            processes.kill(-pid)
            processes.kill(pid)
