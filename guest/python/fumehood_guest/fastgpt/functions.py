"""The functions that FastGPT gives its code. Each imports what it needs when it is called."""

import sys
import time
from types import SimpleNamespace
from typing import Any

_MAX_DELAY_MS = 10_000
_CHARACTERS_PER_TOKEN = 4


def log(*parts: object, **_ignored: object) -> None:
    """Stands for `print`: one line for each call."""
    sys.stdout.write(" ".join(map(str, parts)) + "\n")


def count_token(text: object) -> int:
    return -(-len(str(text)) // _CHARACTERS_PER_TOKEN)


def str_to_base64(text: str, prefix: str = "") -> str:
    return prefix + _base64(text.encode())


def create_hmac(algorithm: str, secret: str) -> dict[str, str]:
    import hmac
    from urllib.parse import quote

    timestamp = str(time.time_ns() // 1_000_000)
    digest = hmac.digest(secret.encode(), f"{timestamp}\n{secret}".encode(), algorithm)
    return {"timestamp": timestamp, "sign": quote(_base64(digest))}


def delay(ms: float) -> None:
    if ms > _MAX_DELAY_MS:
        raise ValueError(f"Delay must be <= {_MAX_DELAY_MS}ms")
    time.sleep(ms / 1000)


def http_request(
    url: str,
    method: str | None = "GET",
    headers: dict[str, object] | None = None,
    body: object = None,
    timeout: float | None = None,
    timeout_ms: float | None = None,
) -> dict[str, Any]:
    from .web import request

    seconds = _positive(timeout_ms) / 1000 or _positive(timeout) or None
    return request(url, (method or "GET").upper(), headers or {}, body, seconds)


SYSTEM_HELPER = SimpleNamespace(http_request=http_request, httpRequest=http_request)


def _base64(data: bytes) -> str:
    import binascii

    return binascii.b2a_base64(data, newline=False).decode()


def _positive(number: object) -> float:
    return number if isinstance(number, int | float) and 0 < number < 2**31 else 0
