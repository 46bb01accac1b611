"""A private `fumehood serve` that never outlives Python."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import deque
from contextlib import suppress
from importlib import metadata
from typing import IO

from ._errors import LocalServerError
from ._transfer import LocalPath

_STOP_SECONDS = 30
_LISTENING = b"Listening on "
# A shell removes the folder, since Python may have been killed by then. Code may have left
# folders in a workspace that it made unreadable.
_THEN_REMOVE = 'folder=$1; shift; "$@"; chmod -R u+rwX "$folder"; rm -rf "$folder"'
_NOT_INHERITED = ("URL", "API_KEY", "BINARY", "CLIENT_ONLY", "PUBLIC_URL")
# With these a private server would join an installation, and be sent its work.
_SHARED = ("FUMEHOOD_STORAGE__DATABASE_", "FUMEHOOD_STORAGE__S3__", "FUMEHOOD_REPLICA__")

_CONTAINER_ROUTE = """\
Fumehood's sandboxes need Linux, so here this package is only a client. Run the server in a \
container: in a clone of the repository, set FUMEHOOD_RUN_KEY to a secret and run \
`docker compose --file deploy/compose.yaml up --build`. Then connect with \
Fumehood("http://127.0.0.1:7878", api_key=KEY)."""

_servers: "weakref.WeakSet[LocalServer]" = weakref.WeakSet()


class LocalServer:
    """The server stops when its input closes, which the kernel does however Python ends."""

    def __init__(self, config: LocalPath | None, data_dir: LocalPath | None) -> None:
        if not sys.platform.startswith("linux"):
            raise LocalServerError(_CONTAINER_ROUTE)
        self.key, self.url = secrets.token_hex(24), ""
        command = [_find_binary(), "serve", "--listen", "127.0.0.1:0", "--stop-on-stdin-close"]
        if config is not None:
            command.append(f"--config={os.fspath(config)}")
        if data_dir is None:
            data_dir = tempfile.mkdtemp(prefix="fumehood-local-")
            command = ["/bin/sh", "-c", _THEN_REMOVE, "sh", data_dir, *command]
        self._process = subprocess.Popen(
            command,
            env=_variables(self.key, data_dir),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Ctrl-C, or interrupting a notebook's kernel, is meant for Python alone.
            start_new_session=True,
        )
        self._finalizer = weakref.finalize(self, _stop, self._process)
        _servers.add(self)
        self._log: deque[str] = deque(maxlen=20)
        self._relay = threading.Thread(
            target=_relay, args=(self._process.stderr, self._log), name="fumehood-log", daemon=True
        )
        self._relay.start()

    def wait_until_listening(self) -> None:
        """The first time, this lasts as long as the template's build."""
        assert self._process.stdout
        try:
            with self._process.stdout as lines:
                line = next((line for line in lines if line.startswith(_LISTENING)), None)
            if line is None:
                self._relay.join(_STOP_SECONDS)
                raise LocalServerError(
                    f"the server did not start:\n{''.join(self._log)}"
                    "`fumehood doctor` checks what it needs from this machine."
                )
        except BaseException:
            self.stop()
            raise
        self.url = line.removeprefix(_LISTENING).decode().strip()

    def stop(self) -> None:
        self._finalizer()

    def _disown(self) -> None:
        if self._finalizer.detach() and self._process.stdin:
            self._process.stdin.close()


def _disown_all() -> None:
    """A forked child must neither keep its parent's server alive nor wait for it."""
    for server in _servers:
        server._disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_all)


def _find_binary() -> str:
    if chosen := os.environ.get("FUMEHOOD_BINARY"):
        if found := shutil.which(chosen):
            return found
        raise LocalServerError(f"FUMEHOOD_BINARY names {chosen}, which is not a program")
    with suppress(metadata.PackageNotFoundError):
        # The wheel's own, also where its environment is not activated.
        for file in metadata.files("fumehood") or ():
            if file.name == "fumehood" and (found := shutil.which(str(file.locate()))):
                return found
    if found := shutil.which("fumehood"):
        return found
    raise LocalServerError(
        "the fumehood program is neither in this package nor on PATH. Install the package's "
        "Linux wheel, or name the program in FUMEHOOD_BINARY"
    )


def _variables(key: str, data_dir: LocalPath) -> dict[str, str]:
    variables = {
        "FUMEHOOD_LOG__FORMAT": "text",
        "FUMEHOOD_LOG__LEVEL": "warn",
        **os.environ,
        "FUMEHOOD_ADMIN_KEY": key,
        "FUMEHOOD_DATA_DIR": os.fspath(data_dir),
        # Nobody is left to collect a result.
        "FUMEHOOD_SHUTDOWN_GRACE_SECONDS": "0",
        # A template is built from a Python on PATH, and this one may be the only one.
        "PATH": os.pathsep.join([*os.get_exec_path(), os.path.join(sys.base_prefix, "bin")]),
    }
    for name in _NOT_INHERITED:
        variables.pop(f"FUMEHOOD_{name}", None)
    return {name: value for name, value in variables.items() if not name.startswith(_SHARED)}


def _relay(source: IO[bytes], log: deque[str]) -> None:
    """Passes the build's progress and any warning through `sys.stderr`, which a notebook shows."""
    with source:
        for line in source:
            log.append(line.decode(errors="replace"))
            with suppress(OSError, ValueError, AttributeError):
                sys.stderr.write(log[-1])
                sys.stderr.flush()


def _stop(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin
    process.stdin.close()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
