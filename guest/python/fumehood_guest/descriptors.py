"""Keeps a standby's copies of descriptors from affecting the interpreter, and restores them.

A pipe, a socket or a file lock ends only with its last descriptor. If the standby kept its
copies, closing a child's input would never end that child, and a closed port would stay taken.
"""

import _socket
import contextlib
import fcntl
import os
import stat
from typing import Any, NamedTuple

from . import processes

_SOCKET_OPTIONS = (_socket.SO_DOMAIN, _socket.SO_TYPE, _socket.SO_ACCEPTCONN)


class _Endpoint(NamedTuple):
    """A socket that others can reach by its address."""

    family: int
    kind: int
    listening: int
    address: Any


def list_open() -> dict[int, os.stat_result]:
    """Gives every descriptor but the standard streams."""
    try:
        numbers = [int(name) for name in os.listdir("/proc/self/fd")]
    except OSError:  # Listing takes a descriptor, and the code may have used up the last.
        numbers = list(range(os.sysconf("SC_OPEN_MAX")))
    files = {}
    for number in numbers:
        if number > 2:
            try:
                files[number] = os.fstat(number)
            except OSError:
                continue
    return files


def is_writable(file: int) -> bool:
    try:
        return fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
    except OSError:
        return False


def revoke(file: int) -> None:
    """Leaves the number taken, by something that fails every use but `close` with EBADF."""
    placeholder = os.open(os.devnull, os.O_PATH)
    if placeholder != file:
        os.dup2(placeholder, file, inheritable=False)
        os.close(placeholder)


def is_revoked(file: int) -> bool:
    try:
        is_path = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_PATH
        return bool(is_path) and stat.S_ISCHR(os.fstat(file).st_mode)
    except OSError:
        return False


class Snapshot:
    """Taken in the interpreter, just before it forks."""

    def __init__(self, control_file: int) -> None:
        self._files = list_open()
        self._files.pop(control_file, None)
        self._offsets: dict[int, int] = {}
        self._locks: dict[int, int] = {}
        self._endpoints: dict[int, _Endpoint] = {}
        self._flags: dict[int, int] = {}
        self._pipes: dict[int, list[int]] = {}

    def let_go(self) -> None:
        """Runs in the fork, while the interpreter waits."""
        if not self._files:
            return
        streams = _stream_inodes()
        for file, status in self._files.items():
            mode = status.st_mode
            # A thread may have closed it since the snapshot.
            with contextlib.suppress(OSError):
                if not os.path.samestat(status, os.fstat(file)):
                    continue
                self._flags[file] = fcntl.fcntl(file, fcntl.F_GETFL)
                if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
                    self._offsets[file] = os.lseek(file, 0, os.SEEK_CUR)
                    self._let_go_of_lock(file)
                elif stat.S_ISSOCK(mode):
                    self._note_endpoint(file)
                    _disconnect(file)
                elif (stat.S_ISFIFO(mode) and status.st_ino not in streams) or os.isatty(file):
                    self._pipes.setdefault(status.st_ino, []).append(file)
                    _disconnect(file)

    def regular_files(self) -> dict[int, os.stat_result]:
        """Those that the fork holds, as they were before it. A thread may have added some."""
        files = {}
        for file, status in list_open().items():
            if stat.S_ISREG(status.st_mode):
                before = self._files.get(file, status)
                files[file] = before if os.path.samestat(before, status) else status
        return files

    def can_write(self) -> bool:
        files = self._files.items()
        return any(stat.S_ISREG(status.st_mode) and is_writable(file) for file, status in files)

    def restore(self) -> None:
        """Runs on waking. Connections, and pipes to other processes, stay at their end."""
        for stream in (1, 2):
            with contextlib.suppress(OSError):
                if stat.S_ISREG(os.fstat(stream).st_mode):  # The code sent its output to a file.
                    self._flags[stream] = os.O_WRONLY | os.O_APPEND
                    self._reopen(stream)
        for file, offset in self._offsets.items():
            with contextlib.suppress(OSError):
                if not os.path.samestat(self._files[file], os.fstat(file)):
                    continue
                with contextlib.suppress(OSError):
                    self._reopen(file)  # A process of an earlier run may be using the old offset.
                os.lseek(file, offset, os.SEEK_SET)
                if file in self._locks:
                    fcntl.flock(file, self._locks[file] | fcntl.LOCK_NB)
        for file, endpoint in self._endpoints.items():
            with contextlib.suppress(OSError):
                self._install(_bind(endpoint), [file])
        for files in self._pipes.values():
            readers = [file for file in files if self._flags[file] & os.O_ACCMODE == os.O_RDONLY]
            writers = [file for file in files if file not in readers]
            if readers and writers:
                with contextlib.suppress(OSError):
                    reader, writer = os.pipe()
                    self._install(reader, readers)
                    self._install(writer, writers)

    def _let_go_of_lock(self, file: int) -> None:
        for line in processes.read(f"/proc/self/fdinfo/{file}").splitlines():
            if b" FLOCK " in line:
                self._locks[file] = fcntl.LOCK_EX if b"WRITE" in line else fcntl.LOCK_SH
                self._reopen(file)

    def _reopen(self, file: int) -> None:
        """Gives the number an offset and locks of its own."""
        flags = self._flags[file] & (os.O_ACCMODE | os.O_APPEND)
        self._install(os.open(f"/proc/self/fd/{file}", flags), [file])

    def _note_endpoint(self, file: int) -> None:
        socket = _socket.socket(fileno=os.dup(file))
        try:
            family, kind, listening = (
                socket.getsockopt(_socket.SOL_SOCKET, option) for option in _SOCKET_OPTIONS
            )
            if (listening or kind == _socket.SOCK_DGRAM) and (address := socket.getsockname()):
                self._endpoints[file] = _Endpoint(family, kind, listening, address)
        finally:
            socket.close()
            fcntl.fcntl(file, fcntl.F_SETFL, self._flags[file])  # A default time-out changes it.

    def _install(self, source: int, files: list[int]) -> None:
        for file in files:
            os.dup2(source, file, os.get_inheritable(file))
            fcntl.fcntl(file, fcntl.F_SETFL, self._flags[file])
        os.close(source)


def _stream_inodes() -> set[int]:
    inodes = set()
    for stream in (1, 2):
        with contextlib.suppress(OSError):
            inodes.add(os.fstat(stream).st_ino)
    return inodes


def _disconnect(file: int) -> None:
    """Leaves the number taken, by something that reads as ended and cannot be written."""
    near, far = _socket.socketpair()
    os.dup2(near.fileno(), file, os.get_inheritable(file))
    near.close()
    far.close()


def _bind(endpoint: _Endpoint) -> int:
    socket = _socket.socket(endpoint.family, endpoint.kind)
    try:
        socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, 1)
        if isinstance(endpoint.address, str) and stat.S_ISSOCK(os.stat(endpoint.address).st_mode):
            os.unlink(endpoint.address)
        socket.bind(endpoint.address)
        if endpoint.listening:
            socket.listen()
        return socket.detach()
    finally:
        socket.close()
