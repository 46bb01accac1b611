"""Server-sent events, resumed after a lost connection."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

import httpx

from . import _json
from ._api import Api, is_transient, pause, segment
from ._errors import APIError, ConnectionFailedError, api_error


@dataclass(frozen=True)
class Output:
    """A piece of what the code or the command wrote."""

    stream: str
    """`stdout` or `stderr`."""
    text: str


@dataclass(frozen=True)
class Message:
    name: str
    data: Any
    id: str | None


class Parser:
    """Works on bytes: httpx's own lines also end at U+2028, which JSON leaves unescaped."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._fields: dict[bytes, bytes] = {}

    def feed(self, chunk: bytes) -> list[Message]:
        *lines, rest = chunk.split(b"\n")
        if lines:
            lines[0] = b"".join([*self._unfinished, lines[0]])
            self._unfinished.clear()
        self._unfinished.append(rest)
        return [message for line in lines if (message := self._take(line.removesuffix(b"\r")))]

    def _take(self, line: bytes) -> Message | None:
        if line:
            name, _, value = line.partition(b":")
            value = value.removeprefix(b" ")
            if name == b"data" and name in self._fields:
                value = self._fields[name] + b"\n" + value
            self._fields[name] = value
            return None
        fields, self._fields = self._fields, {}
        if b"data" not in fields:
            return None
        return Message(
            fields.get(b"event", b"message").decode(),
            _json.decode(fields[b"data"]),
            fields[b"id"].decode() if b"id" in fields else None,
        )


async def messages(api: Api[Any], response: httpx.Response) -> AsyncGenerator[Message, None]:
    parser = Parser()
    async with aclosing(api.chunks(response)) as chunks:
        async for chunk in chunks:
            for message in parser.feed(chunk):
                if message.name == "error":
                    raise api_error(*(message.data[key] for key in ("status", "code", "detail")))
                yield message


async def resumed(
    api: Api[Any], collection: str, response: httpx.Response, subject: str | None = None
) -> AsyncGenerator[Message, None]:
    """The events of a run or a command, up to its `result`.

    `subject` is its id within `collection`, unless the first event is to tell that.
    """
    headers: dict[str, str] = {}
    attempt, heard = 0, time.monotonic()
    while True:
        result, opened = None, time.monotonic()
        try:
            async with aclosing(messages(api, response)) as stream:
                # Only a stream that is read to its end leaves its connection for the next request.
                async for message in stream:
                    if message.name == "result":
                        result = message
                        continue
                    if message.name == "status":
                        subject = message.data["id"]
                    if message.id:
                        headers["Last-Event-ID"] = message.id
                        attempt, heard = 0, time.monotonic()
                    yield message
            if result is None:
                raise ConnectionFailedError(f"{api.url} ended the events before their result")
        except (APIError, ConnectionFailedError) as error:
            if not is_transient(error):
                raise
            # A connection that lasted was sound, even if the code was silent.
            if time.monotonic() - opened > 1:
                attempt, heard = 0, time.monotonic()
            is_spent = time.monotonic() - heard >= api.reconnect_seconds
            if result is None and (subject is None or is_spent):
                raise
        if result:
            yield result
            return
        await api.io.sleep(pause(attempt))
        attempt += 1
        path = f"{collection}/{segment(str(subject))}/events"
        response = await api.open("GET", path, headers=headers, is_patient=True)
