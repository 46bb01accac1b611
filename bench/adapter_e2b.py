"""One trivial cell through the E2B adapter, and the same as a run in a native session."""

import http.client
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from .errors import BenchError
from .server import Server

Call = Callable[[], None]

_TIMEOUT_SECONDS = 120
_CELL = json.dumps({"code": "1 + 1"}).encode()


@contextmanager
def calls(server: Server) -> Iterator[dict[str, tuple[Call, Call]]]:
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=_TIMEOUT_SECONDS)

    def ask(method: str, path: str, body: bytes, headers: dict[str, str]) -> bytes:
        connection.request(method, path, body, headers | {"Content-Type": "application/json"})
        response = connection.getresponse()
        reply = response.read()
        if response.status >= 300:
            raise BenchError(f"{method} answered {response.status}: {reply[:500]!r}")
        return reply

    key, bearer = {"X-API-Key": server.key}, {"Authorization": f"Bearer {server.key}"}
    with closing(connection):
        wanted = b'{"templateID": "code-interpreter-v1", "timeout": 3600}'
        sandbox = json.loads(ask("POST", "/v2/sandboxes", wanted, key))
        access = {
            "E2b-Sandbox-Id": sandbox["sandboxID"],
            "X-Access-Token": sandbox["envdAccessToken"],
        }
        created = json.loads(ask("POST", "/v1/sessions", b'{"profile": "agent"}', bearer))
        session = f"/v1/sessions/{created['id']}"

        def execute() -> None:
            reply = ask("POST", "/execute", _CELL, access)
            if b'"text":"2"' not in reply:
                raise BenchError(f"the cell gave {reply[:500]!r}")

        def run() -> None:
            reply = ask("POST", f"{session}/runs", _CELL, bearer)
            if b'"value":2,' not in reply:
                raise BenchError(f"the run gave {reply[:500]!r}")

        yield {"E2B execute": (execute, run)}
        # The server may have closed a connection that was left idle.
        connection.close()
        ask("DELETE", f"/sandboxes/{sandbox['sandboxID']}", b"", key)
        ask("DELETE", session, b"", bearer)
