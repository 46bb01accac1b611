"""Requests to one server, for one user and conversation."""

import random
import time
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from urllib.parse import quote, urlencode

import httpx

from . import _json
from ._errors import APIError, BusyError, ConnectionFailedError, api_error
from ._modes import Mode
from ._records import Record, load

if TYPE_CHECKING:
    from ._deciding import ApprovalHandler

R = TypeVar("R", bound=Record)

_RETRIES = 2
_CONNECT_SECONDS = 10
# Longer than any wait that the server offers, and than the gap between a stream's keep-alives.
_SILENCE_SECONDS = 90
_LONGEST_PAUSE_SECONDS = 2
_PAGE_SIZE = 200
# The code of an error that is no problem document, such as a reverse proxy's.
_FOREIGN = "unknown"

# All of a run's answers go to one address, and parsing it is a tenth of each one's cost.
_parse_url = lru_cache(maxsize=256)(httpx.URL)


def segment(name: str) -> str:
    """An id or a name as one part of a path, whatever it holds."""
    if name in ("", ".", ".."):
        raise ValueError(f"{name!r} is not an id or a name")
    return quote(name, safe="")


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def pause(attempt: int) -> float:
    return min(0.05 * 2.0 ** min(attempt, 10), _LONGEST_PAUSE_SECONDS) * random.uniform(0.5, 1)


@dataclass(frozen=True)
class Api(Generic[Mode]):
    io: Mode
    url: str
    headers: dict[str, str] = field(repr=False)
    reconnect_seconds: float
    user: str | None = None
    conversation: str | None = None
    on_approval: "ApprovalHandler | None" = None
    server: object = None
    """Keeps a local server alive for as long as anything can still ask it."""

    def narrowed(self, options: dict[str, Any]) -> "Api[Mode]":
        """Takes the scope out of a call's options."""
        names = ("user", "conversation", "on_approval")
        changes = given({name: options.pop(name, None) for name in names})
        return replace(self, **changes) if changes else self

    async def open(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        json: object = None,
        headers: Mapping[str, str] | None = None,
        is_repeatable: bool = False,
        is_patient: bool = False,
        is_held: bool = False,
        **upload: Any,
    ) -> httpx.Response:
        """A successful response, with its body unread.

        A request that may have arrived is sent again only if it is a GET or `is_repeatable`. One
        that `is_patient` is tried for `reconnect_seconds`, and one that `is_held` has no time-out.
        """
        request = self._build(method, path, query or {}, json, headers or {}, is_held, upload)
        is_repeatable = is_repeatable or is_patient or method == "GET"
        deadline = time.monotonic() + (self.reconnect_seconds if is_patient else 0)
        attempt = 0
        while True:
            try:
                return await self._send(request)
            except (APIError, ConnectionFailedError) as error:
                is_spent = attempt >= _RETRIES and time.monotonic() >= deadline
                # An upload's stream cannot be read twice.
                if upload or is_spent or not _may_retry(error, is_repeatable):
                    raise
                asked = error.retry_after if isinstance(error, APIError) else None
                await self.io.sleep(min(asked or pause(attempt), _LONGEST_PAUSE_SECONDS))
            attempt += 1

    async def request(self, method: str, path: str, **options: Any) -> Any:
        """The reply's JSON, or None if it has no body."""
        response = await self.open(method, path, **options)
        content = await self.read(response)
        try:
            return _json.decode(content) if content else None
        except ValueError:
            detail = (
                f"{self.url} did not answer with JSON. Check that Fumehood is what listens there"
            )
            raise APIError(response.status_code, _FOREIGN, detail) from None

    async def record(self, kind: type[R], method: str, path: str, **options: Any) -> R:
        return load(kind, await self.request(method, path, **options), self)

    async def records(self, kind: type[R], method: str, path: str, **options: Any) -> list[R]:
        reply = await self.request(method, path, **options)
        return [load(kind, item, self) for item in reply["items"]]

    async def pages(self, kind: type[R], path: str, **filters: Any) -> AsyncGenerator[R, None]:
        query = {"conversation": self.conversation, "limit": _PAGE_SIZE, **filters}
        while True:
            page = await self.request("GET", path, query=query)
            for item in page["items"]:
                yield load(kind, item, self)
            if not page.get("next_cursor"):
                return
            query["cursor"] = page["next_cursor"]

    async def read(self, response: httpx.Response) -> bytes:
        with self._connected():
            return await self.io.read(response)

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        with self._connected():
            async with aclosing(self.io.chunks(response)) as chunks:
                async for chunk in chunks:
                    yield chunk

    def _build(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any],
        json: object,
        headers: Mapping[str, str],
        is_held: bool,
        upload: Mapping[str, Any],
    ) -> httpx.Request:
        url, headers = self.url + path, {**self.headers, **headers}
        if query := given({"user": self.user, **query}):
            words = {k: str(v).lower() if isinstance(v, bool) else v for k, v in query.items()}
            url += "?" + urlencode(words, doseq=True)
        if json is not None:
            upload = {"content": json if isinstance(json, bytes) else _json.encode(json)}
            headers["Content-Type"] = "application/json"
        silence = None if is_held else _SILENCE_SECONDS
        timeout = {"connect": _CONNECT_SECONDS, "read": silence, "write": silence, "pool": None}
        return httpx.Request(
            method, _parse_url(url), headers=headers, extensions={"timeout": timeout}, **upload
        )

    async def _send(self, request: httpx.Request) -> httpx.Response:
        with self._connected():
            response = await self.io.send(request)
        if response.is_success:
            return response
        content = await self.read(response)
        code, detail = _FOREIGN, content[:500].decode(errors="replace") or response.reason_phrase
        with suppress(ValueError, LookupError, TypeError):
            problem = _json.decode(content)
            code, detail = str(problem["code"]), str(problem["detail"])
        wait = response.headers.get("Retry-After", "")
        raise api_error(response.status_code, code, detail, int(wait) if wait.isdecimal() else None)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            raise ConnectionFailedError(
                f"no answer from Fumehood at {self.url}: {str(error) or type(error).__name__}. "
                "Check FUMEHOOD_URL and that `fumehood serve` is running, or use Fumehood.local()"
            ) from error


def is_transient(error: APIError | ConnectionFailedError) -> bool:
    """Whether the same request may succeed later. A gateway answers for a server that restarts."""
    if isinstance(error, BusyError | ConnectionFailedError):
        return True
    return error.status == 503 or (error.code == _FOREIGN and error.status in (502, 504))


def _may_retry(error: APIError | ConnectionFailedError, is_repeatable: bool) -> bool:
    if isinstance(error, APIError):
        had_no_effect = isinstance(error, BusyError) and error.code != _FOREIGN
    else:
        had_no_effect = isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
    return had_no_effect or (is_repeatable and is_transient(error))
