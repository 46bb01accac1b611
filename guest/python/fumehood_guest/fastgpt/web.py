"""FastGPT's HTTP function. The proxy gets the whole URL, so it alone judges, counts and dials."""

import http.client
import json
import os
import re
import string
import time
from contextlib import closing
from typing import Any
from urllib.parse import quote, urlsplit

_STOPPED = re.compile(r"Fumehood: (refused by ([^:]+))?")
# FastGPT's words for the same limits, which code may look for.
_REFUSALS = {
    "network.max_requests": "Request limit exceeded",
    "network.max_request_mib": "Request body too large",
    "network.max_response_mib": "Response too large",
    "network.private_ranges": "Request to private network not allowed",
    "network.timeout_seconds": "Request timeout",
}
_CHUNK_BYTES = 1 << 16


def request(
    url: str, method: str, headers: dict[str, object], body: object, seconds: float | None
) -> dict[str, Any]:
    target = urlsplit(url.strip())
    if target.scheme not in ("http", "https"):
        raise RuntimeError("Protocol not allowed: use http or https")
    proxy = urlsplit(os.environ.get("HTTPS_PROXY", "")).netloc
    if not proxy:
        raise RuntimeError("Request not allowed: this profile has no network")
    host = target.netloc.rpartition("@")[2].encode("idna").decode()
    address = target._replace(netloc=host, path=target.path or "/", fragment="").geturl()
    sent = {name.lower(): str(value) for name, value in headers.items()}
    if body is not None and not isinstance(body, str):
        body = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    if body:
        sent.setdefault("content-type", "application/json")

    deadline = seconds and time.monotonic() + seconds
    with closing(http.client.HTTPConnection(proxy, timeout=seconds)) as connection:
        try:
            _send(connection, method, quote(address, string.punctuation), sent, body)
            return _receive(connection, deadline)
        except TimeoutError:
            raise RuntimeError("Request timeout") from None
        except (OSError, http.client.HTTPException):
            message = "Response too large, too slow or cut short by its host"
            raise RuntimeError(message) from None


def _send(
    connection: http.client.HTTPConnection,
    method: str,
    address: str,
    headers: dict[str, str],
    body: str | None,
) -> None:
    try:
        connection.request(method, address, body.encode() if body else None, headers)
    except (BrokenPipeError, ConnectionResetError):
        return  # The proxy has answered without reading the body.


def _receive(connection: http.client.HTTPConnection, deadline: float | None) -> dict[str, Any]:
    socket = connection.sock
    response = connection.getresponse()
    if stopped := _STOPPED.match(response.reason):
        words = _REFUSALS.get(stopped[2], "Request not allowed") if stopped[1] else "Request failed"
        raise RuntimeError(f"{words} ({response.reason})")
    chunks = []
    while not response.isclosed() and response.length != 0:
        if deadline:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            socket.settimeout(left)
        chunks.append(response.read1(_CHUNK_BYTES))
    if response.length:
        raise http.client.IncompleteRead(b"")
    headers: dict[str, Any] = {}
    for name in map(str.lower, response.headers):
        values = response.headers.get_all(name, [])
        headers[name] = values if name == "set-cookie" else ", ".join(values)
    return {
        "status": response.status,
        "statusText": response.reason,
        "headers": headers,
        "data": b"".join(chunks).decode(errors="replace"),
    }
