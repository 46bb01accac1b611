"""OpenSandbox's calls, each beside the native call that does the same."""

import http.client
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from .errors import BenchError
from .server import Server

Call = Callable[[], object]
_TIMEOUT_SECONDS = 120


@contextmanager
def calls(server: Server) -> Iterator[dict[str, tuple[Call, Call]]]:
    """OpenSandbox streams every reply, so the native calls ask for a stream too."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=_TIMEOUT_SECONDS)
    headers = {"Authorization": f"Bearer {server.key}", "OPEN-SANDBOX-API-KEY": server.key}

    def prepare(method: str, path: str, sign: str, **fields: object) -> Callable[[], bytes]:
        body, expected = json.dumps(fields).encode() if fields else None, sign.encode()

        def call() -> bytes:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            reply = response.read()
            if response.status >= http.HTTPStatus.BAD_REQUEST or expected not in reply:
                raise BenchError(f"a {method} answered {response.status}: {reply[:500]!r}")
            return reply

        return call

    def create(route: str, **fields: object) -> str:
        return f"{route}/{json.loads(prepare('POST', route, 'id', **fields)())['id']}"

    with closing(connection):
        sandbox = create("/v1/sandboxes", image={"uri": "python"})
        session = create("/v1/sessions", profile="agent")
        execd, complete, success = f"{sandbox}/proxy/44772", "execution_complete", '"success"'
        try:
            for path in (f"{execd}/command", f"{session}/processes"):
                prepare("POST", path, "", command="echo hello > a.txt")()
            yield {
                "OpenSandbox command": (
                    prepare("POST", f"{execd}/command", complete, command="true"),
                    prepare("POST", f"{session}/processes", success, command="true", stream=True),
                ),
                "OpenSandbox code": (
                    prepare("POST", f"{execd}/code", complete, code="x = 1 + 1"),
                    prepare("POST", f"{session}/runs", success, code="x = 1 + 1", stream=True),
                ),
                "OpenSandbox file": (
                    prepare("GET", f"{execd}/files/download?path=a.txt", "hello"),
                    prepare("GET", f"{session}/workspace/content?path=a.txt", "hello"),
                ),
            }
        finally:
            for path in (sandbox, session):
                prepare("DELETE", path, "")()
