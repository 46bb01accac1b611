"""Starts `fumehood serve` on a free loopback port, with a data folder of its own."""

import os
import re
import secrets
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .client import Client
from .errors import BenchError
from .template import Template, cache_dir

_START_SECONDS = 120
_STOP_SECONDS = 30


@dataclass(frozen=True)
class Server:
    port: int
    key: str
    pid: int
    data_dir: Path
    log: Path

    def connect(self) -> Client:
        return Client(self.port, self.key)


@contextmanager
def serve(binary: Path, template: Template, settings: str = "") -> Iterator[Server]:
    """`settings` is TOML. Other FUMEHOOD_* variables pass through, so settings can be compared."""
    key = secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="fumehood-bench-") as home:
        log = Path(home, "log")
        Path(home, "fumehood.toml").write_text(settings)
        variables = os.environ | {
            "FUMEHOOD_ADMIN_KEY": key,
            "FUMEHOOD_CACHE_DIR": str(cache_dir()),
            "FUMEHOOD_DATA_DIR": f"{home}/data",
        }
        command = [str(binary.resolve()), "serve", "--listen", "127.0.0.1:0"]
        with log.open("ab") as output:
            process = subprocess.Popen(
                command, cwd=home, env=variables, stdout=output, stderr=output
            )

        def wait_until(condition: Callable[[], object]) -> None:
            deadline = time.monotonic() + _START_SECONDS
            while not condition():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"the server did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.05)

        def ports() -> list[str]:
            return re.findall(r"^Listening on http://\S+:(\d+)\n", log.read_text(), re.MULTILINE)

        try:
            wait_until(ports)
            server = Server(int(ports()[0]), key, process.pid, Path(home, "data"), log)
            with closing(server.connect()) as client:
                wait_until(lambda: client.request("GET", "/readyz")[0] == 200)
                _check_template(client, template)
            yield server
        finally:
            _stop(process)


def _check_template(client: Client, template: Template) -> None:
    result = client.run("open('/opt/template/template.json').read()")
    if result["value"] != template.manifest():
        raise BenchError(
            f"the server does not run {template.folder}: set FUMEHOOD_CACHE_DIR to a folder "
            f"with no other template (the check ended in {result['status']}: {result['error']})"
        )


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
