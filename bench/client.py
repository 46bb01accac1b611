"""A lean keep-alive client, so that the figures are the server's and not an HTTP library's."""

import http.client
import json
import secrets
from pathlib import Path
from typing import Any

from .errors import BenchError

_TIMEOUT_SECONDS = 660


class Client:
    """One connection, for one thread."""

    def __init__(self, port: int, key: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_TIMEOUT_SECONDS)
        self._authorization = f"Bearer {key}"

    def run(self, code: str, **fields: object) -> dict[str, Any]:
        return self.post("/v1/runs", json.dumps({"code": code, **fields}).encode())

    def upload(self, path: Path) -> str:
        boundary = secrets.token_hex(16)
        head = (
            f"--{boundary}\r\n"
            f'Content-Disposition: form-data; name="file"; filename="{path.name}"\r\n\r\n'
        )
        body = head.encode() + path.read_bytes() + f"\r\n--{boundary}--\r\n".encode()
        return str(self.post("/v1/files", body, f"multipart/form-data; boundary={boundary}")["id"])

    def post(self, path: str, body: bytes, media_type: str = "application/json") -> dict[str, Any]:
        status, reply = self.request("POST", path, body, media_type)
        if status not in (200, 201):
            raise BenchError(f"POST {path} answered {status}: {reply[:500]!r}")
        document: dict[str, Any] = json.loads(reply)
        return document

    def request(
        self, method: str, path: str, body: bytes = b"", media_type: str = "application/json"
    ) -> tuple[int, bytes]:
        headers = {"Authorization": self._authorization, "Content-Type": media_type}
        self._connection.request(method, path, body, headers)
        response = self._connection.getresponse()
        return response.status, response.read()

    def close(self) -> None:
        self._connection.close()
