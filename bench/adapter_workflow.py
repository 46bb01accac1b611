"""One trivial call through the FastGPT and Dify adapters, and its native equivalent."""

import http.client
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from .errors import BenchError
from .server import Server

Call = Callable[[], None]

_TIMEOUT_SECONDS = 120
_PYTHON_MAIN = "def main(a):\n    return a + 1"
_JAVASCRIPT_MAIN = "async function main({ a }) { return a + 1 }"


@contextmanager
def calls(server: Server) -> Iterator[dict[str, tuple[Call, Call]]]:
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=_TIMEOUT_SECONDS)
    headers = {
        "Authorization": f"Bearer {server.key}",
        "X-Api-Key": server.key,
        "Content-Type": "application/json",
    }

    def post(path: str, fields: dict[str, object], is_right: Callable[[Any], bool]) -> Call:
        body = json.dumps(fields).encode()

        def call() -> None:
            connection.request("POST", path, body, headers)
            response = connection.getresponse()
            reply = json.loads(response.read())
            if response.status != 200 or not is_right(reply):
                raise BenchError(f"POST {path} answered {response.status}: {reply}")

        return call

    def native(profile: str, language: str, code: str) -> Call:
        fields: dict[str, object] = {"profile": profile, "language": language, "code": code}
        return post("/v1/runs", fields, lambda run: run["value"] == 2 or run["stdout"] == "2\n")

    def fastgpt(language: str, code: str) -> Call:
        return post(
            f"/compat/fastgpt/sandbox/{language}",
            {"code": code, "variables": {"a": 1}},
            lambda reply: reply["success"] and reply["data"]["codeReturn"] == 2,
        )

    def dify(language: str, code: str) -> Call:
        return post(
            "/compat/dify/v1/sandbox/run",
            {"language": language, "code": code, "preload": "", "enable_network": True},
            lambda reply: reply["code"] == 0 and reply["data"]["stdout"] == "2\n",
        )

    with closing(connection):
        yield {
            "FastGPT Python": (
                fastgpt("python", _PYTHON_MAIN),
                native("code-node", "python", f"{_PYTHON_MAIN}\nmain(1)"),
            ),
            "FastGPT JavaScript": (
                fastgpt("js", _JAVASCRIPT_MAIN),
                native("code-node", "javascript", f"{_JAVASCRIPT_MAIN}\nawait main({{ a: 1 }})"),
            ),
            "Dify Python": (
                dify("python3", "print(1 + 1)"),
                native("code-node-open", "python", "print(1 + 1)"),
            ),
            "Dify JavaScript": (
                dify("nodejs", "console.log(1 + 1)"),
                native("code-node-open", "javascript", "console.log(1 + 1)"),
            ),
        }
