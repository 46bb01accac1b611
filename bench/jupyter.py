"""The baseline for sessions: Jupyter kernels at their best, with no isolation and no server.

They run the template's own Python and libraries, with bytecode and the font list ready. The client
is two blocking sockets, without the event loop and fixed waits of jupyter_client's own.
"""

import ast
import json
import secrets
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import zmq
from jupyter_client.session import Session

from .errors import BenchError
from .template import Template

_PATIENCE_SECONDS = 120
_POLL_MILLISECONDS = 2


class Kernel:
    def __init__(self, connection: dict[str, Any], sockets: ExitStack) -> None:
        def connect(kind: int, port: str) -> Any:
            socket = sockets.enter_context(zmq.Context.instance().socket(kind))
            socket.linger, socket.rcvtimeo = 0, _PATIENCE_SECONDS * 1000
            socket.connect(f"tcp://127.0.0.1:{connection[port]}")
            return socket

        self._session = Session(key=connection["key"].encode())
        self._shell = connect(zmq.DEALER, "shell_port")
        self._output = connect(zmq.SUB, "iopub_port")
        self._output.subscribe(b"")
        # What is published before the subscription arrives is lost.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._output.poll(_POLL_MILLISECONDS):
            if time.monotonic() > deadline:
                raise BenchError("a Jupyter kernel publishes nothing")
            self._session.send(self._shell, "kernel_info_request")
            self._receive(self._shell)

    def run(self, code: str) -> object:
        """The last expression's value. A cell is done at its reply and its idle status."""
        content = {"code": code, "silent": False, "allow_stdin": False}
        request = self._session.send(self._shell, "execute_request", content)["msg_id"]
        text = "None"
        while True:
            message = self._receive(self._output)
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["msg_type"] == "execute_result":
                text = message["content"]["data"]["text/plain"]
            elif message["content"].get("execution_state") == "idle":
                break
        reply = self._receive(self._shell)["content"]
        if reply["status"] != "ok":
            raise BenchError(f"a Jupyter cell failed: {reply.get('ename')}: {reply.get('evalue')}")
        return ast.literal_eval(text)

    def _receive(self, socket: Any) -> Any:
        try:
            frames = socket.recv_multipart()
        except zmq.Again:
            raise BenchError(f"a Jupyter kernel was silent for {_PATIENCE_SECONDS} s") from None
        return self._session.deserialize(self._session.feed_identities(frames)[1])


class Jupyter:
    """Starts kernels in `home`, which is laid out like a workspace."""

    def __init__(
        self, template: Template, packages: Path, home: Path, inputs: Sequence[Path]
    ) -> None:
        for name in ("input", "output"):
            (home / name).mkdir(parents=True)
        for path in inputs:
            shutil.copy(path, home / "input")
        self._python, self._home = template.python, home
        self._variables = {
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "PATH": "/usr/bin:/bin",
            "PYTHONPATH": str(packages),
            # Everything is compiled already, and the template must not change.
            "PYTHONDONTWRITEBYTECODE": "1",
            # The inline backend would draw each chart a second time.
            "MPLBACKEND": "agg",
            # A thread pool would only cost the kernel time and memory.
            "OPENBLAS_NUM_THREADS": "1",
        }

    @contextmanager
    def kernel(self) -> Iterator[Kernel]:
        # The kernel chooses free ports and a key, and writes them here.
        connection_file = self._home / f"kernel-{secrets.token_hex(8)}.json"
        log = connection_file.with_suffix(".log")
        command = [str(self._python), "-m", "ipykernel_launcher", "--ip=127.0.0.1"]
        with ExitStack() as stack:
            with log.open("wb") as output:
                process = subprocess.Popen(
                    [*command, "-f", str(connection_file)],
                    cwd=self._home,
                    env=self._variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
            stack.callback(process.wait)
            stack.callback(process.kill)
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while (connection := _read_connection(connection_file)) is None:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"a Jupyter kernel did not start:\n{log.read_text()[-2000:]}")
                time.sleep(_POLL_MILLISECONDS / 1000)
            yield Kernel(connection, stack)


def _read_connection(path: Path) -> dict[str, Any] | None:
    try:
        return dict(json.loads(path.read_text()))
    except (FileNotFoundError, json.JSONDecodeError):
        return None
